// Package form fills Go values from YAML or JSON as people type it, and says by
// line what is wrong. Struct tags describe each key once, for decoding, for
// layering and for the JSON Schema:
//
//	key    its name, then its other spellings
//	doc    what it means
//	min    the least number it takes
//	max    the greatest
//	merge  "add" for a list that a later layer adds to
package form

import (
	"fmt"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// Pos is where something was written. A struct that embeds one is told its own.
type Pos struct {
	File string
	Line int // zero if it is not in a file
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

// The kinds.
const (
	Null Kind = iota
	Scalar
	List
	Mapping
)

// Node is a value with its aliases and merges expanded. A scalar stays the text
// that was written, since only its key says whether `true` or `1.10` is text.
type Node struct {
	Pos
	Kind  Kind
	Text  string
	Items []*Node
	Pairs []Pair
}

// Pair is an entry of a mapping.
type Pair struct{ Key, Value *Node }

// Want returns the error for a node that is not what its key takes.
func (n *Node) Want(what string) error {
	found := map[Kind]string{Null: "nothing", Scalar: Quote(n.Text), List: "a list", Mapping: "a mapping"}[n.Kind]
	return fmt.Errorf("expected %s, found %s", what, found)
}

// Quote shows the start of what someone wrote, safely for a terminal.
func Quote(s string) string {
	if head := text.Head(s, 80); len(head) < len(s) {
		s = head + "…"
	}
	return fmt.Sprintf("%q", s)
}
