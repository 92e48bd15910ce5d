package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/policy"
)

// CreateTask adds a task outside a plan. Nobody has approved its checks, so
// they go through the permission rules.
type CreateTask TaskSpec

// TaskCreated records a [CreateTask].
type TaskCreated struct {
	Spec TaskSpec `json:"task"`
	Held bool     `json:"held,omitempty"`
}

func (f TaskCreated) apply(r *Run, _ Event) {
	t := r.putTask(f.Spec)
	t.Held, t.Approved = f.Held, false
	r.relink()
}

func (c CreateTask) decide(d *decision) error {
	spec := TaskSpec(c)
	if old := d.Task(spec.ID); old != nil && !old.Stage.abandoned() {
		return Invalidf("task %q exists: choose another id, or use update_task", spec.ID)
	}
	vet, err := d.admit(spec, nil)
	if err != nil {
		return err
	}
	d.emit(spec.ID, "", TaskCreated{spec, d.caller != nil && d.Settings.Workflow.Delegates})
	vet()
	return nil
}

// admit checks a task that comes outside a plan. The function that it returns,
// called once the task exists, asks the person about new commands if it must.
func (d *decision) admit(spec TaskSpec, known []string) (func(), error) {
	switch {
	case d.Round != nil && !d.Settings.Workflow.Delegates:
		return nil, errors.New("no plan is approved yet: put the task in submit_plan")
	case d.Final != nil:
		return nil, errors.New("the run is in its final review; use `muster revise` once it has ended")
	}
	if err := cmp.Or(d.open(), d.checkTasks([]TaskSpec{spec})); err != nil {
		return nil, err
	}
	commands := filter(spec.Verification, func(c string) bool { return !slices.Contains(known, c) })
	if d.caller == nil || len(commands) == 0 {
		return func() {}, nil
	}
	// Checks run at the root of a workspace that does not exist yet, so any root will do.
	request := policy.Request{Action: policy.Execute, Command: strings.Join(commands, "\n"), Root: "/workspace"}
	rules := d.rules(nil)
	ruling := policy.Decide(rules, request)
	if ruling.Verdict == policy.Deny {
		return nil, Invalidf("verification_commands are not allowed: %s", ruling.Reason)
	}
	return func() {
		if ruling.Verdict == policy.Ask {
			item := permissionItem(rules, request, fmt.Sprintf("The planner wants this as the check of task %s: %s", spec.ID, spec.Title))
			item.Task = spec.ID
			d.raise(item)
		}
	}, nil
}

// UpdateTask changes a task that has not started. What is nil stays.
type UpdateTask struct {
	ID           TaskID    `json:"id"`
	Title        *string   `json:"title,omitempty"`
	Objective    *string   `json:"objective,omitempty"`
	Constraints  *string   `json:"constraints,omitempty"`
	Scope        *[]string `json:"scope,omitempty"`
	Criteria     *[]string `json:"acceptance_criteria,omitempty"`
	Verification *[]string `json:"verification_commands,omitempty"`
	DependsOn    *[]TaskID `json:"depends_on,omitempty"`
	Agent        *string   `json:"agent,omitempty"`
	Group        *string   `json:"parallel_group,omitempty"`
}

func (c UpdateTask) decide(d *decision) error {
	t, err := d.task(c.ID)
	if err != nil {
		return err
	}
	if t.Stage != TaskPending {
		return fmt.Errorf("task %s is %s: send its executor a message, or cancel it and create another", t.ID, t.Stage)
	}
	spec := TaskSpec{t.ID, amended(t.Title, c.Title), amended(t.Objective, c.Objective), amended(t.Constraints, c.Constraints),
		amended(t.Scope, c.Scope), amended(t.Criteria, c.Criteria), amended(t.Verification, c.Verification),
		amended(t.DependsOn, c.DependsOn), amended(t.Agent, c.Agent), amended(t.Group, c.Group)}
	known := t.Verification
	if len(t.items) > 0 {
		known = nil
	}
	vet, err := d.admit(spec, known)
	if err != nil {
		return err
	}
	d.onTask(t, TaskUpdated{Spec: spec, Unapproved: d.caller != nil})
	d.withdraw(t.items)
	vet()
	return nil
}

// CancelTask abandons a task and all that depend on it.
type CancelTask struct {
	ID TaskID `json:"id"`
}

func (c CancelTask) decide(d *decision) error {
	t, err := d.task(c.ID)
	if err != nil || t.Stage.abandoned() {
		return err
	}
	if t.Stage == TaskDone || d.landing(t) {
		return fmt.Errorf("task %s is merged: create a task that undoes it", t.ID)
	}
	d.skip(t, TaskCancelled, fmt.Sprintf("%s cancelled it", d.actor))
	return nil
}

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
}

func (c Delegate) decide(d *decision) error {
	t, err := d.task(c.Task)
	if err != nil {
		return err
	}
	spec := t.TaskSpec
	spec.Agent = cmp.Or(c.Agent, spec.Agent)
	if err := cmp.Or(c.Mode.check(), d.checkSpec(spec)); err != nil {
		return err
	}
	if t.Stage != TaskPending || t.Parent != "" && !t.Held {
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
	s := find(d.Subscriptions, func(s *Subscription) bool { return s.Agent == parent.ID && s.Delegation && s.Mode == mode })
	if s != nil {
		d.emit(t.ID, parent.ID, SubscriptionExtended{s.ID})
		return
	}
	d.subscribe(Subscription{Agent: parent.ID, Delegation: true,
		Subscribe: Subscribe{Types: []EventType{"task.ended"}, Tasks: []TaskID{t.ID}, Mode: mode}})
}
