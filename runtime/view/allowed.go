package view

import "github.com/muster/muster/runtime/core"

func runActions(r *core.Run, merged int) RunActions {
	return RunActions{
		Pause:          !r.Stopped(),
		Resume:         r.Paused != "",
		Cancel:         !r.State.Ended(),
		Apply:          merged > 0,
		Revise:         core.CanRevise(r) == nil,
		Try:            r.Tip.Commit != r.Base.Commit,
		OpenPull:       core.CanRequestPull(r) == nil,
		MessagePlanner: core.CanSteer(r, string(core.Planner)) == nil,
	}
}

func taskActions(r *core.Run, t *core.Task) TaskActions {
	// Once the run has ended or the task is merged, the core refuses everything but a revision. It is not asked about the
	// other actions, because formatting thousands of refusals takes time.
	if r.State.Ended() || t.Stage == core.TaskDone {
		return TaskActions{Revise: r.State.Ended() && core.CanReviseTask(r, t) == nil}
	}
	return TaskActions{
		Message:  core.CanSteer(r, string(t.ID)) == nil,
		Retry:    core.CanRetry(r, t) == nil,
		Skip:     core.CanSkip(r, t) == nil,
		TakeOver: t.Executor() != nil && core.CanTakeOver(r, t) == nil,
	}
}
