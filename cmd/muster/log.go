package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

func logCommand(a *app) *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:   "log [RUN]",
		Short: "Show a run's events",
		Long: `Show a run's audit trail: who decided what, and when. The first column is the SEQ that
fork takes. With --json each line is one event, with all its evidence, and the reports
of what agents spent are there too.`,
		Example: `  muster log -f
  muster log 3f2a --json`,
		Args:              between(0, 1),
		ValidArgsFunction: completeArgs(a.complete().runIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			return showLog(cmd.Context(), a, runArg(args), follow)
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing until the run has ended")
	return a.withJSON(cmd)
}

// errRunEnded ends the first phase of followLog. It is never shown.
var errRunEnded = errors.New("the run has ended")

func showLog(ctx context.Context, a *app, run api.RunRequest, follow bool) error {
	c, status, err := a.findRun(ctx, run)
	if err != nil {
		return err
	}
	if follow {
		return followLog(ctx, a, c, status)
	}
	show := func(e core.Event) error { return printEvent(a, e) }
	r := &eventReader{client: c, run: status.Trace, show: show}
	return r.readStored(ctx)
}

// followLog prints a run's events until the run has ended and has cleaned up. status is the run's status now. The
// events are read in two phases. The first phase lasts until the run ends, however long the run is paused or blocked.
// The second phase prints the end itself, and the clean-up after it.
func followLog(ctx context.Context, a *app, c *api.Client, status core.Status) error {
	ended := status.State.Ended()
	paused := false
	r := &eventReader{client: c, run: status.Trace}
	r.show = func(e core.Event) error {
		switch e.Data.(type) {
		case core.RunPaused:
			paused = true
		case core.RunResumed:
			paused = false
		case core.RunEnded:
			paused = false
			// An end from before this command does not count, because a revision has reopened the run since.
			if !ended && e.Seq > status.Seq {
				ended = true
				return errRunEnded
			}
		}
		return errors.Join(printEvent(a, e), a.out.Flush())
	}
	reconnect := func() error {
		if paused { // Starting a daemon now would undo a `daemon stop`, so wait for someone else to start one.
			return c.WaitForDaemon(ctx)
		}
		return c.Connect(ctx)
	}
	return api.RetryWhileGone(reconnect, func() error {
		if !ended {
			err := r.readAndFollow(ctx)
			if !errors.Is(err, errRunEnded) {
				return cmp.Or(err, api.ErrGone) // If the events stop without an error, the daemon has exited.
			}
		}
		_, err := r.untilStopped(ctx)
		return err
	})
}

// printEvent prints one line of the log. Reports of what an agent spent are printed only with --json.
func printEvent(a *app, e core.Event) error {
	if a.json {
		return a.printJSON(e)
	}
	if _, isUsage := e.Data.(core.AgentSpent); isUsage {
		return nil
	}
	const actorWidth = 12
	when := e.Time.Local().Format(time.DateTime)
	actor := padded(cleanLine(e.Actor), actorWidth)
	about := padded(eventSubject(e), subjectWidth)
	a.say("%4d  %s  %-18s  %s  %s  %s", e.Seq, when, e.Type, actor, about, e.Describe())
	return nil
}
