package acp

import (
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// UseToolCommand is for an agent that cannot use MCP, and calls muster's tools by running the script at path instead.
// From now on, a request to run that script and nothing else counts as a call of one of muster's tools.
//
// The explanation tells the agent how to use the script. It is put in front of the next prompt that is not a slash
// command.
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
		if !isPartOfPlainCall(node) {
			return false
		}
	}
	name, err := expand.Literal(nil, call.Args[0])
	return err == nil && name == program
}

// isPartOfPlainCall reports whether a node of a shell command is a call, literal text, or a here-document.
func isPartOfPlainCall(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.Stmt, *syntax.CallExpr, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		return true
	case *syntax.Redirect: // These operators are <<, <<- and <<<.
		return node.Op == syntax.Hdoc || node.Op == syntax.DashHdoc || node.Op == syntax.WordHdoc
	}
	return false
}
