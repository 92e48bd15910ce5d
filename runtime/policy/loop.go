package policy

import (
	"maps"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// repeat reads a loop. One that changes folder may end up anywhere, and its
// later rounds do not run where the first did.
func (s *shell) repeat(loop syntax.Node, read func()) {
	before := s.at
	read()
	if !slices.Equal(before, s.at) {
		s.obscure(loop)
		s.at = nil
	}
}

// loop reads a for loop's body once for each item, when they are few and known.
func (s *shell) loop(cmd *syntax.ForClause) {
	over, ok := cmd.Loop.(*syntax.WordIter)
	if !ok || cmd.Select || over.Name == nil {
		s.obscure(cmd.Loop)
		s.descend(cmd)
		return
	}
	name, items := over.Name.Value, s.words(over.Items)
	if !s.free(name) || !localVariable(name) {
		s.obscure(over)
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
	s.at = body.at
}

// free reports whether setting a variable leaves what is known of loops true.
func (s *shell) free(name string) bool {
	_, bound := s.bound[name]
	return !bound
}
