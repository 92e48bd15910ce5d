package worker

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// showingPipedOutput returns a script for a check such as "go test -v | grep PASS". The script has the check's exit
// status, but if that is a failure it also prints what grep was given, which is where the reason is. For a check that
// pipes nothing into grep, the result is empty.
func showingPipedOutput(line string) string {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(line), "")
	if err != nil {
		return ""
	}
	var pipes []int
	syntax.Walk(file, func(node syntax.Node) bool {
		if pipe, ok := node.(*syntax.BinaryCmd); ok && pipe.Op == syntax.Pipe && isGrep(pipe.Y) {
			pipes = append(pipes, int(pipe.OpPos.Offset()))
		}
		return true
	})
	if len(pipes) == 0 {
		return ""
	}
	slices.Sort(pipes)
	// The last pipe is changed first, so that the offsets of the others stay right.
	for _, at := range slices.Backward(pipes) {
		line = line[:at] + `| tee -a "$muster_piped" ` + line[at:]
	}
	return `muster_piped=$(mktemp) || exit
(
` + line + `
)
status=$?
if [ $status != 0 ] && [ -s "$muster_piped" ]; then echo "This was piped into grep:"; cat "$muster_piped"; fi
rm -f "$muster_piped"
exit $status`
}

func isGrep(statement *syntax.Stmt) bool {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) > 0 && slices.Contains([]string{"grep", "egrep", "fgrep", "rg"}, call.Args[0].Lit())
}
