package daemon

import (
	"context"
	"fmt"
	"net/http"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// takeOverHandlers let a person work in a task's workspace.
type takeOverHandlers struct{ *daemon }

func (h takeOverHandlers) register(mux *http.ServeMux) {
	api.TakeOver.Serve(mux, h.takeOver)
}

func (h takeOverHandlers) takeOver(
	ctx context.Context,
	caller api.Caller,
	req api.TaskRequest,
) (opened api.OpenedWorkspace, err error) {
	trace, err := h.resolve(req.Run)
	if err == nil {
		_, err = h.command(trace, caller, core.TakeOver{Task: req.Task})
	}
	if err == nil {
		err = h.engine.Until(ctx, trace, func(r *core.Run, _ bool) bool {
			executor := r.Task(req.Task).Executor()
			return executor == nil || executor.Turn == nil
		})
	}
	var effect core.Effect
	var place core.WorkspaceSpec
	// The take-over can end during either wait. The workspace must not be opened then, or the person's edits would be
	// lost.
	held := func(r *core.Run) error {
		t := r.Task(req.Task)
		effect, place = r.Workspace(t)
		if !t.TakenOver {
			return fmt.Errorf("task %s ended or was handed back while its agent was stopping; see `muster status`", t.ID)
		}
		return nil
	}
	if err == nil {
		err = h.engine.View(trace, held)
	}
	if err == nil {
		opened.Dir, opened.Env, err = h.worker.OpenForUser(ctx, effect, place)
	}
	if err != nil {
		return opened, err
	}
	return opened, h.engine.View(trace, held)
}
