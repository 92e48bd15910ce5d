package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// This file follows a run without the UI. It reads the run's events, prints the progress, and waits for the end.

// noEventsSeen is given as the last event that has been seen, to follow a run from its start.
const noEventsSeen core.Seq = 0

// eventReader passes each event of a run to show, once and in order, even if it has to reconnect.
type eventReader struct {
	client *api.Client
	run    core.TraceID
	seen   core.Seq // This is the last event that has been shown.
	show   func(core.Event) error
}

// readStored shows the events that are stored and have not been seen yet.
func (r *eventReader) readStored(ctx context.Context) error {
	return r.read(ctx, api.LogRequest{Run: string(r.run), After: r.seen})
}

// readAndFollow is like readStored, but then waits for new events until ctx ends.
func (r *eventReader) readAndFollow(ctx context.Context) error {
	return r.read(ctx, api.LogRequest{Run: string(r.run), After: r.seen, Follow: true})
}

func (r *eventReader) read(ctx context.Context, req api.LogRequest) error {
	for e, err := range r.client.Events(ctx, req) {
		if err != nil {
			return err
		}
		if err := r.show(e); err != nil {
			return err
		}
		r.seen = e.Seq
	}
	return nil
}

// untilStopped shows events until the run has ended or needs a person.
func (r *eventReader) untilStopped(ctx context.Context) (core.Status, error) {
	followCtx, stop := context.WithCancel(ctx)
	followEnded := make(chan struct{})
	go func() {
		defer close(followEnded)
		_ = r.readAndFollow(followCtx) // An error that persists is reported by readStored below.
	}()
	status, err := api.Wait.Do(ctx, r.client, api.RunRequest{Run: string(r.run)})
	stop()
	<-followEnded
	if err != nil || r.seen >= status.Seq {
		return status, err
	}
	err = r.readStored(ctx)
	// After `daemon stop` the daemon pauses the run and exits. It must not be started again only to read the last events.
	if errors.Is(err, api.ErrGone) && status.Paused == core.ByStop {
		return status, nil
	}
	return status, err
}

// untilStoppedOrResume is like untilStopped, but if the daemon crashes it starts a new one and resumes the run. Only a
// command that started the work in progress may use it. One that only watches must not resume a run.
func (r *eventReader) untilStoppedOrResume(ctx context.Context) (status core.Status, err error) {
	reattach := func() error { return r.client.Reattach(ctx, r.run) }
	err = api.RetryWhileGone(reattach, func() error {
		status, err = r.untilStopped(ctx)
		return err
	})
	return status, err
}

// followProgress returns a reader that prints the notable events after a given one.
func followProgress(a *app, c *api.Client, run core.TraceID, after core.Seq) *eventReader {
	show := func(e core.Event) error {
		_, isEnd := e.Data.(core.RunEnded) // The end is printed separately, in full.
		if e.Notable() && !isEnd {
			clock := e.Time.Local().Format(time.TimeOnly)
			a.printProgress("%s  %s  %s", clock, padded(eventSubject(e), subjectWidth), e.Describe())
		}
		return a.out.Flush()
	}
	return &eventReader{client: c, run: run, seen: after, show: show}
}

// printProgress prints a line of progress. With --json it goes to standard error, so that the output stays valid.
func (a *app) printProgress(format string, args ...any) {
	if a.json {
		a.note(format, args...)
	} else {
		a.say(format, args...)
	}
}

// subjectWidth is the width of the column that shows an event's subject.
const subjectWidth = 10

// eventSubject returns the task or the agent that an event is about, or else "run".
func eventSubject(e core.Event) string {
	switch {
	case e.Task != "":
		return cleanLine(e.Task)
	case e.Agent != "":
		return cleanLine(e.Agent)
	}
	return "run"
}

// awaitRun calls wait, prints the run's outcome, and returns the exit code for its state. Ctrl-C ends the waiting, but
// not the run.
func awaitRun(
	ctx context.Context,
	a *app,
	c *api.Client,
	run core.TraceID,
	wait func(context.Context) (core.Status, error),
) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	status, err := wait(ctx)
	if ctx.Err() != nil {
		a.note(
			"Run %s goes on. `%s` waits for it, and `%s` ends it.",
			run.Short(),
			a.command("wait", run.Short()),
			a.command("cancel", run.Short()),
		)
		return exitInterrupted
	}
	if err != nil {
		return err
	}
	if err := printOutcome(ctx, a, c, status); err != nil {
		return err
	}
	if status.PR != nil && status.PR.Held { // The pull request waits for the answer to an inbox item.
		return exitNeedsPerson
	}
	return exitFor(status.State)
}
