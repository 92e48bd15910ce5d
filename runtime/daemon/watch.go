package daemon

import (
	"bufio"
	"context"
	"fmt"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

func (d *daemon) wait(ctx context.Context, _ api.Caller, req api.RunRequest) (status core.Status, err error) {
	trace, err := d.resolve(req.Run)
	if err != nil {
		return status, err
	}
	err = d.engine.Until(ctx, trace, func(r *core.Run, busy bool) bool {
		still := r.State == core.Blocked || (!busy && r.Idle())
		if still {
			status = r.Status()
		}
		return still
	})
	return status, err
}

func (d *daemon) pulses(ctx context.Context, _ api.Caller, _ api.None, send func(api.RunChange) error) error {
	type mark struct {
		api.RunChange
		raised int // so that one item in place of another shows
	}
	markOf := func(r *core.Run) mark {
		return mark{api.RunChange{Trace: r.Trace, State: r.State, Waiting: len(r.Inbox)}, r.Counts.Items}
	}
	for before := map[core.TraceID]mark{}; ; {
		changed, now := d.engine.Changed(), map[core.TraceID]mark{}
		var open, news []mark
		d.engine.Each(func(r *core.Run, _ bool) { open = append(open, markOf(r)) })
		for _, m := range open {
			m.Fault = d.engine.Fault(m.Trace)
			if m != before[m.Trace] {
				news = append(news, m)
			}
			now[m.Trace] = m
			delete(before, m.Trace)
		}
		for trace, old := range before {
			if settled, err := read(d, string(trace), markOf); err == nil && settled != old {
				news = append(news, settled)
			}
		}
		for _, m := range news {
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

func (d *daemon) log(ctx context.Context, _ api.Caller, req api.LogRequest, w *bufio.Writer) error {
	trace, err := d.resolve(req.Run)
	if err != nil {
		return err
	}
	events := d.store.Events(string(trace), uint64(req.After))
	if req.Follow {
		events = d.engine.Follow(ctx, trace, req.After, w.Flush)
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
