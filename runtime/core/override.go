package core

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/text"
)

// Override is a person's acceptance of work that muster would not have merged.
type Override struct {
	By   Actor  `json:"by"`
	Task TaskID `json:"task,omitempty"`
	// What is the fault that was accepted, and Why is the reason that the person gave.
	What string `json:"what"`
	Why  string `json:"why,omitempty"`
}

// TaskOverridden records that a person accepted a task's work in spite of a halt.
type TaskOverridden Override

func (f TaskOverridden) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.flag(Overridden)
	t.resetLimits()
	r.Overrides = append(r.Overrides, Override(f))
	if rejection := t.Attempt().Rejection; rejection != nil {
		t.Accepted = slices.Concat(t.Accepted, rejection.Rules)
		t.Excused = union(t.Excused, commandsOf(rejection.Checks))
	}
	// The work is accepted as it is, so the executor has nothing more to read or do.
	a := t.Executor()
	a.MadeClosingCall, a.Due = true, ""
	a.Mail.Drain()
	a.Resume()
}

// override lets a task past the one thing that halted it.
//
// If that was a failing check or a review, and the files have not changed since, the work goes straight to the merge
// queue. Otherwise it is submitted again, so that everything else about it is still judged.
func (h *haltRules) override(t *Task, item *Item, ans Answer) {
	last, executor := t.Attempt(), t.Executor()
	what := item.Title
	if item.Cause == HaltRejected && last.Rejection.By == ByReview {
		what = "The reviewer rejected it: " + text.Line(last.Rejection.Summary, 200)
	}
	h.emitForTask(t, TaskOverridden{By: h.actor, Task: t.ID, What: what, Why: ans.Text})
	h.amend(t.ID, "Accepted in spite of a halt", strings.TrimSpace(item.Title+"\n"+ans.Text))
	h.inbox.withdraw(attemptItems(h.run, t).ofKind(HaltItem))
	h.mail.closeAll(executor)

	// If the halted agent is not the executor, it is a reviewer, so the attempt has passed its checks.
	judged := item.Agent != "" && item.Agent != executor.ID
	if item.Cause == HaltRejected {
		h.excuse(t, last)
		judged = last.Rejection.By == ByReview || last.Rejection.By == ByCheck
	}
	if judged && last.matchesWorkspace() {
		h.tasks.stopJudging(t)
		h.emitForTask(t, MergeQueued{})
		return
	}
	h.attempts.submit(t, AttemptSubmitted{Report: cmp.Or(executor.Report, last.Report), TimedOut: last.TimedOut})
}

// excuse makes sure that the fault that a person has accepted is not found again.
//
// A failing check of the repository's will fail on the branch too, so it is waived for the run, or other tasks would be
// blamed for it. A failing check of the task's own is excused for this task alone, by [TaskOverridden].
func (h *haltRules) excuse(t *Task, last *Attempt) {
	// A command that failed only because it edits files is not waived. Its edits are recorded as expected instead.
	waived := filter(last.Rejection.Checks, func(c CheckResult) bool {
		return !c.Edited && (c.Setup || slices.Contains(h.run.Checks, c.Command))
	})
	if edits := editsIn(last.Rejection.Checks); len(edits) > 0 {
		h.emitForRun(EditsExpected{Changes: edits})
	}
	if len(waived) > 0 {
		h.emitForRun(ChecksExcused{Commands: commandsOf(waived)})
	}
	if last.Rejection.By == ByScope {
		h.permissions.widenScope(t, OutOfScope(t.Scope, last.Work.Changes))
	}
}
