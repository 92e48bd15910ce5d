package acp

import (
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// UseToolCommand is for an agent that calls muster's tools by running the script at path. The explanation is put in
// front of the next prompt that is not a slash command. A request to run the script, and nothing else, then counts
// as a call of one of muster's tools.
func (c *Conn) UseToolCommand(path, explanation string) {
	c.busy.Lock()
	defer c.busy.Unlock()
	c.preface = explanation
	c.reader.mu.Lock()
	defer c.reader.mu.Unlock()
	c.reader.toolCommand = path
}

// isOnlyCallOf reports whether a shell command runs the program and does nothing else. The command may have a
// here-document, but no variable, no substitution and no other redirection.
func isOnlyCallOf(program, command string) bool {
	if program == "" || !strings.Contains(command, program) {
		return false
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil || len(file.Stmts) != 1 || file.Stmts[0].Background {
		return false
	}
	call, isCall := file.Stmts[0].Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Args) == 0 {
		return false
	}
	for node := range syntax.Preorder(file.Stmts[0]) {
		switch node := node.(type) {
		case *syntax.Stmt, *syntax.CallExpr, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		case *syntax.Redirect:
			if node.Op != syntax.Hdoc && node.Op != syntax.DashHdoc && node.Op != syntax.WordHdoc {
				return false
			}
		default:
			return false
		}
	}
	name, err := expand.Literal(nil, call.Args[0])
	return err == nil && name == program
}
