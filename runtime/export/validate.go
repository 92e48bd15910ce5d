package export

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/runtime/core"
)

// maxReadTime is far more than the largest run needs. Without it, a crafted log could take quadratic time to read.
const maxReadTime = 30 * time.Second

// validateLog makes sure that a log from any source can be applied, and that the run is consistent after every event.
// The views rely on that.
func (b *Bundle) validateLog() error {
	ctx, cancel := context.WithTimeoutCause(
		context.Background(),
		maxReadTime,
		fmt.Errorf("its log takes more than %v to read", maxReadTime),
	)
	defer cancel()
	r := core.New("")
	for e, err := range b.Events(ctx) {
		if err == nil {
			err = validateEvent(r, e)
		}
		if err != nil {
			return err
		}
	}
	if r.Seq == 0 {
		return errors.New("its log is empty")
	}
	return nil
}

// validateEvent applies an event to the run, and checks that the run is still consistent.
func validateEvent(r *core.Run, e core.Event) error {
	damaged := func(why string) error { return fmt.Errorf("event %d (%s) %s: the log is damaged", e.Seq, e.Type, why) }
	tasksBefore := len(r.Tasks)
	if _, starts := e.Data.(core.RunStarted); starts != (r.Seq == 0) { // Only the first event starts the run, and it must.
		return damaged("is out of place")
	}
	if err := r.Apply(e); err != nil {
		return err
	}
	if len(r.Tasks) > core.MaxTasks {
		return damaged(fmt.Sprintf("goes past the limit of %d tasks", core.MaxTasks))
	}
	t := r.Task(e.Task)
	if (e.Task != "" && t == nil) || (e.Agent != "" && r.Agent(e.Agent) == nil) {
		return damaged("names a task or an agent that the run does not have")
	}
	if (t != nil && !hasValidStep(r, t)) || (r.Final != nil && r.Final.Step >= max(len(r.Settings.Workflow.Guards), 1)) {
		return damaged("names a step that the workflow does not have")
	}
	if mayAddCycle(e, t, len(r.Tasks) > tasksBefore) && !hasValidTasks(r) {
		return damaged("gives tasks that cannot be")
	}
	if !hasValidChat(r, e) {
		return damaged("gives a conversation that cannot be")
	}
	return nil
}

// mayAddCycle reports whether an event could have made the dependencies cyclic. A new task can do
// that only by depending on itself. grown says that the event added a task, and did not replace one.
func mayAddCycle(e core.Event, t *core.Task, grown bool) bool {
	switch e.Data.(type) {
	case core.RunStarted, core.PlanApproved, core.TaskUpdated:
		return true
	case core.TaskCreated:
		return !grown || t == nil || slices.Contains(t.DependsOn, t.ID)
	}
	return false
}

// hasValidChat reports whether a conversation has its task, and whether each of its turns follows an earlier one. Only
// a fork and a return to an earlier turn can make that false.
func hasValidChat(r *core.Run, e core.Event) bool {
	_, starts := e.Data.(core.RunStarted)
	_, rewinds := e.Data.(core.ChatRewound)
	chat := r.Chat
	if chat == nil || (!starts && !rewinds) {
		return true
	}
	for i, turn := range chat.Turns {
		if turn.Parent < 0 || turn.Parent > i {
			return false
		}
	}
	return r.Task(chat.Task) != nil && 0 <= chat.Merged && chat.Merged <= chat.Current && chat.Current <= len(chat.Turns)
}

func hasValidStep(r *core.Run, t *core.Task) bool {
	a := t.Attempt()
	return a == nil || (a.Step >= 0 && a.Step < len(r.Settings.Workflow.Steps))
}

// hasValidTasks reports whether each task is complete, can be found by its id, and does not depend on itself, directly
// or indirectly.
func hasValidTasks(r *core.Run) bool {
	finished := map[*core.Task]bool{} // A task is false here while its dependencies are visited.
	var visit func(t *core.Task) bool
	visit = func(t *core.Task) bool {
		if done, seen := finished[t]; seen || t == nil {
			return done
		}
		finished[t] = false
		finished[t] = !slices.ContainsFunc(t.DependsOn, func(id core.TaskID) bool { return !visit(r.Task(id)) })
		return finished[t]
	}
	return !slices.ContainsFunc(r.Tasks, func(t *core.Task) bool {
		return r.Task(t.ID) != t || !hasValidStep(r, t) || slices.Contains(t.Attempts, nil) || !visit(t)
	})
}
