package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/muster/muster/acp/scripted"
	"github.com/muster/muster/runtime/core"
)

// scriptedAgent is the name of the hidden command that the demo and the tests use in place of a real coding agent.
const scriptedAgent = "scripted-agent"

func scriptedAgentCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:    scriptedAgent + " SCRIPT",
		Short:  "Be an ACP agent that acts out a script",
		Hidden: true,
		Args:   between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			script, err := scripted.Load(args[0])
			if err != nil {
				return core.InvalidError(err.Error())
			}
			err = scripted.Serve(cmd.Context(), script, a.stdin, a.stdout)
			if exit, ok := errors.AsType[scripted.Exit](err); ok {
				return exitCode(exit)
			}
			return err
		},
	}
}
