package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

func moveCommand(a *app) *cobra.Command {
	var run string
	cmd := a.withJSON(&cobra.Command{
		Use:   "move PROVIDER [TO]",
		Short: "Move a run's work to another provider",
		Long: `Move all of a provider's work to another provider, for the rest of the run. Each agent
keeps its files, and is shown the last part of its earlier session. Without TO, stop
waiting for the provider's limit to reset, and try it again now.`,
		Example: "  muster move claude codex\n  muster move codex gemini --run 3f2a",
		Args:    between(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			move := core.MoveProvider{From: args[0]}
			if len(args) == 2 {
				move.To = args[1]
			}
			request := api.CommandRequest{Run: run, Input: core.Input{Command: move}}
			return sendControl(cmd.Context(), a, request, noConfirmation)
		},
	})
	runFlag(a, cmd, &run)
	return cmd
}

// printProviderLimits says which providers the run waits for, and how much of their quota is left.
func printProviderLimits(a *app, s core.Status) {
	now := time.Now()
	for _, wait := range s.ProviderWaits {
		a.say("The run is %s, because %s. It then goes on by itself.", cleanLine(wait.Describe(now)), wait.Reason())
		if wait.Message != "" {
			a.say("  %s says: %s", cleanLine(wait.Provider), cleanLine(wait.Message))
		}
		a.say("  `%s` moves the work now.", a.command("move", wait.Provider, "OTHER", "--run", s.Trace.Short()))
	}
	for _, quota := range s.Quotas {
		if remaining := quota.Describe(now); remaining != "" && !s.State.Ended() {
			a.say("Quota of %s", cleanLine(remaining))
		}
	}
}
