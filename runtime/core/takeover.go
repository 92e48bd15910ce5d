package core

import (
	"cmp"
	"fmt"
)

// TakeOver holds a task's executor so that a person can work in its workspace.
// The caller then has the workspace filled as [Run.Workspace] says.
type TakeOver struct {
	Task TaskID `json:"task"`
}

// TaskTakenOver records a [TakeOver].
type TaskTakenOver struct{}

func (TaskTakenOver) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.TakenOver, t.Work = true, nil
}

func (c TakeOver) decide(d *decision) error {
	t, err := d.task(c.Task)
	if err != nil || t.TakenOver {
		return err
	}
	a := t.Executor()
	switch {
	case !t.Stage.active() || d.landing(t) || t.Dir == "" || a == nil:
		return fmt.Errorf("task %s has no workspace in use", t.ID)
	case a.Host != "":
		return fmt.Errorf("the workspace of task %s is on the worker %s", t.ID, a.Host)
	}
	d.onTask(t, TaskTakenOver{})
	d.interrupt(t)
	d.stop(a, AgentStopped{Why: "a person took its workspace over", Park: true})
	d.withdraw(t.items)
	return nil
}

// HandBack ends a [TakeOver]: the executor goes on from the person's changes,
// or with Submit they are judged as an attempt.
type HandBack struct {
	Task   TaskID `json:"task"`
	Submit bool   `json:"submit,omitempty"`
	Text   string `json:"text,omitempty"`
}

// TaskHandedBack records a [HandBack].
type TaskHandedBack struct{}

func (TaskHandedBack) apply(r *Run, e Event) { r.Task(e.Task).TakenOver = false }

func (c HandBack) decide(d *decision) error {
	t, err := d.task(c.Task)
	if err != nil {
		return err
	}
	a := t.Executor()
	switch {
	case !t.TakenOver:
		return fmt.Errorf("task %s is not taken over", t.ID)
	case a.Turn != nil:
		return fmt.Errorf("the executor of task %s is still stopping: try again in a moment", t.ID)
	}
	d.onTask(t, TaskHandedBack{})
	d.note(t.ID, "Worked in the workspace", cmp.Or(c.Text, "Keep the changes made there."))
	d.onTask(t, TaskRetried{})
	d.onAgent(a, AgentResumed{a.Backend})
	if t.Stage != TaskRunning {
		d.rework(t)
	} else if !c.Submit {
		d.onAgent(a, AgentDue{Resumption})
	}
	if c.Submit {
		d.submit(t, AttemptSubmitted{Report: &Report{Summary: cmp.Or(c.Text, "Finished by a person."), Success: true}})
	}
	return nil
}
