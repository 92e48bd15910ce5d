package prompts

import (
	"fmt"
	"strings"
)

// ToolCommand tells an agent that has no MCP tools how to call muster's tools with a command.
func ToolCommand(path string) string {
	shellQuotedPath := "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	return fmt.Sprintf(`If muster's tools, which the text below names, are not among your own, call them from your shell:

    %[1]s list
    %[1]s call NAME '{"argument": "value"}'

The first prints each tool's description and arguments. Run it before your first call. In place of the JSON you can
give -, and the JSON on standard input. A call that is refused prints the reason and exits with status 1.

`, shellQuotedPath)
}
