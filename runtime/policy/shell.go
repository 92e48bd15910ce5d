package policy

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxDepth    = 16 // substitutions, wrappers and scripts within each other
	maxUnrolled = 32 // times that one statement is read for the loops around it
)

// shell reads a script into parts without running it. Its fields are what is
// known at one point of the script, so a copy stands for a subshell.
type shell struct {
	source   string
	temp     string
	at       dirs
	bound    map[string]word // loop variables whose value is known
	depth    int
	unrolled int
	parts    *[]part
}

func (r Request) shell() shell {
	return shell{temp: r.Temp, at: dirs{r.start()}, unrolled: 1}
}

func (r Request) parse(command string) []part { return r.shell().script(command) }

// script keeps the statements before a syntax error, as a shell would run them.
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
		s.hide(source)
	}
	return parts
}

func (s *shell) emit(p part) { *s.parts = append(*s.parts, p) }

func (s *shell) hide(text string) {
	s.emit(part{action: Execute, words: []word{{text: text}}, hidden: true})
}

func (s *shell) obscure(n syntax.Node) {
	s.emit(part{action: Execute, words: []word{{text: typed(s.source, n)}}, obscure: true})
}

func (s *shell) list(stmts []*syntax.Stmt) {
	for _, stmt := range stmts {
		s.statement(stmt)
	}
}

func (s shell) subshell(stmts ...*syntax.Stmt) { s.list(stmts) }

// statement leaves in s.at where the shell may be afterwards, and returns
// where it may be if the statement succeeded.
func (s *shell) statement(stmt *syntax.Stmt) dirs {
	before := s.at
	for _, r := range stmt.Redirs {
		s.redirect(r)
	}
	succeeded := s.command(stmt.Cmd)
	if stmt.Negated || stmt.Background {
		s.at = s.at.or(before)
		return s.at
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
		s.repeat(cmd, func() { s.descend(cmd) })
	case *syntax.ForClause:
		s.repeat(cmd, func() { s.loop(cmd) })
	case *syntax.DeclClause:
		s.declare(cmd)
	case *syntax.TestClause:
		s.test(cmd)
	default:
		s.obscure(cmd)
		s.descend(cmd)
	}
	return s.at
}

func (s *shell) binary(cmd *syntax.BinaryCmd) dirs {
	succeeded := s.statement(cmd.X)
	if cmd.Op != syntax.AndStmt {
		s.statement(cmd.Y)
		return s.at
	}
	otherwise := s.at
	s.at = succeeded
	succeeded = s.statement(cmd.Y)
	s.at = s.at.or(otherwise)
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
			if !inert(n) {
				s.obscure(n)
			}
		case *syntax.ArithmExp:
			// Arithmetic on a variable evaluates its content, commands included.
			if strings.Trim(typed(s.source, n)[1:], "0123456789+-*/%() ") != "" {
				s.obscure(n)
			}
		case *syntax.ExtGlob:
			s.hide(typed(s.source, n))
		}
		return true
	})
}

func (s shell) substitute(n syntax.Node, stmts []*syntax.Stmt) {
	s.depth++
	if s.depth > maxDepth {
		s.hide(typed(s.source, n))
		return
	}
	s.list(stmts)
}

func (s *shell) lookup(name string) (word, bool) {
	if value, ok := s.bound[name]; ok {
		return value, !value.dynamic
	}
	switch {
	case name == "HOME":
		return word{text: "~"}, true
	case name == "TMPDIR" && s.temp != "":
		return word{text: s.temp}, true
	case name == "PWD" && len(s.at) == 1:
		return word{text: s.at[0]}, true
	}
	// These are always one number, which is no path, option or command.
	return word{text: "0"}, among("? # $", name)
}

// word also reads the commands that expanding it would run.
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
