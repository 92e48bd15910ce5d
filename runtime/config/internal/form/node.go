// Package form decodes YAML or JSON into Go values. It accepts the variations that people type, and its errors name
// the line. Struct tags describe each key once, for decoding, for merging layers and for the JSON Schema:
//
//	key    its name, then its other spellings
//	doc    what it means
//	min    the smallest number that it takes
//	max    the largest number that it takes
//	merge  "add" for a list that a later layer adds to
package form

import (
	"fmt"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// Pos is a position in a file. A struct that embeds a Pos gets the position at which it was written.
type Pos struct {
	File string
	Line int // Line is zero for a value that does not come from a file.
}

// Errorf returns a [core.InvalidError] that starts with the position.
func (p Pos) Errorf(format string, args ...any) error {
	if p.Line == 0 {
		return core.Invalidf("%s: %s", p.File, fmt.Sprintf(format, args...))
	}
	return core.Invalidf("%s:%d: %s", p.File, p.Line, fmt.Sprintf(format, args...))
}

// Kind is the shape of a node.
type Kind int

// These are the shapes that a node can have.
const (
	Null Kind = iota
	Scalar
	List
	Mapping
)

// Node is a parsed value, with YAML's aliases and merges expanded. A scalar is kept as the text that was written,
// because only its key decides whether `true` or `1.10` is meant as text.
type Node struct {
	Pos
	Kind  Kind
	Text  string  // Text is set for a Scalar.
	Items []*Node // Items are set for a List.
	Pairs []Pair  // Pairs are set for a Mapping.
}

// Pair is an entry of a mapping.
type Pair struct{ Key, Value *Node }

// Want returns the error for a node that is not what its key takes.
func (n *Node) Want(expected string) error {
	descriptions := map[Kind]string{Null: "nothing", Scalar: Quote(n.Text), List: "a list", Mapping: "a mapping"}
	return fmt.Errorf("expected %s, found %s", expected, descriptions[n.Kind])
}

// Quote returns the start of some text in quotes, with control characters escaped, for an error message.
func Quote(s string) string {
	const maxQuoted = 80
	if head := text.Head(s, maxQuoted); len(head) < len(s) {
		s = head + "…"
	}
	return fmt.Sprintf("%q", s)
}
