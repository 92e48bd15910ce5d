package form

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// maxDepth bounds how deeply values may be nested.
	maxDepth = 32
	// maxCopied bounds how many bytes aliases may expand to. Each node counts as nodeSize bytes, plus its text.
	maxCopied = 16 << 20
	nodeSize  = 64
)

// Parse reads one YAML or JSON document. An empty one is a Null node.
func Parse(file, text string) (*Node, error) {
	// JSON has a parser of its own, because the YAML parser lacks two of JSON's escapes: \/ and surrogate pairs.
	if json.Valid([]byte(text)) {
		return parseJSON(file, text)
	}
	root := &Node{Pos: Pos{File: file, Line: 1}}
	e := expander{file: file, lines: splitLines(text)}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, syntaxError(file, text, err)
		}
		// Empty documents are skipped, so that a stray --- does no harm.
		switch n, err := e.expandDocument(&document); {
		case err != nil:
			return nil, err
		case root.Kind == Null:
			root = n
		case n.Kind != Null:
			return nil, n.Errorf("a second document starts here: remove the --- above it")
		}
	}
}

var lineBreak = regexp.MustCompile("[\n\r\u0085\u2028\u2029]")

// splitLines splits a text into lines and columns as the YAML parser counts them. Only [expander.startsWithTag] needs
// the lines, so the result is nil for a text that has no "!".
func splitLines(text string) (lines [][]rune) {
	if strings.Contains(text, "!") {
		for _, line := range lineBreak.Split(text, -1) {
			lines = append(lines, []rune(line))
		}
	}
	return lines
}

// expander converts the YAML library's nodes, and expands their aliases.
type expander struct {
	file   string
	lines  [][]rune // lines is the text, as splitLines returns it.
	copied int      // copied is how many bytes aliases have expanded to so far.
}

func (e *expander) expandDocument(document *yaml.Node) (*Node, error) {
	const depth, aliased = 0, false
	return e.expand(document.Content[0], depth, aliased)
}

// expand converts a node with all that is below it. aliased says that the node was reached through an alias.
func (e *expander) expand(y *yaml.Node, depth int, aliased bool) (*Node, error) {
	n := &Node{Pos: Pos{File: e.file, Line: y.Line}}
	if aliased {
		e.copied += nodeSize + len(y.Value)
	}
	switch {
	case depth > maxDepth:
		return nil, tooDeep(n.Pos)
	case e.copied > maxCopied:
		return nil, n.Errorf("aliases expand past the limit of 16 MiB: write the values out")
	case y.Kind == yaml.AliasNode:
		return e.expand(y.Alias, depth+1, true)
	case y.Kind == yaml.ScalarNode && e.startsWithTag(y):
		return nil, n.Errorf(`YAML drops a leading "!" from a value: put the value in quotes`)
	case y.Kind == yaml.ScalarNode:
		if y.ShortTag() != "!!null" {
			n.Kind, n.Text = Scalar, y.Value
		}
		return n, nil
	}
	children := make([]*Node, len(y.Content))
	for i, child := range y.Content {
		var err error
		children[i], err = e.expand(child, depth+1, aliased)
		if err != nil {
			return nil, err
		}
	}
	if y.Kind == yaml.SequenceNode {
		n.Kind, n.Items = List, children
		return n, nil
	}
	return n, n.makeMapping(children)
}

func tooDeep(p Pos) error { return p.Errorf("values are nested past the limit of %d levels", maxDepth) }

// startsWithTag reports whether a value starts with "!". YAML reads that as a tag and drops it, which would turn
// `! grep TODO` into the opposite command. YAML's standard tags, such as !!str, do not count.
func (e *expander) startsWithTag(y *yaml.Node) bool {
	if y.Style&yaml.TaggedStyle != 0 {
		return !strings.HasPrefix(y.Tag, "!!")
	}
	// The parser does not record a bare "!", so the text at the node's position is examined.
	if y.Line > len(e.lines) {
		return false
	}
	line := e.lines[y.Line-1]
	return y.Column <= len(line) && line[y.Column-1] == '!'
}

// makeMapping makes n a mapping. The children are its keys and values, alternating.
func (n *Node) makeMapping(children []*Node) error {
	n.Kind = Mapping
	var merged []*Node // These are the mappings that YAML's merge key, <<, names.
	for i := 0; i < len(children); i += 2 {
		switch key, value := children[i], children[i+1]; {
		case key.Kind != Scalar:
			return key.Errorf("%v: put text that starts with { or [ in quotes", key.Want("a key"))
		case key.Text != "<<":
			n.Pairs = append(n.Pairs, Pair{Key: key, Value: value})
		default:
			merged = append(merged, value.asList()...)
		}
	}
	return n.merge(merged)
}

// merge adds the entries of the mappings that `<<` names, for the keys that n lacks.
func (n *Node) merge(sources []*Node) error {
	if len(sources) == 0 {
		return nil
	}
	has := map[string]bool{}
	for _, p := range n.Pairs {
		has[p.Key.Text] = true
	}
	for _, source := range sources {
		if source.Kind != Mapping {
			return source.Errorf("<<: %v", source.Want("an alias of a mapping"))
		}
		for _, p := range source.Pairs {
			if !has[p.Key.Text] {
				has[p.Key.Text] = true
				n.Pairs = append(n.Pairs, p)
			}
		}
	}
	return nil
}

// asList returns a list's items. A single value counts as a list of one.
func (n *Node) asList() []*Node {
	if n.Kind == List {
		return n.Items
	}
	return []*Node{n}
}
