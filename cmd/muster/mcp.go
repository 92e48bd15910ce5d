package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/tools"
)

// mcpCommand returns the hidden commands through which an agent reaches muster's tools if it cannot use the Model
// Context Protocol (MCP) over HTTP. The token in the environment says which agent is calling.
func mcpCommand(a *app) *cobra.Command {
	url, token := os.Getenv(tools.URLVar), os.Getenv(tools.TokenVar)
	cmd := &cobra.Command{
		Use:    "mcp",
		Short:  "Offer muster's tools over stdio, to an agent that lacks HTTP",
		Hidden: true,
		Args:   between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return tools.Bridge(cmd.Context(), url, token, a.stdin, a.stdout)
		},
	}
	list := &cobra.Command{
		Use:    "list",
		Short:  "Print the agent's tools and their arguments",
		Hidden: true,
		Args:   between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return tools.PrintList(cmd.Context(), url, token, a.rawOutput())
		},
	}
	call := &cobra.Command{
		Use:    "call NAME [JSON]",
		Short:  "Call one of the agent's tools",
		Hidden: true,
		Args:   between(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			arguments, err := readText(a, "the JSON", toolArguments(args))
			if err != nil {
				return err
			}
			var parsed json.RawMessage
			if err := json.Unmarshal([]byte(arguments), &parsed); err != nil {
				return core.Invalidf("the arguments of %s are not JSON: %v", args[0], err)
			}
			result, err := tools.CallAsAgent(cmd.Context(), url, token, args[0], parsed)
			if err == nil {
				_, err = fmt.Fprintln(a.rawOutput(), strings.TrimSuffix(result, "\n"))
			}
			return err
		},
	}
	cmd.AddCommand(list, call)
	return cmd
}
