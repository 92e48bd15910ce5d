package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui"
)

// runFollower follows a run that a command such as run, revise or fork has just started.
type runFollower struct {
	*app
	detach bool // detach is set by --detach.
}

// followHelp ends the help of the commands that follow a run.
const followHelp = `On a terminal it opens the UI. Otherwise it prints progress until the run has
ended or needs a person, and exits as wait does. Leaving, by Ctrl-C or by closing
the terminal, never stops the run.`

// withFlags gives a command the flags --detach and --json.
func (r *runFollower) withFlags(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVarP(&r.detach, "detach", "d", false, "print the run's id and return at once")
	return r.withJSON(cmd)
}

// followRun prints any warnings, and then opens the UI on a run or prints its progress. With --detach it prints the
// run's id, or its status with --json, and returns. seen is the last event from before this command, or noEventsSeen
// for a new run.
func (r *runFollower) followRun(ctx context.Context, c *api.Client, s core.Status, seen core.Seq) error {
	r.warnAbout(s, seen)
	switch {
	case r.detach && r.json:
		return r.printJSON(s)
	case r.detach:
		r.say("%s", s.Trace)
		return nil
	case r.interactive():
		return awaitRun(ctx, r.app, c, s.Trace, func(ctx context.Context) (core.Status, error) {
			if _, err := tui.Run(ctx, c, tui.Options{Run: string(s.Trace)}); err != nil {
				return s, err
			}
			return api.Status.Query(ctx, c, api.RunRequest{Run: string(s.Trace)})
		})
	}
	return awaitRun(ctx, r.app, c, s.Trace, func(ctx context.Context) (core.Status, error) {
		defer r.printProgress("") // An empty line separates the progress from the outcome.
		return followProgress(r.app, c, s.Trace, seen).untilStoppedOrResume(ctx)
	})
}

// warnAbout prints what a person should know about a run. seen is as for followRun.
func (r *runFollower) warnAbout(s core.Status, seen core.Seq) {
	isNewRun := seen == noEventsSeen
	if isNewRun && s.Incomplete != "" { // The checkout is sparse, or the clone is partial.
		r.note("%s", s.Incomplete)
	}
	if isNewRun && s.LeftOut {
		r.note("Your uncommitted changes are left out of this run; --dirty includes them.")
	}
	if slices.Contains(s.Flags, core.Unconfined) {
		r.note("Agents are unconfined here: they can write wherever you can.")
	}
}

// connectTrusted connects for a command that will use the repository's muster.yaml. On a terminal it first asks the
// person to trust that file, if it needs trust.
func (a *app) connectTrusted(ctx context.Context) (*api.Client, error) {
	if isTerminal(a.stdin) && isTerminal(a.stderr) {
		if err := askTrust(a); err != nil {
			return nil, err
		}
	}
	return a.connect(ctx)
}
