package core

import (
	"cmp"
	"slices"
	"strings"
)

// Override is a person's acceptance of what muster would not have merged.
type Override struct {
	By   Actor  `json:"by"`
	Task TaskID `json:"task,omitempty"`
	What string `json:"what"`
	Why  string `json:"why,omitempty"`
}

// TaskOverridden records that a person accepted a task's work in spite of a halt.
type TaskOverridden Override

func (f TaskOverridden) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.flag(Overridden)
	t.forgive()
	r.Overrides = append(r.Overrides, Override(f))
	if why := t.Attempt().Rejection; why != nil {
		t.Accepted, t.Excused = slices.Concat(t.Accepted, why.Rules), union(t.Excused, commandsOf(why.Checks))
	}
	a := t.Executor()
	a.Parked, a.Closed, a.Due, a.Mail = false, true, "", nil
}

// override lets a task past the one thing that halted it. What lies beyond that
// is still checked; work that a person took over a failing check or a reviewer
// goes straight to the merge queue, unless it has changed since.
func (d *decision) override(t *Task, item *Item, ans Answer) {
	last, executor := t.Attempt(), t.Executor()
	d.onTask(t, TaskOverridden{By: d.actor, Task: t.ID, What: item.Title, Why: ans.Text})
	d.note(t.ID, "Accepted in spite of a halt", strings.TrimSpace(item.Title+"\n"+ans.Text))
	d.withdraw(filter(t.items, isKind(HaltItem)))
	d.closeMessages(executor, true)

	judged := item.Agent != "" && item.Agent != executor.ID // the halt is a reviewer's
	if item.Cause == HaltRejected {
		d.excuse(t, last)
		judged = last.Rejection.By == ByReview || last.Rejection.By == ByCheck
	}
	if judged && t.unchanged() {
		d.interrupt(t)
		d.enqueue(t)
		return
	}
	d.submit(t, AttemptSubmitted{cmp.Or(executor.Report, last.Report), last.TimedOut})
}

// excuse sees to it that an accepted fault is not found again. A failing check
// of the repository's will fail on the branch too, where other tasks must not
// be blamed for it; one of the task's own still binds the others that name it.
func (d *decision) excuse(t *Task, last *Attempt) {
	shared := filter(
		last.Rejection.Checks,
		func(c CheckResult) bool { return c.Setup || slices.Contains(d.Checks, c.Command) },
	)
	if len(shared) > 0 {
		d.onRun(ChecksExcused{Commands: commandsOf(shared)})
	}
	if last.Rejection.By == ByScope {
		d.widen(t, OutOfScope(t.Scope, last.Work.Changes))
	}
}
