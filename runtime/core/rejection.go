package core

import (
	"fmt"
	"strings"

	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/text"
)

// This file decides what follows when an attempt is rejected: another attempt, a new plan or a halt.

// maxMergeFailures is how often a task's approved work may fail to merge before the task is halted.
const maxMergeFailures = 3

// RejectedBy is what rejected an attempt.
type RejectedBy string

// The things that can reject an attempt.
const (
	ByScope    RejectedBy = "scope"    // It changed a file outside the task's scope.
	ByRule     RejectedBy = "rule"     // It broke one of the rules in package policy.
	ByCheck    RejectedBy = "check"    // A check or a reviewer's command failed on it, or it has conflict markers.
	ByReview   RejectedBy = "review"   // A reviewer rejected it.
	ByConflict RejectedBy = "conflict" // It conflicts with the run's branch.
	ByMerge    RejectedBy = "merge"    // A check failed after it was merged with the run's branch.
)

// isMergeFailure reports whether the attempt failed only in combination with other work.
func (by RejectedBy) isMergeFailure() bool { return by == ByConflict || by == ByMerge }

// Rejection is why an attempt, or the whole run, was sent back.
type Rejection struct {
	By      RejectedBy `json:"by"`
	Summary string     `json:"summary"`
	// Findings are the faults that reviewers found.
	Findings []Finding `json:"findings,omitempty"`
	// Checks are the checks that failed.
	Checks []CheckResult `json:"checks,omitempty"`
	// Rules are the violations of the rules in package policy.
	Rules []policy.Finding `json:"rules,omitempty"`
	// Hints are further texts for whoever must fix the fault, such as why a check that failed might still pass in the
	// executor's workspace.
	Hints []string `json:"hints,omitempty"`
}

// Describe returns the rejection as text, with everything that is needed to fix the fault.
func (r Rejection) Describe() string {
	var b strings.Builder
	for _, f := range r.Findings {
		writeField(&b, "- ", f.String())
	}
	for _, f := range r.Rules {
		writeField(&b, "- ", f.String())
	}
	for _, c := range r.Checks {
		b.WriteString("\n" + c.Describe() + "\n")
	}
	writeField(&b, "\n", r.Hints...)
	details := strings.Trim(b.String(), "\n")
	// The summary is left out if the details repeat it, as they do for a failed check.
	if r.By != ByReview && strings.Contains(details, strings.TrimSuffix(r.Summary, ".")) {
		return details
	}
	return strings.TrimRight(r.Summary+"\n"+b.String(), "\n")
}

// TaskRejected records that a task's latest attempt was sent back.
type TaskRejected Rejection

func (f TaskRejected) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.Attempt().Rejection = (*Rejection)(&f)
	if f.By.isMergeFailure() {
		t.MergeFailures++
	} else {
		t.Rejections++
	}
}

// reject records why an attempt is rejected, and does what onFail says. If the task has been rejected too often, it is
// halted instead of being reworked or planned again. FailReplan leads to rework if mayReplan is false.
func (r *attemptRules) reject(t *Task, why Rejection, onFail OnFail) {
	r.emitForTask(t, TaskRejected(why))
	line := text.Line(why.Summary, maxCauseInTitle)
	switch {
	case onFail == FailRun:
		r.tasks.end(t, TaskFailed, line)
		r.lifecycle.end(Failed, fmt.Sprintf("Task %s was rejected. %s", t.ID, why.Describe()))
	case onFail == FailAsk:
		r.halt(t, line)
	case t.Rejections >= r.run.Settings.Limits.MaxRejections && why.By == ByReview:
		r.halt(t, fmt.Sprintf("Rejected %s: the reviewer and the executor disagree", text.Count(t.Rejections, "time")))
	case t.Rejections >= r.run.Settings.Limits.MaxRejections:
		r.halt(t, fmt.Sprintf("Rejected %s: %s", text.Count(t.Rejections, "time"), line))
	case t.MergeFailures >= maxMergeFailures:
		r.halt(t, fmt.Sprintf("Could not be merged %s: %s", text.Count(t.MergeFailures, "time"), line))
	case onFail == FailReplan && r.mayReplan(t):
		r.planning.replan(t, why.Describe())
	default:
		r.rework(t)
	}
}

// mayReplan reports whether another rejection may send work back to the planner. The attempts at this task count
// against limits.max_rejections. So does each task that has already gone back, so that planning cannot repeat for ever.
func (r *attemptRules) mayReplan(t *Task) bool {
	wentBack := filter(r.run.Tasks, func(other *Task) bool { return other.Stage == TaskFailed })
	return len(wentBack)+len(t.Attempts) <= r.run.Settings.Limits.MaxRejections
}

// rework starts the next attempt. After an attempt that was submitted, the workflow says at which step.
func (r *attemptRules) rework(t *Task) {
	last := t.Attempt()
	step := last.Step
	wasSubmitted := last.Stage != TaskRunning
	if wasSubmitted {
		step = r.run.Settings.Workflow.Steps[step].ReworkStep
	}
	r.start(t, step)
}

// halt stops a task whose latest attempt was rejected, and asks a person what to do.
func (r *attemptRules) halt(t *Task, title string) {
	var detail []string
	// The item shows the attempts that count towards the halt, and at least the latest one.
	recent := max(t.Rejections+t.MergeFailures, 1)
	first := max(0, len(t.Attempts)-recent)
	for i := first; i < len(t.Attempts); i++ {
		if why := t.Attempts[i].Rejection; why != nil {
			detail = append(detail, fmt.Sprintf("Attempt %d: %s", i+1, why.Describe()))
		}
	}
	if t.Attempt().Rejection.By == ByReview {
		detail = []string{describeDispute(r.run, t, t.Attempts[first:])}
	}
	options := taskHaltOptions
	if t.Attempt().Rejection.By == ByConflict {
		options = []Option{Retry, Replan, Skip, Abort} // Neither Accept nor Edit can get a task past a conflict.
	}
	if a := t.Executor(); a != nil {
		r.agents.stop(a, AgentStopped{Why: "its task is halted", Halt: true})
		r.inbox.withdraw(a.items)
	}
	r.emitForTask(t, TaskHalted{Why: title})
	r.inbox.open(Item{
		Kind:    HaltItem,
		Cause:   HaltRejected,
		Task:    t.ID,
		Title:   title,
		Detail:  strings.Join(detail, "\n\n"),
		Options: options,
	})
}
