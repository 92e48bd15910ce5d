package daemon

import (
	"bufio"
	"context"
	"net/http"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// diffHandlers show what a run or a task changed.
type diffHandlers struct{ *daemon }

func (h diffHandlers) register(mux *http.ServeMux) {
	api.Changes.Serve(mux, h.changes)
	api.Diff.Serve(mux, h.diff)
}

// span returns the range of commits that a request names. The range is empty for a task that has not started.
func (h diffHandlers) span(req api.DiffRequest) (core.Span, error) {
	if req.Span != nil {
		return *req.Span, nil
	}
	trace, err := h.resolveTask(req.Run, req.Task)
	if err != nil {
		return core.Span{}, err
	}
	return read(h.daemon, string(trace), func(r *core.Run) core.Span {
		if agent := core.ChatAgent(r); agent != nil && req.Task == "" {
			// The work of a conversation is not on the branch yet. Its task has started, so Diff is not nil.
			return *r.Task(agent.Task).Diff()
		}
		if req.Task == "" {
			return r.Diff()
		}
		if span := r.Task(req.Task).Diff(); span != nil {
			return *span
		}
		return core.Span{From: r.Tip.Commit, To: r.Tip.Commit}
	})
}

func (h diffHandlers) changes(ctx context.Context, _ api.Caller, req api.DiffRequest) ([]core.Change, error) {
	span, err := h.span(req)
	if err != nil {
		return nil, err
	}
	return h.repo.Changes(ctx, span.From, span.To)
}

func (h diffHandlers) diff(ctx context.Context, _ api.Caller, req api.DiffRequest, w *bufio.Writer) error {
	span, err := h.span(req)
	if err != nil {
		return err
	}
	if req.Binary {
		return h.repo.Patch(ctx, w, span.From, span.To, req.Paths...)
	}
	return h.repo.Diff(ctx, w, span.From, span.To, req.Paths...)
}
