package export

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/runtime/core"
)

// foldTime is far more than the largest run needs. A made-up log can make each event cost as much as all before it.
const foldTime = 30 * time.Second

// vetLog makes sure that a log of anyone's making folds, and at every moment
// into a run such as the rules could have made, which is what views rely on.
func (b *Bundle) vetLog() error {
	ctx, cancel := context.WithTimeoutCause(
		context.Background(),
		foldTime,
		fmt.Errorf("its log takes more than %v to read", foldTime),
	)
	defer cancel()
	r := core.New("")
	for e, err := range b.Events(ctx) {
		if err == nil {
			err = vetEvent(r, e)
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

func vetEvent(r *core.Run, e core.Event) error {
	unfit := func(why string) error { return fmt.Errorf("event %d (%s) %s: the log is damaged", e.Seq, e.Type, why) }
	had := len(r.Tasks)
	if _, starts := e.Data.(core.RunStarted); starts != (r.Seq == 0) {
		return unfit("is out of place")
	} else if err := r.Apply(e); err != nil {
		return err
	} else if len(r.Tasks) > core.MaxTasks {
		return unfit(fmt.Sprintf("goes past the limit of %d tasks", core.MaxTasks))
	}
	t := r.Task(e.Task)
	if (e.Task != "" && t == nil) || (e.Agent != "" && r.Agent(e.Agent) == nil) {
		return unfit("names a task or an agent that the run does not have")
	} else if (t != nil && !sound(r, t)) || (r.Final != nil && r.Final.Step >= max(len(r.Settings.Workflow.Guards), 1)) {
		return unfit("names a step that the workflow does not have")
	}
	if reshapes(e, t, len(r.Tasks) > had) && !ordered(r) {
		return unfit("gives tasks that cannot be")
	}
	return nil
}

// reshapes reports whether an event could have closed a cycle. Nothing but itself can depend on a new task.
func reshapes(e core.Event, t *core.Task, grown bool) bool {
	switch e.Data.(type) {
	case core.RunStarted, core.PlanApproved, core.TaskUpdated:
		return true
	case core.TaskCreated:
		return !grown || t == nil || slices.Contains(t.DependsOn, t.ID)
	}
	return false
}

func sound(r *core.Run, t *core.Task) bool {
	return t.Step >= 0 && t.Step < len(r.Settings.Workflow.Steps)
}

// ordered reports whether each task is whole, can be found by its id, and does not depend on itself, however distantly.
func ordered(r *core.Run) bool {
	finished := map[*core.Task]bool{} // false while on the path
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
		return r.Task(t.ID) != t || !sound(r, t) || slices.Contains(t.Attempts, nil) || !visit(t)
	})
}
