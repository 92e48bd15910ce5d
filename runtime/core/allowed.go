package core

import "fmt"

// The Can functions say why a person's command would be refused, or return nil if it would not be. The commands make
// the same checks. Package view calls the functions to show which actions are possible.

// CanSteer says whether a [Steer] can reach an address.
func CanSteer(r *Run, to string) error {
	_, _, err := findRecipient(r, to)
	return firstError(requireNotEnded(r), err)
}

// CanRetry says whether a task can be retried.
func CanRetry(r *Run, t *Task) error {
	if err := firstError(requireNotEnded(r), requireUnmerged(r, t)); err != nil {
		return err
	}
	if t.TakenOver {
		return fmt.Errorf("task %s is taken over: hand it back first", t.ID)
	}
	if ChatAgent(r) != nil {
		return fmt.Errorf("run %s is a conversation: send a message, or go back to an earlier turn", r.Trace.Short())
	}
	if r.Final != nil {
		return errFinalReview
	}
	for _, id := range t.DependsOn {
		if dependency := r.Task(id); dependency.Stage.abandoned() {
			return fmt.Errorf("task %s depends on %s, which is %s: retry that first", t.ID, id, dependency.Stage)
		}
	}
	return nil
}

// CanSkip says whether a task can be skipped.
func CanSkip(r *Run, t *Task) error {
	if t.Stage.abandoned() {
		return fmt.Errorf("task %s is already %s", t.ID, t.Stage)
	}
	return firstError(requireNotEnded(r), requireUnmerged(r, t))
}

// CanTakeOver says whether a person can take over a task's workspace.
func CanTakeOver(r *Run, t *Task) error {
	if err := requireNotEnded(r); err != nil {
		return err
	}
	a := t.Executor()
	isInProgress := t.Stage.active() && !r.Jobs.advancingOver(t)
	switch {
	case !isInProgress || t.Workspace().Dir == "" || a == nil:
		return fmt.Errorf("task %s has no workspace in use", t.ID)
	case !a.IsLocal():
		return fmt.Errorf("the workspace of task %s is on the worker %s", t.ID, a.Host)
	}
	return nil
}

// CanRevise says whether a run can be reopened with a [Revise].
func CanRevise(r *Run) error {
	if ChatAgent(r) != nil {
		return fmt.Errorf("run %s is a conversation that is still open; `muster chat --run %[1]s` continues it",
			r.Trace.Short())
	}
	if !r.Settled() {
		return fmt.Errorf("run %s has not ended; steer it with `muster send`, or cancel it first", r.Trace.Short())
	}
	return nil
}

// ChecksWithPlan returns the repository's checks as they would be if a plan was approved.
func ChecksWithPlan(r *Run, plan Plan) []string { return r.unwaived(r.Checks, plan.Checks) }

func requireNotEnded(r *Run) error {
	if r.State.Ended() {
		return fmt.Errorf("run %s is %s; `muster revise` reopens it", r.Trace.Short(), r.State)
	}
	return nil
}

// requireUnmerged returns an error if a task's commit is on the run's branch, or may be by now.
func requireUnmerged(r *Run, t *Task) error {
	if t.Stage == TaskDone || r.Jobs.advancingOver(t) {
		return fmt.Errorf("task %s is already merged; `muster revise` changes it once the run has ended", t.ID)
	}
	return nil
}
