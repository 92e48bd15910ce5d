package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// toolResult is what `tool --json` prints when the tool's result is plain text.
type toolResult struct {
	Text string `json:"text"`
}

func toolCommand(a *app) *cobra.Command {
	var req api.ToolRequest
	cmd := &cobra.Command{
		Use:   "tool NAME [JSON]",
		Short: "Call one of the tools that agents have",
		Long: `Call one of the tools that agents have, in your own name, and print what it returns.
JSON is an object with the tool's arguments; with -, it is read from standard input.
A result that is JSON, such as the {"id"} of put_artifact, is the same with --json.`,
		Example: `  muster tool list_tasks
  muster tool write_note '{"name": "style", "text": "Errors are lower case."}'`,
		Args: between(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			req.Name = args[0]
			return callTool(cmd.Context(), a, req, toolArguments(args))
		},
	}
	runFlag(a, cmd, &req.Run)
	return a.withJSON(cmd)
}

// toolArguments returns the argument JSON of a command line "NAME [JSON]", or an empty object if it is left out.
func toolArguments(args []string) string {
	if len(args) < 2 {
		return "{}"
	}
	return args[1]
}

// callTool calls a tool and prints its result. arg is the tool's arguments as JSON, or "-" for standard input.
func callTool(ctx context.Context, a *app, req api.ToolRequest, arg string) error {
	arguments, err := readText(a, "the JSON", arg)
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(arguments), &req.Arguments); err != nil {
		return core.Invalidf("the arguments of %s are not JSON: %v", req.Name, err)
	}
	result, err := call(ctx, a, api.Tool, req)
	switch {
	case err != nil:
		return err
	case a.json && !json.Valid([]byte(result)):
		return a.printJSON(toolResult{Text: result})
	}
	_, err = fmt.Fprintln(a.rawOutput(), strings.TrimSuffix(result, "\n"))
	return err
}
