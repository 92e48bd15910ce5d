package view

import "github.com/muster/muster/runtime/core"

// runActions works out what a person may do with a run. Each of the core's Can functions returns the reason for a
// refusal, so nil means that the action is allowed.
func runActions(r *core.Run, mergedTasks int) RunActions {
	return RunActions{
		Pause:          !r.Stopped(),
		Resume:         r.Paused != "",
		Cancel:         !r.State.Ended(),
		Apply:          mergedTasks > 0,
		Revise:         core.CanRevise(r) == nil,
		Try:            r.Tip.Commit != r.Base.Commit,
		OpenPull:       core.CanRequestPull(r) == nil,
		MessagePlanner: core.CanSteer(r, string(core.Planner)) == nil,
	}
}

// taskActions works out what a person may do with a task.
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
