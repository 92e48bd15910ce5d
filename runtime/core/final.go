package core

import (
	"cmp"
	"slices"

	"github.com/muster/muster/runtime/text"
)

// Final is the judging of the whole run, once every task has ended.
type Final struct {
	Step    int           `json:"step"` // in Workflow.Guards
	Checks  []CheckResult `json:"checks,omitempty"`
	Reviews []StepReview  `json:"reviews,omitempty"`
	Fault   *Rejection    `json:"fault,omitempty"`
}

// FinalStarted records that the branch is to be judged as a whole.
type FinalStarted struct{}

func (FinalStarted) apply(r *Run, _ Event) { r.Final = &Final{} }

// FinalStepped records that the branch goes to the guardians of a step.
type FinalStepped struct {
	Step int `json:"step"`
}

func (f FinalStepped) apply(r *Run, _ Event) { r.Final.Step = f.Step }

// FinalFailed records a fault in the branch as a whole.
type FinalFailed Rejection

func (f FinalFailed) apply(r *Run, _ Event) {
	r.Final.Fault = (*Rejection)(&f)
	r.FinalFailures++
}

// FinalOverridden records that a person accepted the branch as it is.
type FinalOverridden Override

func (f FinalOverridden) apply(r *Run, _ Event) { r.Overrides = append(r.Overrides, Override(f)) }

func (d *decision) beginFinal() {
	if d.unfinished > 0 || d.Round != nil || d.Final != nil || d.planner() != nil || !d.BaselineSettled {
		return
	}
	d.onRun(FinalStarted{})
	if !slices.ContainsFunc(d.Tasks, func(t *Task) bool { return t.Stage == TaskDone }) {
		d.end(Done, d.lastReport("No task was merged."))
	} else if !d.check(nil, OnFinal, d.Tip, d.FinalChecks()) {
		d.nextGuard(0)
	}
}

func (d *decision) finalChecked(results []CheckResult) {
	flaky := commandsOf(filter(results, func(c CheckResult) bool { return c.Flaky }))
	for _, t := range d.Tasks {
		if t.Stage == TaskDone && len(except(t.Verification, flaky)) < len(t.Verification) {
			d.onTask(t, TaskFlagged{Flaky})
		}
	}
	failed := failures(results)
	if len(failed) == 0 {
		d.nextGuard(0)
		return
	}
	why := Rejection{By: ByCheck, Summary: failed[0].Headline() + " on the final tree.", Checks: failed}
	if d.overlooked(failed) {
		d.plan(Round{Cause: ForBaseline, Text: why.Describe()})
		return
	}
	d.failFinal(why, FailRework)
}

func (r *Run) guards() []Step {
	if w := r.Settings.Workflow; !w.TrustsLoneTask || len(r.Tasks) > 1 {
		return w.Guards
	}
	return nil
}

func (d *decision) nextGuard(step int) {
	if guards := d.guards(); step < len(guards) {
		d.onRun(FinalStepped{step})
		d.convene(guards[step], nil)
		return
	}
	if reviews := d.Final.Reviews; len(reviews) > 0 {
		d.end(Done, reviews[len(reviews)-1].Summary)
		return
	}
	d.end(Done, d.lastReport("Every task is merged."))
}

// lastReport is the summary of a coordinator, or else of the task that was merged last.
func (r *Run) lastReport(otherwise string) string {
	var last *Agent
	for _, a := range r.Agents {
		t := r.Task(a.Task)
		counts := a.Role == Planner || (a.Role.Writes() && t.Stage == TaskDone)
		if counts && a.Report != nil && (last == nil || !a.Ended.Before(last.Ended)) {
			last = a
		}
	}
	if last == nil {
		return otherwise
	}
	return cmp.Or(last.Report.Summary, otherwise)
}

// failFinal sends a fault to the planner, once.
func (d *decision) failFinal(why Rejection, then OnFail) {
	d.onRun(FinalFailed(why))
	switch {
	case then == FailRun:
		d.end(Failed, why.Describe())
	case then == FailAsk || d.FinalFailures > 1:
		d.raise(Item{Kind: HaltItem, Cause: HaltFinal, Title: "The result was not accepted: " + text.Line(why.Summary, 120),
			Detail: why.Describe(), Options: []Option{Retry, Accept, Replan, Abort}})
	default:
		d.plan(Round{Cause: ForFinal, Text: why.Describe()})
	}
}

// overrideFinal ends the run as it is, on a person's word.
func (d *decision) overrideFinal(item *Item, ans Answer) {
	d.onRun(FinalOverridden{By: d.actor, What: item.Title, Why: ans.Text})
	if fault := d.Final.Fault; fault != nil && len(fault.Checks) > 0 {
		d.onRun(ChecksExcused{Commands: commandsOf(fault.Checks)})
	}
	d.end(Done, d.lastReport("Accepted by a person."))
}
