package core

import (
	"cmp"
	"fmt"
)

// Delegate lets a task start, and has its end wake the caller. The jsonschema tags are read by models.
type Delegate struct {
	Task         TaskID   `json:"task_id"`
	Agent        string   `json:"agent,omitempty" jsonschema:"The executor; leave out for the task's own."`
	Instructions string   `json:"instructions,omitempty" jsonschema:"Anything to add to the task."`
	Mode         WaitMode `json:"wait_mode,omitempty" jsonschema:"immediate (the default) wakes you as each task ends; after_all wakes you once, when all so delegated have."`
}

// TaskDelegated records a [Delegate]. The event's agent is the parent.
type TaskDelegated struct {
	Agent        string `json:"agent,omitempty"`
	Instructions string `json:"instructions,omitempty"`
}

func (f TaskDelegated) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.Held, t.Parent, t.Agent, t.Instructions = false, e.Agent, cmp.Or(f.Agent, t.Agent), f.Instructions
	r.ready = place(r.ready, t, t.isReady(), byUrgency)
}

func (c Delegate) decide(d *decision) error {
	t, err := d.task(c.Task)
	if err != nil {
		return err
	}
	spec := t.TaskSpec
	spec.Agent = cmp.Or(c.Agent, spec.Agent)
	if err := cmp.Or(c.Mode.check(), d.checkSpec(spec), d.checkPools(spec)); err != nil {
		return err
	}
	if t.Stage != TaskPending || (t.Parent != "" && !t.Held) {
		return fmt.Errorf("task %s is already delegated, and is %s", t.ID, t.Stage)
	}
	parent := cmp.Or(d.caller, d.planner())
	if parent == nil {
		d.onTask(t, TaskDelegated{c.Agent, c.Instructions})
		return nil
	}
	d.emit(t.ID, parent.ID, TaskDelegated{c.Agent, c.Instructions})
	d.delegate(parent, t, cmp.Or(c.Mode, Immediate))
	return nil
}

// delegate subscribes a parent to a task's end. The task can only start later
// in the same decision, so no wake-up is lost.
func (d *decision) delegate(parent *Agent, t *Task, mode WaitMode) {
	s := find(
		d.Subscriptions,
		func(s *Subscription) bool { return s.Agent == parent.ID && s.Delegation && s.Mode == mode },
	)
	if s != nil {
		d.emit(t.ID, parent.ID, SubscriptionExtended{s.ID})
		return
	}
	d.subscribe(Subscription{Agent: parent.ID, Delegation: true,
		Subscribe: Subscribe{Types: []EventType{"task.ended"}, Tasks: []TaskID{t.ID}, Mode: mode}})
}

// coordinates reports whether an agent, which may be nil, is a planner that delegates.
func (r *Run) coordinates(a *Agent) bool {
	return a != nil && a.Role == Planner && r.Settings.Workflow.Delegates
}

// follow has a coordinator woken by the tasks that go on without its asking,
// as one does that a person retried. It reports whether there were any.
func (d *decision) follow(a *Agent) bool {
	going := filter(d.Tasks, func(t *Task) bool { return !t.Stage.Ended() && !t.Held })
	for _, t := range going {
		d.delegate(a, t, AfterAll)
	}
	return len(going) > 0
}
