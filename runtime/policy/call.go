package policy

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// call reads a simple command. It returns the folders that the shell may be in if the command succeeds.
func (s *shell) call(cmd *syntax.CallExpr) dirs {
	env, words := s.assignments(cmd.Assigns), s.words(cmd.Args)
	p := s.program(env, words)
	s.emit(p)
	for q := range everyPart([]part{p}) {
		if len(q.words) == 0 || q.action != Execute {
			continue
		}
		name := q.words[0].text
		// Reading into a loop's variable would make its known value wrong.
		if name == "read" && slices.ContainsFunc(q.words[1:], func(w word) bool { return !s.isUnbound(w.text) }) {
			s.emitUnsupported(cmd)
		}
		if inList("cd pushd popd", name) && len(words) > 0 && inList("cd pushd popd command builtin eval", words[0].text) {
			return s.changeDir(words)
		}
	}
	return s.folders
}

// changeDir reads a command that may change folder, and returns the folders that the shell may be in if it succeeds.
// The result is nil, for any folder, unless the command is a plain cd to a known path.
func (s *shell) changeDir(words []word) dirs {
	var moved dirs
	if len(words) == 2 && words[0].text == "cd" && words[1].fixed() && !strings.HasPrefix(words[1].text, "-") {
		moved = s.folders.resolve(words[1])
	}
	s.folders = s.folders.or(moved)
	return moved
}

// assignments returns assignments as words of the form NAME=value. A name without a value stays as it is.
func (s *shell) assignments(assigns []*syntax.Assign) []word {
	var words []word
	for _, a := range assigns {
		switch {
		case a.Name == nil:
			words = append(words, s.word(a.Value))
		case a.Index != nil || a.Array != nil || !s.isUnbound(a.Name.Value):
			s.emitUnsupported(a)
			s.descend(a)
		case a.Naked:
			words = append(words, word{text: a.Name.Value})
		case a.Value == nil:
			words = append(words, word{text: a.Name.Value + "="})
		default:
			value := s.word(a.Value)
			words = append(words, word{text: a.Name.Value + "=" + value.text, dynamic: value.dynamic || a.Append})
		}
	}
	return words
}

// declare reads export, local, declare and the like, for which the parser has a node of its own.
func (s *shell) declare(cmd *syntax.DeclClause) {
	env := s.assignments(cmd.Assigns)
	s.emit(s.program(env, append([]word{{text: cmd.Variant.Value}}, s.assignments(cmd.Args)...)))
}

// test reads [[ … ]] as a call of test on its operands.
func (s *shell) test(cmd *syntax.TestClause) {
	words := []word{{text: "test"}}
	syntax.Walk(cmd.X, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Word:
			words = append(words, s.word(n))
			return false
		case *syntax.UnaryTest:
			// These take a variable's name, and a subscript in that name can run a command.
			if inList("-v -R", n.Op.String()) {
				s.emitUnsupported(cmd)
			}
		case *syntax.BinaryTest:
			// These evaluate their operands as arithmetic, which can run a command.
			if inList("-eq -ne -lt -le -gt -ge", n.Op.String()) && (!s.isNumber(n.X) || !s.isNumber(n.Y)) {
				s.emitUnsupported(cmd)
			}
		}
		return true
	})
	s.emit(s.program(nil, words))
}

func (s *shell) isNumber(x syntax.TestExpr) bool {
	w, ok := x.(*syntax.Word)
	return ok && allDigits(unquote(s.source, w, s.lookup).text)
}

func allDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// redirect reads a redirection as a read or an edit of its file. Here-documents, harmless devices and copies of
// descriptors need no permission.
func (s *shell) redirect(r *syntax.Redirect) {
	if r.N != nil && !allDigits(r.N.Value) {
		s.emitUnsupported(r) // The form {name}> sets a variable.
	}
	if r.Hdoc != nil {
		s.descend(r.Hdoc)
	}
	target := s.word(r.Word)
	duplicates := r.Op == syntax.DplIn || r.Op == syntax.DplOut
	switch {
	case r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc || r.Op == syntax.WordHdoc || isHarmlessDevice(target):
	case duplicates && (target.text == "-" || allDigits(strings.TrimSuffix(target.text, "-"))):
	case r.Op == syntax.RdrIn:
		s.emit(accessPart(Read, target, s.folders))
	default:
		s.emit(accessPart(Edit, target, s.folders))
	}
}

// harmlessVariable reports whether a variable can be put in a program's
// environment without changing what code runs or which files it touches.
func harmlessVariable(name string) bool {
	return inList(`CI NO_COLOR FORCE_COLOR CLICOLOR CARGO_TERM_COLOR COLUMNS LINES TZ LANG LC_ALL LC_COLLATE LC_CTYPE
		CGO_ENABLED GOOS GOARCH GOMAXPROCS RUST_BACKTRACE RUST_LOG PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE`, name)
}

// localVariable reports whether a name is one that scripts use for their own values. That is any lower-case name,
// apart from the few that zsh or other programs read.
func localVariable(name string) bool {
	return syntax.ValidName(name) && name == strings.ToLower(name) && !strings.HasSuffix(name, "_proxy") &&
		!strings.HasPrefix(name, "npm_") && !inList("path cdpath fpath manpath module_path histchars", name)
}

func harmlessEnv(env []word) bool {
	return !slices.ContainsFunc(env, func(w word) bool {
		name, ok := w.assigns()
		return !ok || !harmlessVariable(name)
	})
}
