package core

import (
	"cmp"
	"fmt"
)

// This file has what a coordinator does: it delegates tasks, and waits for them to end.

// Delegate lets a task start. The caller is prompted when the task ends. Models read the jsonschema tags.
type Delegate struct {
	Task         TaskID   `json:"task_id"`
	Agent        string   `json:"agent,omitempty" jsonschema:"The executor; leave out for the task's own."`
	Instructions string   `json:"instructions,omitempty" jsonschema:"Anything to add to the task."`
	Mode         WaitMode `json:"wait_mode,omitempty" jsonschema:"immediate (the default) wakes you as each task ends; after_all wakes you once, when all so delegated have."`
}

func (c Delegate) decide(d *rules) error {
	t, err := d.requireTask(c.Task)
	if err != nil {
		return err
	}
	spec := t.TaskSpec
	spec.Agent = cmp.Or(c.Agent, spec.Agent)
	if err := firstError(c.Mode.check(), d.run.validator().task(spec), d.planning.checkExecutors(spec)); err != nil {
		return err
	}
	alreadyDelegated := t.Parent != "" && !t.Held
	if t.Stage != TaskPending || alreadyDelegated {
		return fmt.Errorf("task %s is already delegated, and is %s", t.ID, t.Stage)
	}
	delegated := TaskDelegated{Agent: c.Agent, Instructions: c.Instructions}
	// If a person delegates the task, the planner waits for it, if there is one.
	parent := cmp.Or(d.caller, d.run.planner())
	if parent == nil {
		d.emitForTask(t, delegated)
		return nil
	}
	d.emit(t.ID, parent.ID, delegated)
	d.subscriptions.awaitTask(parent, t, cmp.Or(c.Mode, Immediate))
	return nil
}

// TaskDelegated records a [Delegate]. The event's agent is the one that delegated. If a person did, it is the
// planner, if there is one.
type TaskDelegated struct {
	Agent        string `json:"agent,omitempty"`
	Instructions string `json:"instructions,omitempty"`
}

func (f TaskDelegated) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.Held, t.Parent = false, e.Agent
	t.Agent, t.Instructions = cmp.Or(f.Agent, t.Agent), f.Instructions
	r.updateReady(t)
}

// coordinates reports whether an agent is a coordinator, which is a planner that delegates. The agent may be nil.
func (r *Run) coordinates(a *Agent) bool {
	return a != nil && a.Role.plans() && r.Settings.Workflow.Delegates
}

// awaitTask subscribes an agent to the end of a task that it has delegated.
func (s *subscriptionRules) awaitTask(parent *Agent, t *Task, mode WaitMode) {
	existing := find(s.run.Subscriptions, func(sub *Subscription) bool {
		return sub.Agent == parent.ID && sub.Delegation && sub.Mode == mode
	})
	if existing != nil {
		s.emit(t.ID, parent.ID, SubscriptionExtended{ID: existing.ID})
		return
	}
	s.open(Subscription{
		Subscribe:  Subscribe{Types: []EventType{"task.ended"}, Tasks: []TaskID{t.ID}, Mode: mode},
		Agent:      parent.ID,
		Delegation: true,
	})
}

// awaitUnfinishedTasks subscribes a coordinator to the tasks that will run without being delegated again, such as one
// that a person has retried. It reports whether there were any.
func (s *subscriptionRules) awaitUnfinishedTasks(a *Agent) bool {
	unfinished := filter(s.run.Tasks, func(t *Task) bool { return !t.Stage.Ended() && !t.Held })
	for _, t := range unfinished {
		s.awaitTask(a, t, AfterAll)
	}
	return len(unfinished) > 0
}
