package policy

import (
	"maps"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// checkLoopFolder calls read to read a loop. A loop that changes folder is unsupported, because its later rounds start
// elsewhere than the first. The folder is then not known afterwards.
func (s *shell) checkLoopFolder(loop syntax.Node, read func()) {
	before := s.folders
	read()
	if !slices.Equal(before, s.folders) {
		s.emitUnsupported(loop)
		s.folders = nil
	}
}

// loop reads a for loop's body once for each item, when they are few and known.
func (s *shell) loop(cmd *syntax.ForClause) {
	over, ok := cmd.Loop.(*syntax.WordIter)
	if !ok || cmd.Select || over.Name == nil {
		s.emitUnsupported(cmd.Loop)
		s.descend(cmd)
		return
	}
	name, items := over.Name.Value, s.words(over.Items)
	if !s.isUnbound(name) || !localVariable(name) {
		s.emitUnsupported(over)
	}
	if len(items) == 0 || s.unrolled*len(items) > maxUnrolled {
		items = []word{{dynamic: true}}
	}
	body := *s
	body.unrolled *= len(items)
	body.bound = map[string]word{}
	maps.Copy(body.bound, s.bound)
	for _, item := range items {
		body.bound[name] = item
		body.list(cmd.Do)
	}
	s.folders = body.folders
}

// isUnbound reports whether a name is not the variable of an enclosing loop. Setting such a variable would make its
// known value wrong.
func (s *shell) isUnbound(name string) bool {
	_, bound := s.bound[name]
	return !bound
}
