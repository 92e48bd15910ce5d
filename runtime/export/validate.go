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
	_, startsRun := e.Data.(core.RunStarted)
	isFirst := r.Seq == 0
	if startsRun != isFirst {
		return damaged("is out of place")
	}
	if err := r.Apply(e); err != nil {
		return err
	}
	if len(r.Tasks) > core.MaxTasks {
		return damaged(fmt.Sprintf("goes past the limit of %d tasks", core.MaxTasks))
	}
	t := r.Task(e.Task)
	taskIsUnknown := e.Task != "" && t == nil
	agentIsUnknown := e.Agent != "" && r.Agent(e.Agent) == nil
	if taskIsUnknown || agentIsUnknown {
		return damaged("names a task or an agent that the run does not have")
	}
	taskStepIsUnknown := t != nil && !hasValidStep(r, t)
	finalSteps := max(len(r.Settings.Workflow.Guards), 1) // Step 0 is valid even if the workflow has no guards.
	finalStepIsUnknown := r.Final != nil && (r.Final.Step < 0 || r.Final.Step >= finalSteps)
	if taskStepIsUnknown || finalStepIsUnknown {
		return damaged("names a step that the workflow does not have")
	}
	addedTask := len(r.Tasks) > tasksBefore
	if mayAddCycle(e, t, addedTask) && !hasValidTasks(r) {
		return damaged("gives tasks that cannot be")
	}
	if !hasValidChat(r, e) {
		return damaged("gives a conversation that cannot be")
	}
	return nil
}

// mayAddCycle reports whether an event could have made the dependencies cyclic. A new task can do
// that only by depending on itself. addedTask says that the event added a task, and did not replace one.
func mayAddCycle(e core.Event, t *core.Task, addedTask bool) bool {
	switch e.Data.(type) {
	case core.RunStarted, core.PlanApproved, core.TaskUpdated:
		return true
	case core.TaskCreated:
		return !addedTask || t == nil || slices.Contains(t.DependsOn, t.ID)
	}
	return false
}

// hasValidChat reports whether a conversation has its task, and whether each of its turns follows an earlier one. It
// also checks the numbers of the current and the merged turn. It does so at the start of the run, which may be a fork,
// and after a return to an earlier turn. It returns true for any other event.
func hasValidChat(r *core.Run, e core.Event) bool {
	_, starts := e.Data.(core.RunStarted)
	_, rewinds := e.Data.(core.ChatRewound)
	chat := r.Chat
	if chat == nil || (!starts && !rewinds) {
		return true
	}
	// Turns are numbered from 1, so the turn at index i may follow any turn up to the number i. 0 is the start.
	for i, turn := range chat.Turns {
		if turn.Parent < 0 || turn.Parent > i {
			return false
		}
	}
	numbersInOrder := 0 <= chat.Merged && chat.Merged <= chat.Current && chat.Current <= len(chat.Turns)
	return r.Task(chat.Task) != nil && numbersInOrder
}

func hasValidStep(r *core.Run, t *core.Task) bool {
	a := t.Attempt()
	return a == nil || (a.Step >= 0 && a.Step < len(r.Settings.Workflow.Steps))
}

// hasValidTasks reports whether each task can be found by its id, has a valid step and no nil attempt, and depends only
// on tasks that exist. No task may depend on itself, directly or indirectly.
func hasValidTasks(r *core.Run) bool {
	// A task is false in valid while its dependencies are being visited, so a cycle that comes back to it fails.
	valid := map[*core.Task]bool{}
	var hasValidDependencies func(t *core.Task) bool
	hasValidDependencies = func(t *core.Task) bool {
		if t == nil {
			return false
		}
		if result, seen := valid[t]; seen {
			return result
		}
		valid[t] = false
		for _, id := range t.DependsOn {
			if !hasValidDependencies(r.Task(id)) {
				return false
			}
		}
		valid[t] = true
		return true
	}
	for _, t := range r.Tasks {
		if r.Task(t.ID) != t || !hasValidStep(r, t) || slices.Contains(t.Attempts, nil) || !hasValidDependencies(t) {
			return false
		}
	}
	return true
}
