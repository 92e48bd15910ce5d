package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/tools"
)

func (a *app) mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "mcp",
		Short:  "Offer muster's tools over stdio, to an agent that lacks HTTP",
		Hidden: true,
		Args:   between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return tools.Bridge(cmd.Context(), os.Getenv(tools.URLVar), os.Getenv(tools.TokenVar), a.stdin, a.stdout)
		},
	}
}
