package daemon

import (
	"bufio"
	"context"
	"fmt"
	"net/http"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// watchHandlers wait for runs to change.
type watchHandlers struct{ *daemon }

func (h watchHandlers) register(mux *http.ServeMux) {
	api.Wait.Serve(mux, h.wait)
	api.RunChanges.Serve(mux, h.runChanges)
	api.Log.Serve(mux, h.log)
}

// wait returns a run's status once the run is blocked, or is idle with no effect in progress. A run is idle if it is
// paused, waits for the next message of a conversation, or has ended and cleaned up.
func (h watchHandlers) wait(ctx context.Context, _ api.Caller, req api.RunRequest) (status core.Status, err error) {
	trace, err := h.resolve(req.Run)
	if err != nil {
		return status, err
	}
	err = h.engine.Until(ctx, trace, func(r *core.Run, busy bool) bool {
		stopped := r.State == core.Blocked || (!busy && r.Idle())
		if stopped {
			status = r.Status()
		}
		return stopped
	})
	if err != nil || !status.State.Ended() {
		return status, err
	}
	if !h.repo.Branches().IsAt(status.Branch, status.Tip) { // The user has moved, renamed or deleted the branch.
		return branchHandlers(h).syncBranch(ctx, string(trace), noCheckedCommit)
	}
	return status, nil
}

// runProgress is what runChanges compares to tell whether a run has changed. It is compared with !=, so it must hold no
// pointer.
type runProgress struct {
	api.RunChange
	// itemsOpened counts every item that was ever opened, so that an item that replaces another is noticed.
	itemsOpened int
}

func progressOf(r *core.Run) runProgress {
	unread := r.Chat != nil && r.Chat.Unread
	change := api.RunChange{Trace: r.Trace, State: r.State, OpenItems: len(r.Inbox), Unread: unread}
	return runProgress{RunChange: change, itemsOpened: r.Counts.Items}
}

// runChanges sends a message for each open run, and then one whenever a run's runProgress changes, until the request
// ends. A run is open until it has ended and cleaned up, and for as long as it follows a pull request.
func (h watchHandlers) runChanges(ctx context.Context, _ api.Caller, _ api.None, send func(api.RunChange) error) error {
	lastRound := map[core.TraceID]runProgress{}
	for {
		changed := h.engine.Changed()
		thisRound := map[core.TraceID]runProgress{}
		var open, updates []runProgress
		h.engine.Each(func(r *core.Run, _ bool) { open = append(open, progressOf(r)) })
		for _, run := range open {
			run.Fault = h.engine.Fault(run.Trace)
			if run != lastRound[run.Trace] {
				updates = append(updates, run)
			}
			thisRound[run.Trace] = run
			delete(lastRound, run.Trace)
		}
		// The runs that are left were open in the last round, and have settled since.
		for trace, old := range lastRound {
			settled, err := read(h.daemon, string(trace), progressOf)
			if err == nil && settled != old {
				updates = append(updates, settled)
			}
		}
		for _, run := range updates {
			if err := send(run.RunChange); err != nil {
				return err
			}
		}
		select {
		case <-changed:
			lastRound = thisRound
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// log writes a run's events in their stored form, one on each line. With req.Follow, it then waits for more.
func (h watchHandlers) log(ctx context.Context, _ api.Caller, req api.LogRequest, w *bufio.Writer) error {
	trace, err := h.resolve(req.Run)
	if err != nil {
		return err
	}
	events := h.store.Events(string(trace), uint64(req.After))
	if req.Follow {
		events = h.engine.Follow(ctx, trace, req.After, w.Flush)
	}
	for event, err := range events {
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "%s\n", event.Data); err != nil {
			return err
		}
	}
	return nil
}
