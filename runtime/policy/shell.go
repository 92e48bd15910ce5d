package policy

import (
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxDepth    = 16 // Substitutions, wrappers and scripts may be nested this deep.
	maxUnrolled = 32 // A statement inside loops is read at most this many times.
)

// A shell splits a script into parts without running it. Its fields hold what is known at one point of the script, so
// a copy of it acts as a subshell. The methods that have a value receiver work on such a copy on purpose.
//
// To "read" a piece of the script means to analyse it and to emit its parts.
type shell struct {
	source        string          // source is the text of the script.
	temp          string          // temp is the value of $TMPDIR, or empty if that is not known.
	folders       dirs            // folders are those that may be the current folder.
	loopVariables map[string]word // It holds the variables of the enclosing loops, with their values.
	depth         int             // depth counts the substitutions, wrappers and scripts around this point.
	unrolled      int             // unrolled is how often this point is read: once for each round of the enclosing loops.
	parts         *[]part         // parts collects the result. Subshells share it.
}

func (r Request) shell() shell {
	return shell{temp: r.Temp, folders: dirs{r.startFolder()}, unrolled: 1}
}

// parse splits a shell command into its parts.
func (r Request) parse(command string) []part { return r.shell().readScript(command) }

// idleParsers keeps shell parsers for reuse, because each has large buffers. A parser that has met an error is dropped,
// so that bad input cannot affect how a later command is read.
var idleParsers = sync.Pool{New: func() any { return syntax.NewParser() }}

// readScript returns the parts of a script. It keeps the statements before a syntax error, because a shell would run
// them.
func (s shell) readScript(source string) []part {
	var parts []part
	s.source = source
	s.parts = &parts
	s.loopVariables = nil // The script may run in another shell, which does not have this one's variables.
	var stmts []*syntax.Stmt
	// The parser reads CR as a space and drops NUL; a shell does neither.
	isMalformed := strings.ContainsAny(source, "\r\x00")
	parser := idleParsers.Get().(*syntax.Parser)
	for stmt, err := range parser.StmtsSeq(strings.NewReader(source)) {
		isMalformed = isMalformed || err != nil
		if err == nil {
			stmts = append(stmts, stmt)
		}
	}
	if !isMalformed {
		idleParsers.Put(parser)
	}
	s.readStatements(stmts)
	if isMalformed {
		s.emitUnknown(source)
	}
	return parts
}

func (s *shell) emit(p part) { *s.parts = append(*s.parts, p) }

// emitUnknown emits a part for text that may run any command.
func (s *shell) emitUnknown(text string) {
	s.emit(part{action: Execute, words: []word{{text: text}}, unknown: true})
}

// emitUnsupported emits a part for syntax that no pattern can allow.
func (s *shell) emitUnsupported(n syntax.Node) {
	s.emit(part{action: Execute, words: []word{{text: sourceText(s.source, n)}}, unsupported: true})
}

func (s *shell) readStatements(stmts []*syntax.Stmt) {
	for _, stmt := range stmts {
		s.readStatement(stmt)
	}
}

// readSubshell reads statements with a copy of the shell, so that a cd among them has no effect afterwards.
func (s shell) readSubshell(stmts ...*syntax.Stmt) { s.readStatements(stmts) }

// readStatement reads a statement. It records the folders that the shell may be in afterwards, and returns those
// that it may be in if the statement succeeded.
func (s *shell) readStatement(stmt *syntax.Stmt) dirs {
	before := s.folders
	for _, r := range stmt.Redirs {
		s.readRedirect(r)
	}
	succeeded := s.readCommand(stmt.Cmd)
	if stmt.Negated || stmt.Background { // Such a statement can succeed without changing the shell's folder.
		s.folders = s.folders.union(before)
		return s.folders
	}
	return succeeded
}

