package daemon

import (
	"context"
	"fmt"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

func (d *daemon) takeOver(
	ctx context.Context,
	caller api.Caller,
	req api.TaskRequest,
) (desk api.OpenedWorkspace, err error) {
	trace, err := d.resolve(req.Run)
	if err == nil {
		_, err = d.command(trace, caller, core.TakeOver{Task: req.Task})
	}
	if err == nil {
		err = d.engine.Until(ctx, trace, func(r *core.Run, _ bool) bool {
			executor := r.Task(req.Task).Executor()
			return executor == nil || executor.Turn == nil
		})
	}
	var effect core.Effect
	var place core.WorkspaceSpec
	// Either wait may outlast the take-over, and nothing would then keep what the person wrote.
	held := func(r *core.Run) error {
		t := r.Task(req.Task)
		effect, place = r.Workspace(t)
		if !t.TakenOver {
			return fmt.Errorf("task %s ended or was handed back while its agent was stopping; see `muster status`", t.ID)
		}
		return nil
	}
	if err == nil {
		err = d.engine.View(trace, held)
	}
	if err == nil {
		desk.Dir, desk.Env, err = d.worker.OpenForUser(ctx, effect, place)
	}
	if err != nil {
		return desk, err
	}
	return desk, d.engine.View(trace, held)
}
