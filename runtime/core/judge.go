package core

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/text"
)

const maxCollisions = 3

// RejectedBy is what rejected an attempt.
type RejectedBy string

// The judges of an attempt.
const (
	ByScope    RejectedBy = "scope"
	ByRule     RejectedBy = "rule"
	ByCheck    RejectedBy = "check"
	ByReview   RejectedBy = "review"
	ByConflict RejectedBy = "conflict"
	ByMerge    RejectedBy = "merge" // a check on the merged tree
)

// collision reports whether the fault lies between the attempt and other work.
func (j RejectedBy) collision() bool { return j == ByConflict || j == ByMerge }

// Rejection is why an attempt, or the whole run, was sent back.
type Rejection struct {
	By       RejectedBy       `json:"by"`
	Summary  string           `json:"summary"`
	Findings []Finding        `json:"findings,omitempty"`
	Checks   []CheckResult    `json:"checks,omitempty"` // those that failed
	Rules    []policy.Finding `json:"rules,omitempty"`
	// Hints say why a check might pass in the executor's workspace all the same.
	Hints []string `json:"hints,omitempty"`
}

// Describe is the rejection as text, with all that is needed to mend the fault.
func (r Rejection) Describe() string {
	var b strings.Builder
	for _, f := range r.Findings {
		field(&b, "- ", f.String())
	}
	for _, f := range r.Rules {
		field(&b, "- ", f.String())
	}
	for _, c := range r.Checks {
		b.WriteString("\n" + c.Describe() + "\n")
	}
	field(&b, "\n", r.Hints...)
	details := strings.Trim(b.String(), "\n")
	if r.By != ByReview && strings.Contains(details, strings.TrimSuffix(r.Summary, ".")) {
		return details
	}
	return strings.TrimRight(r.Summary+"\n"+b.String(), "\n")
}

// inspect holds a submitted attempt against its scope and the guardian's rules, then has it checked.
func (d *decision) inspect(t *Task) {
	work, then := t.Attempt().Work, d.Settings.Workflow.Steps[t.Step].OnFail
	if outside := OutOfScope(t.Scope, work.Changes); len(outside) > 0 {
		d.reject(t, Rejection{By: ByScope, Summary: fmt.Sprintf(
			"Changed outside the task's scope: %s. The scope is %s. Undo those changes, or call request_scope if the task needs them.",
			listed(outside),
			listed(t.Scope),
		)}, then)
	} else if broken := d.brokenRules(t, work); len(broken) > 0 {
		d.reject(t, Rejection{By: ByRule, Summary: broken[0].String(), Rules: broken}, FailAsk)
	} else if len(work.Unresolved) > 0 {
		d.reject(t, Rejection{By: ByCheck, Summary: "Conflict markers remain in " + listed(work.Unresolved) + "."}, then)
	} else {
		d.checkAttempt(t)
	}
}

func (r *Run) brokenRules(t *Task, work *Snapshot) []policy.Finding {
	findings := slices.Clone(work.Findings)
	for _, c := range work.Changes {
		if policy.Protected(r.Settings.Protected, c.Path) {
			findings = append(
				findings,
				policy.Finding{Rule: policy.ProtectedPath, Path: c.Path, Detail: "changes a protected path"},
			)
		}
	}
	words := strings.Join(append([]string{t.Title, t.Objective, t.Constraints}, t.Criteria...), "\n")
	return filter(findings, func(f policy.Finding) bool {
		same := func(g policy.Finding) bool {
			return g.Rule == f.Rule && g.Path == f.Path && g.Detail == f.Detail && slices.Equal(g.Tests, f.Tests)
		}
		return !slices.ContainsFunc(t.Accepted, same) && (!t.Approved || !policy.Foreseen(f, words, t.Scope))
	})
}

