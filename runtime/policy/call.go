package policy

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file has the methods of [shell] that turn a simple command into parts: its assignments, its words and its
// redirections. To "read" a piece of a script means to analyse it and to emit its parts. Nothing is run.

// readCall reads a simple command. It returns the folders that the shell may be in if the command succeeds.
func (s *shell) readCall(cmd *syntax.CallExpr) dirs {
	env := s.assignments(cmd.Assigns)
	words := s.words(cmd.Args)
	call := s.program(env, words)
	s.emit(call)
	// A cd changes this shell's folder only if it is not wrapped, or is wrapped by a builtin such as eval.
	runsInThisShell := len(words) > 0 && inList("cd pushd popd command builtin eval", words[0].text)
	namesLoopVariable := func(w word) bool { return s.isLoopVariable(w.text) }
	for p := range everyPart([]part{call}) {
		if len(p.words) == 0 || p.action != Execute {
			continue
		}
		name := p.words[0].text
		// The builtin `read` sets the variables that it is given. That would make a loop variable's known value wrong.
		if name == "read" && slices.ContainsFunc(p.words[1:], namesLoopVariable) {
			s.emitUnsupported(cmd)
		}
		if inList("cd pushd popd", name) && runsInThisShell {
			return s.changeDir(words)
		}
	}
	return s.folders
}

// changeDir reads a command that may change folder, and returns the folders that the shell may be in if it succeeds.
// The result is nil, for any folder, unless the command is a plain cd to a known path.
func (s *shell) changeDir(words []word) dirs {
	var destinations dirs
	if len(words) == 2 && words[0].text == "cd" {
		target := words[1]
		if target.isFixed() && !strings.HasPrefix(target.text, "-") {
			destinations = s.folders.resolve(target)
		}
	}
	s.folders = s.folders.union(destinations) // If the command fails, the shell stays where it was.
	return destinations
}

// assignments returns assignments as words of the form NAME=value. A name without a value stays as it is.
func (s *shell) assignments(assigns []*syntax.Assign) []word {
	var words []word
	for _, a := range assigns {
		switch {
		case a.Name == nil: // This is another argument of a declaration, such as the -x in `declare -x A=1`.
			words = append(words, s.word(a.Value))
		case a.Index != nil || a.Array != nil || s.isLoopVariable(a.Name.Value):
			s.emitUnsupported(a)
			s.readNested(a)
		case a.Naked: // There is no "=", as in `export A`.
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

// readDeclaration reads export, local, declare and the like, for which the parser has a node of its own.
func (s *shell) readDeclaration(cmd *syntax.DeclClause) {
	env := s.assignments(cmd.Assigns)
	words := []word{{text: cmd.Variant.Value}}
	words = append(words, s.assignments(cmd.Args)...)
	s.emit(s.program(env, words))
}

// readTest reads [[ … ]] as if it were a call of the program test with the same operands.
func (s *shell) readTest(cmd *syntax.TestClause) {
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
			isArithmetic := inList("-eq -ne -lt -le -gt -ge", n.Op.String())
			if isArithmetic && (!s.isNumber(n.X) || !s.isNumber(n.Y)) {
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

// readRedirect emits a Read or an Edit part for the file of a redirection.
func (s *shell) readRedirect(r *syntax.Redirect) {
	if r.N != nil && !allDigits(r.N.Value) {
		s.emitUnsupported(r) // The form {name}> sets a variable.
	}
	if r.Hdoc != nil {
		s.readNested(r.Hdoc)
	}
	target := s.word(r.Word)
	isHereDocument := r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc || r.Op == syntax.WordHdoc
	// A descriptor is copied by 2>&1, closed by 2>&- and moved by 2>&1-.
	namesDescriptor := target.text == "-" || allDigits(strings.TrimSuffix(target.text, "-"))
	changesDescriptor := (r.Op == syntax.DplIn || r.Op == syntax.DplOut) && namesDescriptor
	switch {
	case isHereDocument || changesDescriptor || isHarmlessDevice(target):
		// These need no permission.
	case r.Op == syntax.RdrIn:
		s.emit(accessPart(Read, target, s.folders))
	default:
		s.emit(accessPart(Edit, target, s.folders))
	}
}

// isHarmlessVariable reports whether a variable can be put in a program's
// environment without changing what code runs or which files it touches.
func isHarmlessVariable(name string) bool {
	return inList(`CI NO_COLOR FORCE_COLOR CLICOLOR CARGO_TERM_COLOR COLUMNS LINES TZ LANG LC_ALL LC_COLLATE LC_CTYPE
		CGO_ENABLED GOOS GOARCH GOMAXPROCS RUST_BACKTRACE RUST_LOG PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE`, name)
}

// isLocalVariable reports whether a name is one that scripts use for their own values. That is any lower-case name,
// apart from the few that zsh or other programs read.
func isLocalVariable(name string) bool {
	isReadByPrograms := strings.HasSuffix(name, "_proxy") || strings.HasPrefix(name, "npm_")
	isReadByZsh := inList("path cdpath fpath manpath module_path histchars", name)
	return syntax.ValidName(name) && name == strings.ToLower(name) && !isReadByPrograms && !isReadByZsh
}

// isHarmlessEnv reports whether every word has the form NAME=value, and sets a harmless variable.
func isHarmlessEnv(env []word) bool {
	return !slices.ContainsFunc(env, func(w word) bool {
		name, ok := w.assignedName()
		return !ok || !isHarmlessVariable(name)
	})
}
