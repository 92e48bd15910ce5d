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

// wait returns a run's status once the run is blocked, or is idle with no effect in progress.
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
	if err == nil && status.State.Ended() && !h.repo.Branches().IsAt(status.Branch, status.Tip) {
		return branchHandlers(h).syncBranch(ctx, string(trace), "")
	}
	return status, err
}

// runChanges sends a message for each open run, and then one whenever a run changes, until the request ends.
func (h watchHandlers) runChanges(ctx context.Context, _ api.Caller, _ api.None, send func(api.RunChange) error) error {
	type progress struct {
		api.RunChange
		// opened counts every item that was ever opened, so that an item that replaces another is noticed.
		opened int
	}
	progressOf := func(r *core.Run) progress {
		return progress{
			api.RunChange{Trace: r.Trace, State: r.State, Waiting: len(r.Inbox), Unread: r.Chat != nil && r.Chat.Unread},
			r.Counts.Items,
		}
	}
	before := map[core.TraceID]progress{}
	for {
		changed := h.engine.Changed()
		now := map[core.TraceID]progress{}
		var open, updates []progress
		h.engine.Each(func(r *core.Run, _ bool) { open = append(open, progressOf(r)) })
		for _, run := range open {
			run.Fault = h.engine.Fault(run.Trace)
			if run != before[run.Trace] {
				updates = append(updates, run)
			}
			now[run.Trace] = run
			delete(before, run.Trace)
		}
		// The runs that are left were open in the last round, and have settled since.
		for trace, old := range before {
			if settled, err := read(h.daemon, string(trace), progressOf); err == nil && settled != old {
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
			before = now
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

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
