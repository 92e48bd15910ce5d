package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// This file has the commands pause, resume and cancel.

// noConfirmation makes sendControl print nothing before the run's headline.
const noConfirmation = ""

func pauseCommand(a *app) *cobra.Command {
	return controlCommand(a, core.Pause{}, &cobra.Command{
		Use:   "pause [RUN]",
		Short: "Pause a run, so that it spends nothing",
		Long: `Pause a run, so that it starts nothing and spends nothing. Turns in progress are
cancelled, and their work so far is committed.`,
		Example: "  muster pause\n  muster pause 3f2a",
	})
}

func resumeCommand(a *app) *cobra.Command {
	return controlCommand(a, core.Resume{}, &cobra.Command{
		Use:   "resume [RUN]",
		Short: "Continue a paused run",
		Long: `Continue a paused run. A run is also paused when its daemon is stopped or killed, or
when the machine restarts. Its agents get this command's environment.`,
		Example: "  muster resume && muster wait\n  muster resume 3f2a",
	})
}

func cancelCommand(a *app) *cobra.Command {
	return controlCommand(a, core.Cancel{}, &cobra.Command{
		Use:     "cancel [RUN]",
		Short:   "End a run and keep its work",
		Long:    "End a run. What was merged stays on its branch, and all other work under refs/muster/.",
		Example: "  muster cancel\n  muster cancel 3f2a",
	})
}

// controlCommand fills in a CLI command whose only job is to send one core command to a run.
func controlCommand(a *app, command core.Command, cmd *cobra.Command) *cobra.Command {
	cmd.Args = between(0, 1)
	cmd.ValidArgsFunction = completeArgs(a.complete().runIDs)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request := api.CommandRequest{Run: runArg(args).Run, Input: core.Input{Command: command}}
		return sendControl(cmd.Context(), a, request, noConfirmation)
	}
	return a.withJSON(cmd)
}

// sendControl sends a person's command to a run, and prints the result with printRunState.
func sendControl(ctx context.Context, a *app, req api.CommandRequest, confirmation string) error {
	s, err := call(ctx, a, api.Command, req)
	if err != nil {
		return err
	}
	return printRunState(a, s, confirmation)
}

// printRunState prints a run's headline, any unmerged work of an ended run, and the commands to type next. confirmation
// comes before the headline, as in "Sent. ". With --json it prints only the status.
func printRunState(a *app, s core.Status, confirmation string) error {
	if a.json {
		return a.printJSON(s)
	}
	a.say("%s%s", confirmation, headline(s))
	if s.State.Ended() {
		printUnmergedWork(a, s)
	}
	printNextSteps(a, s)
	return nil
}
