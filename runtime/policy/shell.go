package policy

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxDepth    = 16 // Substitutions, wrappers and scripts may be nested this deep.
	maxUnrolled = 32 // A statement inside loops is read at most this many times.
)

// A shell splits a script into parts without running it. Its fields hold what is known at one point of the script, so
// a copy of it acts as a subshell.
type shell struct {
	source   string // source is the text of the script.
	temp     string // temp is the value of $TMPDIR, or empty if that is not known.
	folders  dirs
	bound    map[string]word // bound holds the loop variables whose value is known.
	depth    int             // depth counts the substitutions, wrappers and scripts around this point.
	unrolled int             // unrolled is how many times the loops around this point have each statement read.
	parts    *[]part         // parts collects the result. Subshells share it.
}

func (r Request) shell() shell {
	return shell{temp: r.Temp, folders: dirs{r.startFolder()}, unrolled: 1}
}

func (r Request) parse(command string) []part { return r.shell().script(command) }

// script parses a script. It keeps the statements before a syntax error, because a shell would run them.
func (s shell) script(source string) []part {
	var parts []part
	s.source, s.parts, s.bound = source, &parts, nil
	var stmts []*syntax.Stmt
	// The parser reads CR as a space and drops NUL; a shell does neither.
	broken := strings.ContainsAny(source, "\r\x00")
	for stmt, err := range syntax.NewParser().StmtsSeq(strings.NewReader(source)) {
		broken = broken || err != nil
		if err == nil {
			stmts = append(stmts, stmt)
		}
	}
	s.list(stmts)
	if broken {
		s.emitUnknown(source)
	}
	return parts
}

func (s *shell) emit(p part) { *s.parts = append(*s.parts, p) }

func (s *shell) emitUnknown(text string) {
	s.emit(part{action: Execute, words: []word{{text: text}}, unknown: true})
}

func (s *shell) emitUnsupported(n syntax.Node) {
	s.emit(part{action: Execute, words: []word{{text: sourceText(s.source, n)}}, unsupported: true})
}

func (s *shell) list(stmts []*syntax.Stmt) {
	for _, stmt := range stmts {
		s.statement(stmt)
	}
}

// subshell reads statements with a copy of the shell, so that a cd among them has no effect afterwards.
func (s shell) subshell(stmts ...*syntax.Stmt) { s.list(stmts) }

// statement reads a statement. It records the folders that the shell may be in afterwards, and returns those that it
// may be in if the statement succeeded.
func (s *shell) statement(stmt *syntax.Stmt) dirs {
	before := s.folders
	for _, r := range stmt.Redirs {
		s.redirect(r)
	}
	succeeded := s.command(stmt.Cmd)
	if stmt.Negated || stmt.Background {
		s.folders = s.folders.or(before)
		return s.folders
	}
	return succeeded
}

func (s *shell) command(cmd syntax.Command) dirs {
	switch cmd := cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		return s.call(cmd)
	case *syntax.BinaryCmd:
		return s.binary(cmd)
	case *syntax.Subshell:
		s.subshell(cmd.Stmts...)
	case *syntax.Block, *syntax.IfClause, *syntax.CaseClause, *syntax.TimeClause:
		s.descend(cmd)
	case *syntax.WhileClause:
		s.checkLoopFolder(cmd, func() { s.descend(cmd) })
	case *syntax.ForClause:
		s.checkLoopFolder(cmd, func() { s.loop(cmd) })
	case *syntax.DeclClause:
		s.declare(cmd)
	case *syntax.TestClause:
		s.test(cmd)
	default:
		s.emitUnsupported(cmd)
		s.descend(cmd)
	}
	return s.folders
}

// binary reads two statements that are joined by &&, || or a pipe. Only after && is the first known to have succeeded.
func (s *shell) binary(cmd *syntax.BinaryCmd) dirs {
	succeeded := s.statement(cmd.X)
	if cmd.Op != syntax.AndStmt {
		s.statement(cmd.Y)
		return s.folders
	}
	otherwise := s.folders
	s.folders = succeeded
	succeeded = s.statement(cmd.Y)
	s.folders = s.folders.or(otherwise)
	return succeeded
}

// descend reads the statements and expansions within a node.
func (s *shell) descend(root syntax.Node) {
	syntax.Walk(root, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Stmt:
			s.statement(n)
			return false
		case *syntax.CmdSubst:
			s.substitute(n, n.Stmts)
			return false
		case *syntax.ProcSubst:
			s.substitute(n, n.Stmts)
			return false
		case *syntax.ParamExp:
			if !hasNoSideEffects(n) {
				s.emitUnsupported(n)
			}
		case *syntax.ArithmExp:
			// Arithmetic on a variable evaluates its content, commands included.
			if strings.Trim(sourceText(s.source, n)[1:], "0123456789+-*/%() ") != "" {
				s.emitUnsupported(n)
			}
		case *syntax.ExtGlob:
			s.emitUnknown(sourceText(s.source, n))
		}
		return true
	})
}

func (s shell) substitute(n syntax.Node, stmts []*syntax.Stmt) {
	s.depth++
	if s.depth > maxDepth {
		s.emitUnknown(sourceText(s.source, n))
		return
	}
	s.list(stmts)
}

// lookup returns a variable's value, and whether that is known.
func (s *shell) lookup(name string) (word, bool) {
	if value, ok := s.bound[name]; ok {
		return value, !value.dynamic
	}
	switch {
	case name == "HOME":
		return word{text: "~"}, true
	case name == "TMPDIR" && s.temp != "":
		return word{text: s.temp}, true
	case name == "PWD" && len(s.folders) == 1:
		return word{text: s.folders[0]}, true
	}
	// These variables always hold one number, which cannot be a path, an option or a command.
	return word{text: "0"}, inList("? # $", name)
}

// word unquotes a word, and reads the commands that expanding it would run.
func (s *shell) word(w *syntax.Word) word {
	s.descend(w)
	if len(w.Parts) == 1 {
		if _, piped := w.Parts[0].(*syntax.ProcSubst); piped {
			return word{text: "/dev/stdin"}
		}
	}
	return unquote(s.source, w, s.lookup)
}

func (s *shell) words(ws []*syntax.Word) []word {
	out := make([]word, len(ws))
	for i, w := range ws {
		out[i] = s.word(w)
	}
	return out
}
