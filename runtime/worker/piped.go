package worker

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// scriptShowingGrepInput returns a script for a check such as "go test -v | grep PASS". The script has the check's exit
// status. If that is a failure, the script also prints what grep was given, which is where the reason is. For a check
// that pipes nothing into grep, or that cannot be parsed, the result is empty.
func scriptShowingGrepInput(line string) string {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(line), "")
	if err != nil {
		return ""
	}
	var pipeOffsets []int // These are the places in line of each "|" that leads into grep.
	syntax.Walk(file, func(node syntax.Node) bool {
		pipe, isBinary := node.(*syntax.BinaryCmd)
		if isBinary && pipe.Op == syntax.Pipe && isGrep(pipe.Y) {
			pipeOffsets = append(pipeOffsets, int(pipe.OpPos.Offset()))
		}
		return true
	})
	if len(pipeOffsets) == 0 {
		return ""
	}
	slices.Sort(pipeOffsets)
	// The last pipe is changed first, so that the offsets of the others stay right.
	for _, at := range slices.Backward(pipeOffsets) {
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
	if !ok || len(call.Args) == 0 {
		return false
	}
	program := call.Args[0].Lit()
	return slices.Contains([]string{"grep", "egrep", "fgrep", "rg"}, program)
}