// checkAttempt runs the checks, unless another executor is still to work on the task.
func (d *decision) checkAttempt(t *Task) {
	steps := d.Settings.Workflow.Steps
	unfinished := t.Step+1 < len(steps) && steps[t.Step+1].Role.Writes()
	if unfinished || !d.check(t, OnAttempt, t.Attempt().Work.Point, d.checksOf(t)) {
		d.nextStep(t)
	}
}

func (d *decision) attemptChecked(t *Task, results []CheckResult) {
	if failed := failures(results); len(failed) > 0 {
		work := t.Attempt().Work
		why := Rejection{By: ByCheck, Summary: failed[0].Headline() + ".", Checks: failed, Hints: slices.Clone(work.Notes)}
		if len(work.Ignored) > 0 {
			why.Hints = append(
				why.Hints,
				"Checks run in a clean checkout, without these files of the workspace's, which git ignores: "+listed(
					work.Ignored,
				)+".",
			)
		}
		d.reject(t, why, d.Settings.Workflow.Steps[t.Step].OnFail)
		return
	}
	d.nextStep(t)
}

// TaskStepped records that a task's attempt goes to the reviewers of a step.
type TaskStepped struct {
	Step int `json:"step"`
}

func (f TaskStepped) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.Step = f.Step
	r.setStage(t, TaskReviewing)
}

// nextStep takes an attempt that has passed its step to the one after.
func (d *decision) nextStep(t *Task) {
	steps, next := d.Settings.Workflow.Steps, t.Step+1
	switch {
	case next == len(steps):
		d.enqueue(t)
	case steps[next].Role.Writes():
		d.attempt(t, next)
	default:
		d.onTask(t, TaskStepped{next})
		d.convene(steps[next], t)
	}
}

// TaskRejected records that the latest attempt was sent back.
type TaskRejected Rejection

func (f TaskRejected) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.Attempt().Rejection = (*Rejection)(&f)
	if f.By.collision() {
		t.MergeFailures++
	} else {
		t.Rejections++
	}
}

// reject sends an attempt back, or halts the task if that has been done often enough.
func (d *decision) reject(t *Task, why Rejection, then OnFail) {
	d.onTask(t, TaskRejected(why))
	line := text.Line(why.Summary, 120)
	switch {
	case then == FailRun:
		d.endTask(t, TaskFailed, line)
		d.end(Failed, fmt.Sprintf("Task %s was rejected. %s", t.ID, why.Describe()))
	case then == FailAsk:
		d.haltTask(t, line)
	case t.Rejections >= d.Settings.Limits.MaxRejections:
		d.haltTask(t, fmt.Sprintf("Rejected %s: %s", plural(t.Rejections, "time"), line))
	case t.MergeFailures >= maxCollisions:
		d.haltTask(t, fmt.Sprintf("Could not be merged %s: %s", plural(t.MergeFailures, "time"), line))
	case then == FailReplan && !d.replanned(t):
		d.replan(t, why.Describe())
	default:
		d.rework(t)
	}
}

// replanned reports whether rejections have sent work back to the planner as often as they may.
func (r *Run) replanned(t *Task) bool {
	failed := filter(r.Tasks, func(other *Task) bool { return other.Stage == TaskFailed })
	return len(failed)+len(t.Attempts) > r.Settings.Limits.MaxRejections
}

// rework starts the next attempt: at the step that a judged one falls back to, or else at the same.
func (d *decision) rework(t *Task) {
	step := t.Step
	if t.Stage != TaskRunning {
		step = d.Settings.Workflow.Steps[step].Back
	}
	d.attempt(t, step)
}

// replan gives a task up and asks the planner for another way.
func (d *decision) replan(t *Task, why string) {
	d.endTask(t, TaskFailed, "it went back to the planner")
	d.plan(
		Round{
			Cause: ForReplan,
			Text:  fmt.Sprintf("Task %s (%s) was given up, and none of its work is merged.\n%s", t.ID, t.Title, why),
		},
	)
}
