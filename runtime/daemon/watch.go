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
		return branchHandlers(h).follow(ctx, string(trace), "")
	}
	return status, err
}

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
	for before := map[core.TraceID]progress{}; ; {
		changed, now := h.engine.Changed(), map[core.TraceID]progress{}
		var open, updates []progress
		h.engine.Each(func(r *core.Run, _ bool) { open = append(open, progressOf(r)) })
		for _, m := range open {
			m.Fault = h.engine.Fault(m.Trace)
			if m != before[m.Trace] {
				updates = append(updates, m)
			}
			now[m.Trace] = m
			delete(before, m.Trace)
		}
		for trace, old := range before {
			if settled, err := read(h.daemon, string(trace), progressOf); err == nil && settled != old {
				updates = append(updates, settled)
			}
		}
		for _, m := range updates {
			if err := send(m.RunChange); err != nil {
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
		if err == nil {
			_, err = fmt.Fprintf(w, "%s\n", event.Data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
