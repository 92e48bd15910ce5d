package daemon

import (
	"bufio"
	"context"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// span is the change that a request names. That of a task which has not started is empty.
func (d *daemon) span(req api.DiffRequest) (core.Span, error) {
	if req.Span != nil {
		return *req.Span, nil
	}
	trace, err := d.resolveTask(req.Run, req.Task)
	if err != nil {
		return core.Span{}, err
	}
	return read(d, string(trace), func(r *core.Run) core.Span {
		if req.Task == "" {
			return r.Diff()
		} else if span := r.Task(req.Task).Diff(); span != nil {
			return *span
		}
		return core.Span{From: r.Tip.Commit, To: r.Tip.Commit}
	})
}

func (d *daemon) changes(ctx context.Context, _ api.Caller, req api.DiffRequest) ([]core.Change, error) {
	span, err := d.span(req)
	if err != nil {
		return nil, err
	}
	return d.repo.Changes(ctx, span.From, span.To)
}

func (d *daemon) diff(ctx context.Context, _ api.Caller, req api.DiffRequest, w *bufio.Writer) error {
	span, err := d.span(req)
	if err != nil {
		return err
	}
	if req.Binary {
		return d.repo.Patch(ctx, w, span.From, span.To, req.Paths...)
	}
	return d.repo.Diff(ctx, w, span.From, span.To, req.Paths...)
}
