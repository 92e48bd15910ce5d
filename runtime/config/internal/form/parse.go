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
	maxDepth = 32
	// maxCopied bounds what aliases may add, in bytes, with a node counted as nodeSize.
	maxCopied = 16 << 20
	nodeSize  = 64
)

// Parse reads one YAML or JSON document. An empty one is a Null node.
func Parse(file, text string) (*Node, error) {
	// The YAML parser lacks two of JSON's escapes: \/ and surrogate pairs.
	if json.Valid([]byte(text)) {
		return parseJSON(file, text)
	}
	root := &Node{Pos: Pos{file, 1}}
	e := expander{file: file, lines: characters(text)}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, syntaxError(file, text, err)
		}
		switch n, err := e.expand(document.Content[0], 0, false); {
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

// characters splits a text that may hold a tag as the parser counts lines and columns.
func characters(text string) (lines [][]rune) {
	if strings.Contains(text, "!") {
		for _, line := range lineBreak.Split(text, -1) {
			lines = append(lines, []rune(line))
		}
	}
	return lines
}

type expander struct {
	file   string
	lines  [][]rune
	copied int
}

func (e *expander) expand(y *yaml.Node, depth int, aliased bool) (*Node, error) {
	n := &Node{Pos: Pos{e.file, y.Line}}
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
	case y.Kind == yaml.ScalarNode && e.tagged(y):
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
	return n, n.pair(children)
}

func tooDeep(p Pos) error { return p.Errorf("values are nested past the limit of %d levels", maxDepth) }

// tagged finds the likes of `! grep TODO`, which would pass for the opposite
// command. The parser keeps no trace of a bare "!" but the node's position.
func (e *expander) tagged(y *yaml.Node) bool {
	if y.Style&yaml.TaggedStyle != 0 {
		return !strings.HasPrefix(y.Tag, "!!")
	}
	return y.Line <= len(e.lines) && y.Column <= len(e.lines[y.Line-1]) && e.lines[y.Line-1][y.Column-1] == '!'
}

// pair makes n the mapping of alternating keys and values.
func (n *Node) pair(children []*Node) error {
	n.Kind = Mapping
	var merged []*Node
	for i := 0; i < len(children); i += 2 {
		switch key, value := children[i], children[i+1]; {
		case key.Kind != Scalar:
			return key.Errorf("%v: put text that starts with { or [ in quotes", key.Want("a key"))
		case key.Text != "<<":
			n.Pairs = append(n.Pairs, Pair{key, value})
		default:
			merged = append(merged, value.items()...)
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
				has[p.Key.Text], n.Pairs = true, append(n.Pairs, p)
			}
		}
	}
	return nil
}

// items lets one value stand where a list goes.
func (n *Node) items() []*Node {
	if n.Kind == List {
		return n.Items
	}
	return []*Node{n}
}
