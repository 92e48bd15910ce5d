package core

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/muster/muster/runtime/policy"
)

// CreateTask adds a task outside a plan. Nobody has approved its checks, so
// they go through the permission rules.
type CreateTask TaskSpec

// TaskCreated records a [CreateTask].
type TaskCreated struct {
	Spec     TaskSpec `json:"task"`
	Held     bool     `json:"held,omitempty"`
	Unvetted []string `json:"unvetted,omitempty"`
}

func (f TaskCreated) apply(r *Run, _ Event) {
	replaces := r.Task(f.Spec.ID) != nil
	t := r.putTask(f.Spec)
	t.Held, t.Approved, t.Unvetted = f.Held, false, f.Unvetted
	if replaces {
		r.relink()
	} else {
		r.link(t)
	}
}

func (c CreateTask) decide(d *decision) error {
	spec := TaskSpec(c)
	if old := d.Task(spec.ID); old != nil && !old.Stage.abandoned() {
		return Invalidf("task %q exists: choose another id, or use update_task", spec.ID)
	}
	unvetted, err := d.admit(spec, nil)
	if err != nil {
		return err
	}
	d.emit(spec.ID, "", TaskCreated{spec, d.coordinates(d.caller), unvetted})
	d.vet(d.Task(spec.ID))
	return nil
}

// admit checks a task that comes outside a plan, and returns those of its
// checks that a person must allow. The known ones were allowed before.
func (d *decision) admit(spec TaskSpec, known []string) (unvetted []string, err error) {
	switch err := d.open(); {
	case err != nil:
		return nil, err
	case d.Round != nil && !d.Settings.Workflow.Delegates:
		return nil, errors.New("no plan is approved yet: put the task in submit_plan")
	case d.Final != nil:
		return nil, errors.New("the run is in its final review; use `muster revise` once it has ended")
	}
	if err := cmp.Or(d.checkTasks([]TaskSpec{spec}), d.checkPools(spec)); err != nil || d.caller == nil {
		return nil, err
	}
	// Each is run by itself, so each is judged by itself: joined, one's quote could hide the next.
	for _, command := range except(union(spec.Verification), known) {
		switch ruling := d.rule(nil, checkRequest(command)); ruling.Verdict {
		case policy.Deny:
			// Recorded of the run and not of the caller, whose next prompt would say again what this error does.
			d.actor = Muster
			d.onRun(PermissionDecided{command, policy.Deny, ruling.Reason})
			return nil, Invalidf("verification_commands are not allowed: %s", ruling.Reason)
		case policy.Ask:
			unvetted = append(unvetted, command)
		}
	}
	return unvetted, nil
}

// checkRequest is a check as a request. It runs at the root of a workspace that does not exist yet, so any root will do.
func checkRequest(command string) policy.Request {
	return policy.Request{Action: policy.Execute, Command: command, Root: "/workspace"}
}

// vet asks the person about a pending task's unvetted checks, in place of what was asked before.
func (d *decision) vet(t *Task) {
	d.withdraw(t.items)
	for _, command := range t.Unvetted {
		item := permissionItem(
			d.rules(nil),
			checkRequest(command),
			fmt.Sprintf("The planner wants this as a check of task %s: %s", t.ID, t.Title),
		)
		item.Task = t.ID
		d.raise(item)
	}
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
	spec := TaskSpec{
		t.ID,
		amended(t.Title, c.Title),
		amended(t.Objective, c.Objective),
		amended(t.Constraints, c.Constraints),
		amended(t.Scope, c.Scope),
		amended(t.Criteria, c.Criteria),
		amended(t.Verification, c.Verification),
		amended(t.DependsOn, c.DependsOn),
		amended(t.Agent, c.Agent),
		amended(t.Group, c.Group),
	}
	unvetted, err := d.admit(spec, except(t.Verification, t.Unvetted))
	if err != nil {
		return err
	}
	d.onTask(t, TaskUpdated{spec, d.caller != nil, unvetted})
	d.vet(t)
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
	if t.TakenOver && d.caller != nil {
		return fmt.Errorf("a person is working on task %s: leave it to them", t.ID)
	}
	d.skip(t, TaskCancelled, fmt.Sprintf("%s cancelled it", d.actor))
	return nil
}
