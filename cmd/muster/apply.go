package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
)

func (a *app) applyCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "apply [RUN]",
		Short: "Merge a run's work into your branch",
		Long: `Merge whatever a run has merged so far into the branch that you have checked out. It
never overwrites local changes. If HEAD has moved since the run began, the merge is
made and checked in a workspace first; on a conflict or a failing check nothing
changes. After run --dirty, only what the run changed is applied.`,
		Example:           "  muster apply\n  muster apply 3f2a --json",
		Args:              between(0, 1),
		ValidArgsFunction: positions(a.runIDs),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.apply(cmd.Context(), runArg(args)) },
	})
}

func (a *app) apply(ctx context.Context, run api.RunRequest) error {
	c, status, err := a.find(ctx, run)
	if err != nil {
		return err
	}
	applied, err := api.Apply.Do(ctx, c, api.RunRequest{Run: string(status.Trace)})
	_, misfit := errors.AsType[api.ApplyConflictError](err)
	switch id := status.Trace.Short(); {
	case misfit && status.Dirty:
		return fmt.Errorf("%w\nTo have the run changed so that it fits: %s", err, a.command("revise", id, "TEXT"))
	case misfit:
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
	a.printApplied(applied)
	return nil
}

func (a *app) printApplied(r api.Applied) {
	id := r.Trace.Short()
	if r.Already {
		a.say("Nothing to apply: your branch has all that run %s has merged.", id)
	} else {
		a.say("Applied run %s: HEAD is now %.12s.", id, r.Head)
	}
	if r.Checked {
		a.say("HEAD had moved, so the merge was checked first.")
	}
	if r.Partial {
		a.say("This is partial: %d of %s.", r.Merged, plural(r.Tasks, "task"))
	} else if r.Merged < r.Tasks {
		a.say("That is %d of %s: the run gave the rest up, or planned them again.", r.Merged, plural(r.Tasks, "task"))
	}
	if len(r.Uncommitted) > 0 {
		a.say("Changed on disk and not committed, since your own edits are in them too: %s.", joined(r.Uncommitted))
	}
	if len(r.Flags) > 0 {
		a.say("The run is flagged %s; `%s` says why.", joined(r.Flags), a.command("status", id))
	}
}
