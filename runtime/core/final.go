package core

import (
	"cmp"
	"errors"
	"slices"

	"github.com/muster/muster/runtime/text"
)

var errFinalReview = errors.New("the run is in its final review; use `muster revise` once it has ended")

// Final is the review of the whole run, which starts when every task has ended.
type Final struct {
	// Step is the index in Workflow.Guards of the step that the review has reached.
	Step    int           `json:"step"`
	Checks  []CheckResult `json:"checks,omitempty"`
	Reviews []StepReview  `json:"reviews,omitempty"`
	// Fault is why the branch was not accepted, if it was not.
	Fault *Rejection `json:"fault,omitempty"`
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

// guards returns the steps in which guardians judge the whole run. There are none if the workflow skips them for a
// single task, and the run has only one.
func (r *Run) guards() []Step {
	if !r.Settings.Workflow.SkipsGuardsForOneTask {
		return r.Settings.Workflow.Guards
	}
	// A task and its revisions count as one. A conversation that was handed over does not count.
	// The loop stops at the second task, because this is called after every command and a run may have thousands.
	tasks := 0
	for _, t := range r.Tasks {
		tasks += oneIf(t.Revises == "" && !IsHandedOver(r, t))
		if tasks > 1 {
			return r.Settings.Workflow.Guards
		}
	}
	return nil
}

// finalRules check the branch as a whole, have the guardians review it, and end the run.
type finalRules struct {
	*decision
	inbox     *inboxRules
	jobs      *jobRules
	lifecycle *lifecycleRules
	planning  *planningRules
	reviews   *reviewRules
}

// isReadyForFinal reports whether the final review is the run's next step. That is so once every task has ended, the
// baseline is settled and no planner is at work.
func isReadyForFinal(r *Run) bool {
	isPlanning := r.Round != nil || r.planner() != nil
	alreadyStarted := r.Final != nil
	return r.unfinished == 0 && r.BaselineSettled && !isPlanning && !alreadyStarted
}

// startIfReady starts the final review. If no task is done, there is nothing to review, and the run ends at once.
func (f *finalRules) startIfReady() {
	run := f.run
	if !isReadyForFinal(run) {
		return
	}
	f.emitForRun(FinalStarted{})
	if !slices.ContainsFunc(run.Tasks, func(t *Task) bool { return t.Stage == TaskDone }) {
		f.lifecycle.end(Done, f.lastReport("No task was merged."))
		return
	}
	if job := netDiffJob(run); job != nil {
		f.jobs.startForRun(Job{NetDiff: job}) // The checks start when this job ends.
		return
	}
	f.check()
}

// check runs the checks that the branch as a whole must pass.
func (f *finalRules) check() {
	run := f.run
	started := f.jobs.check(nil, OnFinal, run.Tip, run.FinalChecks())
	if !started {
		f.startGuard(0)
	}
}

// checked acts on the results of the final checks.
func (f *finalRules) checked(results []CheckResult) {
	flaky := commandsOf(filter(results, func(c CheckResult) bool { return c.Flaky }))
	isFlaky := func(command string) bool { return slices.Contains(flaky, command) }
	for _, t := range f.run.Tasks {
		if t.Stage == TaskDone && slices.ContainsFunc(t.Verification, isFlaky) {
			f.emitForTask(t, TaskFlagged{Flag: Flaky})
		}
	}
	failed := failures(results)
	if len(failed) == 0 {
		f.startGuard(0)
		return
	}
	why := Rejection{By: ByCheck, Summary: failed[0].Headline() + " on the final tree.", Checks: failed}
	// A check that a person added to the goal is not a fault of the plan, if the planner was never told about it.
	onlyDeferred := len(except(commandsOf(failed), f.run.Deferred)) == 0
	if onlyDeferred && !f.run.DeferredChecksPlanned {
		f.planning.start(PlanningRound{Cause: ForBaseline, Text: why.Describe()})
		return
	}
	f.fail(why, FailRework)
}

// startGuard starts the guardians of a step. After the last step, it ends the run.
func (f *finalRules) startGuard(step int) {
	if guards := f.run.guards(); step < len(guards) {
		f.emitForRun(FinalStepped{Step: step})
		f.reviews.start(guards[step], nil)
		return
	}
	if reviews := f.run.Final.Reviews; len(reviews) > 0 {
		f.lifecycle.end(Done, reviews[len(reviews)-1].Summary)
		return
	}
	f.lifecycle.end(Done, f.lastReport("Every task is merged."))
}

// lastReport returns the summary in the last report of a coordinator, or of an executor whose task is done. It returns
// fallback if there is no such report, or if that report covers only one of a plan's several tasks.
func (f *finalRules) lastReport(fallback string) string {
	var last *Agent
	for _, a := range f.run.Agents {
		describesResult := a.Role.plans() || (a.Role.Writes() && f.run.Task(a.Task).Stage == TaskDone)
		if !describesResult || a.Report == nil {
			continue
		}
		// Of two agents that ended at the same time, the one that was created later counts.
		if last == nil || !a.Ended.Before(last.Ended) {
			last = a
		}
	}
	if last == nil {
		return fallback
	}
	// One executor's summary does not describe a plan of several tasks.
	done := filter(f.run.Tasks, func(t *Task) bool { return t.Stage == TaskDone && t.Revises == "" })
	if last.Role.Writes() && f.run.Settings.Workflow.Planner != "" && len(done) > 1 {
		return fallback
	}
	return cmp.Or(last.Report.Summary, fallback)
}

// fail acts on a fault in the branch. The first fault goes to the planner, and any later one to a person. If onFail is
// FailAsk, even the first goes to a person. If it is FailRun, the run fails.
func (f *finalRules) fail(why Rejection, onFail OnFail) {
	f.emitForRun(FinalFailed(why))
	switch {
	case onFail == FailRun:
		f.lifecycle.end(Failed, why.Describe())
	case onFail == FailAsk || f.run.FinalFailures > 1:
		f.inbox.open(Item{
			Kind:    HaltItem,
			Cause:   HaltFinal,
			Title:   "The result was not accepted: " + text.Line(why.Summary, maxCauseInTitle),
			Detail:  why.Describe(),
			Options: []Option{Retry, Accept, Replan, Abort},
		})
	default:
		f.planning.start(PlanningRound{Cause: ForFinal, Text: why.Describe()})
	}
}

// override ends the run as done, because a person has accepted it in spite of a halt.
func (f *finalRules) override(item *Item, ans Answer) {
	f.emitForRun(FinalOverridden{By: f.actor, What: item.Title, Why: ans.Text})
	if fault := f.run.Final.Fault; fault != nil && len(fault.Checks) > 0 {
		f.emitForRun(ChecksExcused{Commands: commandsOf(fault.Checks)})
	}
	f.lifecycle.end(Done, f.lastReport("Accepted by a person."))
}
