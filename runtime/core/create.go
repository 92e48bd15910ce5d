package core

import (
	"errors"
	"fmt"
)

// This file has the commands that create, change and cancel a single task outside a plan.

// CreateTask adds a task outside a plan. If an agent creates it, nobody has approved its checks, so they go through the
// permission rules.
type CreateTask TaskSpec

func (c CreateTask) decide(d *rules) error {
	spec := TaskSpec(c)
	if old := d.run.Task(spec.ID); old != nil && !old.Stage.abandoned() {
		return Invalidf("task %q exists: choose another id, or use update_task", spec.ID)
	}
	if err := d.planning.checkUnplannedTask(spec); err != nil {
		return err
	}
	unvetted, err := d.permissions.vetChecks(spec.Verification)
	if err != nil {
		return err
	}
	waitsForDelegation := d.run.coordinates(d.caller)
	d.emitForTaskID(spec.ID, TaskCreated{Spec: spec, Held: waitsForDelegation, Unvetted: unvetted})
	d.permissions.askAboutChecks(d.run.Task(spec.ID))
	return nil
}

// TaskCreated records a [CreateTask]. Held and Unvetted become the fields of [Task] with those names.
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
		r.linkAll()
	} else {
		r.linkNew(t)
	}
}

// checkUnplannedTask says why a task cannot be added or changed outside a plan, if it cannot.
func (p *planningRules) checkUnplannedTask(spec TaskSpec) error {
	if err := p.requireLive(); err != nil {
		return err
	}
	switch {
	case p.run.Round != nil && !p.run.Settings.Workflow.Delegates:
		return errors.New("no plan is approved yet: put the task in submit_plan")
	case ChatAgent(p.run) != nil:
		return errors.New("a conversation has only one task; `muster submit --to-planner` turns it into several")
	case p.run.Final != nil:
		return errFinalReview
	}
	return firstError(p.run.validator().tasks([]TaskSpec{spec}), p.checkExecutors(spec))
}

// UpdateTask changes a task that has not started. A field that is nil is left as it is.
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

// updated returns a task's specification with the changes made.
func (c UpdateTask) updated(spec TaskSpec) TaskSpec {
	spec.Title = valueOr(c.Title, spec.Title)
	spec.Objective = valueOr(c.Objective, spec.Objective)
	spec.Constraints = valueOr(c.Constraints, spec.Constraints)
	spec.Scope = valueOr(c.Scope, spec.Scope)
	spec.Criteria = valueOr(c.Criteria, spec.Criteria)
	spec.Verification = valueOr(c.Verification, spec.Verification)
	spec.DependsOn = valueOr(c.DependsOn, spec.DependsOn)
	spec.Agent = valueOr(c.Agent, spec.Agent)
	spec.Group = valueOr(c.Group, spec.Group)
	return spec
}

func (c UpdateTask) decide(d *rules) error {
	t, err := d.requireTask(c.ID)
	if err != nil {
		return err
	}
	if t.Stage != TaskPending {
		return fmt.Errorf("task %s is %s: send its executor a message, or cancel it and create another", t.ID, t.Stage)
	}
	spec := c.updated(t.TaskSpec)
	if err := d.planning.checkUnplannedTask(spec); err != nil {
		return err
	}
	alreadyAllowed := except(t.Verification, t.Unvetted)
	unvetted, err := d.permissions.vetChecks(except(spec.Verification, alreadyAllowed))
	if err != nil {
		return err
	}
	fromAgent := d.caller != nil
	d.emitForTask(t, TaskUpdated{Spec: spec, Unapproved: fromAgent, Unvetted: unvetted})
	d.permissions.askAboutChecks(t)
	return nil
}

// CancelTask abandons a task and every task that depends on it.
type CancelTask struct {
	ID TaskID `json:"id"`
}

func (c CancelTask) decide(d *rules) error {
	t, err := d.requireTask(c.ID)
	switch {
	case err != nil:
		return err
	case t.Stage.abandoned():
		return nil
	case t.Stage == TaskDone || d.run.Jobs.advancingOver(t):
		return fmt.Errorf("task %s is merged: create a task that undoes it", t.ID)
	case t.TakenOver && d.caller != nil:
		return fmt.Errorf("a person is working on task %s: leave it to them", t.ID)
	}
	d.tasks.abandon(t, TaskCancelled, fmt.Sprintf("%s cancelled it", d.actor))
	return nil
}
