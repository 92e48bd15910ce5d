package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

func applyCommand(a *app) *cobra.Command {
	var req api.ApplyRequest
	cmd := &cobra.Command{
		Use:   "apply [RUN]",
		Short: "Merge a run's work into your branch",
		Long: `Merge whatever a run has merged so far into the branch that you have checked out. It
brings only what "muster diff" shows, and never overwrites local changes. If HEAD has
moved since the run began, the result is checked in a workspace first; on a conflict
or a failing check nothing changes. If your git signs commits, the run's commits are
copied and signed, as with --rebase.`,
		Example:           "  muster apply\n  muster apply --squash\n  muster apply 3f2a --rebase --json",
		Args:              between(0, 1),
		ValidArgsFunction: completeArgs(a.complete().runIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			if req.Squash && req.Rebase {
				return core.Invalidf("give --squash or --rebase, not both")
			}
			if req.Message != "" && !req.Squash {
				return core.Invalidf("--message needs --squash")
			}
			return applyRun(cmd.Context(), a, runArg(args), req)
		},
	}
	cmd.Flags().BoolVar(&req.Squash, "squash", false, "make one commit of the run's work")
	cmd.Flags().BoolVar(&req.Rebase, "rebase", false, "put the run's commits on top of yours, with no merge commit")
	cmd.Flags().StringVarP(&req.Message, "message", "m", "", "the `TEXT` of the message for --squash")
	return a.withJSON(cmd)
}

func applyRun(ctx context.Context, a *app, run api.RunRequest, req api.ApplyRequest) error {
	c, status, err := a.findRun(ctx, run)
	if err != nil {
		return err
	}
	req.Run = string(status.Trace)
	applied, err := api.Apply.Do(ctx, c, req)
	_, conflict := errors.AsType[api.ApplyConflictError](err)
	switch id := status.Trace.Short(); {
	case conflict && status.Dirty: // A run that began with uncommitted work does not allow `revise --merge`.
		return fmt.Errorf("%w\nTo have the run changed so that it fits: %s", err, a.command("revise", id, "TEXT"))
	case conflict:
		return fmt.Errorf(
			"%w\nTo have the agents merge your branch into the run: %s",
			err,
			a.command("revise", id, "--merge", "Keep both changes."),
		)
	case err != nil:
		return err
	case a.json:
		applied.Flags = orEmpty(applied.Flags)
		return a.printJSON(applied)
	}
	printApplied(a, applied)
	return nil
}

func printApplied(a *app, applied api.Applied) {
	id := applied.Trace.Short()
	if applied.Already {
		a.say("Nothing to apply: your branch has all that run %s has merged.", id)
	} else {
		a.say("Applied run %s: HEAD is now %.12s.", id, applied.Head)
	}
	if applied.Checked {
		a.say("The run had not checked this result, so it was checked first.")
	}
	tasks := text.Count(applied.Tasks, "task")
	switch {
	case applied.Partial && applied.Merged == applied.Tasks:
		a.say("Every task is merged, but the run has not passed its final checks and review.")
	case applied.Partial:
		a.say("This is partial: %d of %s.", applied.Merged, tasks)
	case applied.Merged < applied.Tasks:
		a.say("That is %d of %s: the run gave the rest up, or planned them again.", applied.Merged, tasks)
	}
	if len(applied.Uncommitted) > 0 {
		a.say("Changed on disk and not committed, since your own edits are in them too: %s.", joined(applied.Uncommitted))
	}
	if len(applied.Flags) > 0 {
		a.say("The run is flagged %s; `%s` says why.", joined(applied.Flags), a.command("status", id))
	}
}
