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

// takeOver stops a task's executor, waits until its turn has ended, and then opens the task's workspace for the person.
func (h takeOverHandlers) takeOver(
	ctx context.Context,
	caller api.Caller,
	req api.TaskRequest,
) (opened api.OpenedWorkspace, err error) {
	trace, err := h.resolve(req.Run)
	if err != nil {
		return opened, err
	}
	if _, err := h.command(trace, caller, core.TakeOver{Task: req.Task}); err != nil {
		return opened, err
	}
	err = h.engine.Until(ctx, trace, func(r *core.Run, _ bool) bool {
		executor := r.Task(req.Task).Executor()
		return executor == nil || executor.Turn == nil
	})
	if err != nil {
		return opened, err
	}
	var effect core.Effect // This effect has no work to perform. It only carries the run's environment.
	var spec core.WorkspaceSpec
	err = h.engine.View(trace, func(r *core.Run) error {
		effect, spec = r.Workspace(r.Task(req.Task))
		return requireTakenOver(r.Task(req.Task))
	})
	if err != nil {
		return opened, err
	}
	opened.Dir, opened.Env, err = h.worker.OpenForUser(ctx, effect, spec)
	if err != nil {
		return opened, err
	}
	// Preparing the workspace takes time, in which the take-over may have ended.
	return opened, h.engine.View(trace, func(r *core.Run) error { return requireTakenOver(r.Task(req.Task)) })
}

// requireTakenOver returns an error if a take-over has already ended. The workspace must not be opened then, or the
// person's edits would be lost.
func requireTakenOver(t *core.Task) error {
	if !t.TakenOver {
		return fmt.Errorf("task %s ended or was handed back while its agent was stopping; see `muster status`", t.ID)
	}
	return nil
}
