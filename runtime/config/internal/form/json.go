package form

import (
	"encoding/json"
	"fmt"
	"strings"
)

// jsonParser converts JSON into nodes, and tracks the line of each.
type jsonParser struct {
	*json.Decoder
	text      string
	pos       Pos
	countedTo int64 // Lines have been counted up to this offset.
}

// parseJSON parses text that the caller has found to be valid JSON.
func parseJSON(file, text string) (*Node, error) {
	p := jsonParser{Decoder: json.NewDecoder(strings.NewReader(text)), text: text, pos: Pos{File: file, Line: 1}}
	p.UseNumber()
	return p.value(0)
}

// next reads a token, and moves p.pos to its line.
func (p *jsonParser) next() (json.Token, error) {
	token, err := p.Token()
	if err != nil {
		return nil, p.pos.Errorf("%v", err)
	}
	p.pos.Line += strings.Count(p.text[p.countedTo:p.InputOffset()], "\n")
	p.countedTo = p.InputOffset()
	return token, nil
}

// value reads the next value. The keys of an object are read as values too.
func (p *jsonParser) value(depth int) (*Node, error) {
	token, err := p.next()
	n := &Node{Pos: p.pos}
	if err != nil || token == nil { // A nil token is JSON's null.
		return n, err
	}
	open, isDelimiter := token.(json.Delim)
	if !isDelimiter {
		n.Kind, n.Text = Scalar, fmt.Sprint(token)
		return n, nil
	}
	if depth > maxDepth {
		return nil, tooDeep(n.Pos)
	}
	var children []*Node
	for p.More() {
		child, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		children = append(children, child)
	}
	if _, err := p.next(); err != nil { // This reads the closing bracket.
		return nil, err
	}
	if open == '{' {
		return n, n.makeMapping(children)
	}
	n.Kind, n.Items = List, children
	return n, nil
}
