package daemon

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/muster/muster/runtime/config"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/footprint"
	"github.com/muster/muster/runtime/proc"
)

// notifyTimeout is how long the person's notify command may run.
const notifyTimeout = 15 * time.Second

// observe acts on newly stored events. It updates the catalog, and runs the person's notify command. It also saves, for
// later runs, the permissions that were granted with --save and whatever was opened in the sandbox.
func (d *daemon) observe(r *core.Run, env []string, events []core.Event) {
	// New events mean that the daemon is at work. These two calls adapt its use of memory to that.
	footprint.TrimSoon()
	footprint.SetTurns(d.worker.Turns())
	d.publisher.observe(r, events)
	for _, e := range events {
		if command := r.Settings.Notify; command != "" && deservesNotice(r, e) {
			d.background.Go(func() { d.notify(command, env, e) })
		}
		switch fact := e.Data.(type) {
		case core.SandboxOpened:
			if err := config.SaveSandbox(d.paths.State, core.Sandbox(fact)); err != nil {
				slog.Error("saving what was opened in the sandbox", "err", err)
			}
		case core.PermissionGranted:
			if !fact.Saved {
				continue
			}
			if err := config.SaveAllowed(d.paths.State, fact.Patterns); err != nil {
				slog.Error("saving a permission", "err", err)
			}
		}
	}
}

// deservesNotice reports whether the notify command is run for an event.
func deservesNotice(r *core.Run, e core.Event) bool {
	switch fact := e.Data.(type) {
	case core.ItemOpened, core.RunEnded:
		return true
	case core.StateChanged:
		return fact.State == core.Waiting && r.Chat.Unread // A conversation has a reply that the person has not read.
	}
	return false
}

// notify runs the person's own command in their checkout, with the event on its standard input.
func (d *daemon) notify(command string, env []string, e core.Event) {
	ctx, cancel := context.WithTimeout(context.Background(), notifyTimeout)
	defer cancel()
	event, err := withRepository(e, d.paths.Repo)
	var exit proc.Exit
	if err == nil {
		exit, err = proc.Run(ctx, proc.Spec{
			Argv:   []string{"sh", "-c", "--", command},
			Dir:    d.paths.Repo,
			Env:    env,
			Input:  append(event, '\n'),
			Output: os.Stderr,
		})
	}
	if err != nil || !exit.Success() {
		slog.Error("notify.command failed", "exit", exit, "err", err)
	}
}

// withRepository returns an event as JSON, with the path of its checkout as one more field.
func withRepository(e core.Event, repository string) ([]byte, error) {
	event, err := json.Marshal(e)
	if err != nil {
		return nil, err
	}
	path, err := json.Marshal(repository)
	openObject := bytes.TrimSuffix(event, []byte("}"))
	return slices.Concat(openObject, []byte(`,"repository":`), path, []byte("}")), err
}
