package core

import (
	"cmp"
	"fmt"
)

// TakeOver halts a task's executor so that a person can work in its workspace. The caller must then have the workspace
// filled as [Run.Workspace] describes.
type TakeOver struct {
	Task TaskID `json:"task"`
}

func (c TakeOver) decide(d *rules) error {
	t, err := d.requireTask(c.Task)
	if err != nil {
		return err
	}
	if t.TakenOver {
		return nil
	}
	if err := CanTakeOver(d.run, t); err != nil {
		return err
	}
	d.emitForTask(t, TaskTakenOver{})
	d.tasks.stopJudging(t)
	d.agents.stop(t.Executor(), AgentStopped{Why: "a person took its workspace over", Halt: true})
	d.inbox.withdraw(attemptItems(d.run, t))
	return nil
}

// TaskTakenOver records a [TakeOver].
type TaskTakenOver struct{}

func (TaskTakenOver) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.TakenOver = true
	t.Workspace().Snapshot = nil // The person may change the files from now on.
}

// HandBack ends a [TakeOver]. The executor continues from the person's changes.
type HandBack struct {
	Task TaskID `json:"task"`
	// Submit says that the person has finished the task, so the files are judged as they are.
	Submit bool   `json:"submit,omitempty"`
	Text   string `json:"text,omitempty"`
}

func (c HandBack) decide(d *rules) error {
	t, err := d.requireTask(c.Task)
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
	d.emitForTask(t, TaskHandedBack{})
	d.amend(t.ID, "Worked in the workspace", cmp.Or(c.Text, "Keep the changes made there."))
	d.emitForTask(t, TaskRetried{})
	d.emitForAgent(a, AgentResumed{Backend: a.Backend})
	if a == ChatAgent(d.run) {
		if c.Submit {
			d.chat.close(a, ChatClosed{Phase: Reporting}, c.Text)
			d.agents.requestPrompt(a, Assignment)
		} else {
			said := cmp.Or(c.Text, "I have changed files in the workspace myself. Keep those changes.")
			d.chat.say(a, said, nil)
		}
		return nil
	}
	if t.Attempt().Stage != TaskRunning {
		// The last attempt had been submitted, so the person's changes go into a new one.
		d.attempts.rework(t)
	} else if !c.Submit {
		d.agents.requestPrompt(a, Resumption)
	}
	if c.Submit {
		report := &Report{Summary: cmp.Or(c.Text, "Finished by a person."), Success: true}
		d.attempts.submit(t, AttemptSubmitted{Report: report})
	}
	return nil
}

// TaskHandedBack records a [HandBack].
type TaskHandedBack struct{}

func (TaskHandedBack) apply(r *Run, e Event) { r.Task(e.Task).TakenOver = false }
