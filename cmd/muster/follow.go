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

// A follower shows each event of a run once, in order, however often it has to ask again.
type follower struct {
	client *api.Client
	run    core.TraceID
	seen   core.Seq
	show   func(core.Event) error
}

// read shows the events not yet seen; with follow, also those to come, until ctx ends.
func (f *follower) read(ctx context.Context, follow bool) error {
	for e, err := range f.client.Events(ctx, api.LogRequest{Run: string(f.run), After: f.seen, Follow: follow}) {
		if err == nil {
			err = f.show(e)
		}
		if err != nil {
			return err
		}
		f.seen = e.Seq
	}
	return nil
}

// untilStill shows events until the run has ended or needs a person.
func (f *follower) untilStill(ctx context.Context) (core.Status, error) {
	live, stop := context.WithCancel(ctx)
	reading := make(chan struct{})
	go func() {
		defer close(reading)
		_ = f.read(live, true) // the read below meets any error that lasts
	}()
	status, err := api.Wait.Do(ctx, f.client, api.RunRequest{Run: string(f.run)})
	stop()
	<-reading
	if err != nil || f.seen >= status.Seq {
		return status, err
	}
	// A daemon that was told to stop pauses the run and leaves, and must not be started again for its last words.
	err = f.read(ctx, false)
	if errors.Is(err, api.ErrGone) && status.Paused == core.ByStop {
		return status, nil
	}
	return status, err
}

// attached is untilStill for the command that set the run going, which takes it up again after a crash.
func (f *follower) attached(ctx context.Context) (status core.Status, err error) {
	err = api.Persist(func() error { return f.client.Reattach(ctx, f.run) }, func() error {
		status, err = f.untilStill(ctx)
		return err
	})
	return status, err
}

// progress follows a run from after an event, printing what is notable.
func (a *app) progress(c *api.Client, run core.TraceID, after core.Seq) *follower {
	return &follower{c, run, after, func(e core.Event) error {
		if _, ended := e.Data.(core.RunEnded); e.Notable() && !ended { // the outcome says that at length
			about := subject(e)
			a.tell("%s  %s%s  %s", e.Time.Local().Format(time.TimeOnly), about, padding(about, subjectWidth), e.Describe())
		}
		return a.out.Flush()
	}}
}

// tell prints a line of progress, out of the way of any JSON.
func (a *app) tell(format string, args ...any) {
	if a.json {
		a.note(format, args...)
	} else {
		a.say(format, args...)
	}
}

const subjectWidth = 10

// subject is whom an event is about.
func subject(e core.Event) string {
	switch {
	case e.Task != "":
		return line(e.Task)
	case e.Agent != "":
		return line(e.Agent)
	}
	return "run"
}

// await reports how a run stands once wait has returned, and exits with its state. Ctrl-C ends only the waiting.
func (a *app) await(
	ctx context.Context,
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
	if err == nil {
		err = a.printOutcome(ctx, c, status)
	}
	if err != nil {
		return err
	}
	return exitFor(status.State)
}