// readCommand reads the command of a statement. It returns the folders that the shell may be in if that succeeded.
func (s *shell) readCommand(cmd syntax.Command) dirs {
	switch cmd := cmd.(type) {
	case nil: // The statement has only redirections.
	case *syntax.CallExpr:
		return s.readCall(cmd)
	case *syntax.BinaryCmd:
		return s.readBinary(cmd)
	case *syntax.Subshell:
		s.readSubshell(cmd.Stmts...)
	case *syntax.Block, *syntax.IfClause, *syntax.CaseClause, *syntax.TimeClause:
		s.readNested(cmd)
	case *syntax.WhileClause:
		s.checkLoopFolder(cmd, func() { s.readNested(cmd) })
	case *syntax.ForClause:
		s.checkLoopFolder(cmd, func() { s.readForLoop(cmd) })
	case *syntax.DeclClause:
		s.readDeclaration(cmd)
	case *syntax.TestClause:
		s.readTest(cmd)
	default:
		s.emitUnsupported(cmd)
		s.readNested(cmd)
	}
	return s.folders
}

// readBinary reads two statements that are joined by &&, || or a pipe. It returns the folders that the shell may be in
// if the whole command succeeded.
func (s *shell) readBinary(cmd *syntax.BinaryCmd) dirs {
	succeeded := s.readStatement(cmd.X)
	if cmd.Op != syntax.AndStmt {
		s.readStatement(cmd.Y)
		return s.folders
	}
	// After &&, the second statement runs only if the first has succeeded.
	ifFirstFailed := s.folders
	s.folders = succeeded
	succeeded = s.readStatement(cmd.Y)
	s.folders = s.folders.union(ifFirstFailed)
	return succeeded
}

// readNested reads the statements and expansions within a node.
func (s *shell) readNested(root syntax.Node) {
	syntax.Walk(root, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Stmt:
			s.readStatement(n)
			return false
		case *syntax.CmdSubst:
			s.readSubstitution(n, n.Stmts)
			return false
		case *syntax.ProcSubst:
			s.readSubstitution(n, n.Stmts)
			return false
		case *syntax.ParamExp:
			if !hasNoSideEffects(n) {
				s.emitUnsupported(n)
			}
		case *syntax.ArithmExp:
			// Arithmetic on a variable evaluates its content, commands included.
			expression := sourceText(s.source, n)[1:] // This drops the leading "$".
			if hasOnlyNumbers := strings.Trim(expression, "0123456789+-*/%() ") == ""; !hasOnlyNumbers {
				s.emitUnsupported(n)
			}
		case *syntax.ExtGlob:
			s.emitUnknown(sourceText(s.source, n))
		}
		return true
	})
}

// readSubstitution reads the statements in $(…) or <(…), which run in a subshell.
func (s shell) readSubstitution(n syntax.Node, stmts []*syntax.Stmt) {
	s.depth++
	if s.depth > maxDepth {
		s.emitUnknown(sourceText(s.source, n))
		return
	}
	s.readStatements(stmts)
}

// lookup returns a variable's value, if that is known.
func (s *shell) lookup(name string) (value word, known bool) {
	if value, ok := s.loopVariables[name]; ok {
		return value, !value.dynamic
	}
	switch {
	case name == "HOME":
		return word{text: "~"}, true
	case name == "TMPDIR" && s.temp != "":
		return word{text: s.temp}, true
	case name == "PWD" && len(s.folders) == 1:
		return word{text: s.folders[0]}, true
	case inList("? # $", name):
		// $?, $# and $$ always hold one number. Its value does not matter, as it cannot be a path, an option or a command.
		return word{text: "0"}, true
	}
	return word{}, false
}

// word unquotes a word, and reads the commands that expanding it would run.
func (s *shell) word(w *syntax.Word) word {
	s.readNested(w)
	if len(w.Parts) == 1 {
		if _, isPipe := w.Parts[0].(*syntax.ProcSubst); isPipe {
			return word{text: "/dev/stdin"} // <(…) expands to the path of a pipe, which is as harmless as this device.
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
