package policy

import (
	"maps"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// This file has the methods of [shell] that turn a loop into parts.

// checkLoopFolder calls readLoop, and marks the loop as unsupported if it changes the current folder. Each round of
// such a loop starts in another folder, so the folder is not known in the loop or after it.
func (s *shell) checkLoopFolder(loop syntax.Node, readLoop func()) {
	before := s.folders
	readLoop()
	if !slices.Equal(before, s.folders) {
		s.emitUnsupported(loop)
		s.folders = nil
	}
}

// readForLoop reads the body of `for NAME in ITEMS` once for each item. If there are no items or too many, it reads the
// body once, with a value that is not known. Other forms of the loop are unsupported.
func (s *shell) readForLoop(cmd *syntax.ForClause) {
	header, isForIn := cmd.Loop.(*syntax.WordIter)
	if !isForIn || cmd.Select || header.Name == nil {
		s.emitUnsupported(cmd.Loop)
		s.readNested(cmd)
		return
	}
	name := header.Name.Value
	items := s.words(header.Items)
	if s.isLoopVariable(name) || !isLocalVariable(name) {
		s.emitUnsupported(header)
	}
	if len(items) == 0 || s.unrolled*len(items) > maxUnrolled {
		items = []word{{dynamic: true}}
	}
	body := *s // The copy keeps the loop's variable from being known after the loop.
	body.unrolled *= len(items)
	body.loopVariables = map[string]word{}
	maps.Copy(body.loopVariables, s.loopVariables)
	for _, item := range items {
		body.loopVariables[name] = item
		body.readStatements(cmd.Do)
	}
	s.folders = body.folders
}

// isLoopVariable reports whether a name is the variable of an enclosing loop. Setting such a variable would make its
// known value wrong.
func (s *shell) isLoopVariable(name string) bool {
	_, found := s.loopVariables[name]
	return found
}
