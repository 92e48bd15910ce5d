package core

import (
	"slices"
	"strings"
)

// BaselineSettled records that the checks pass on the base, or that a person has said what to do.
type BaselineSettled struct{}

func (BaselineSettled) apply(r *Run, _ Event) { r.BaselineSettled = true }

// examineBaseline runs setup and the repository's checks before any change, so
// that no attempt is blamed for what was already broken.
func (d *decision) examineBaseline() {
	if d.BaselineSettled || slices.ContainsFunc(d.Jobs, (*Job).examines) ||
		slices.ContainsFunc(d.Inbox, isKind(BaselineItem)) {
		return
	}
	commands := d.unproven(d.Tip.Tree, except(d.counted(d.Checks), d.Deferred))
	if setup := d.setup(); (len(commands) == 0 && setup == "") || slices.Contains(d.Deferred, setup) {
		d.onRun(BaselineSettled{})
		return
	}
	d.startJob(nil, Job{Check: &CheckJob{OnBaseline, d.Tip, commands}})
}

// setup is the setup command in force.
func (r *Run) setup() string {
	if slices.Contains(r.Waived, r.Setup) {
		return ""
	}
	return r.Setup
}

func (j *Job) examines() bool { return j.checks(OnBaseline) }

// restartBaseline forgets an examination that was made with other checks or another setup.
func (d *decision) restartBaseline() {
	d.dropJobs((*Job).examines)
	d.withdraw(filter(d.Inbox, isKind(BaselineItem)))
}

func (d *decision) baselineChecked(results []CheckResult) {
	failed := failures(results)
	if len(failed) == 0 {
		d.onRun(BaselineSettled{})
		return
	}
	d.raise(Item{
		Kind:     BaselineItem,
		Title:    failed[0].Headline() + " before any change",
		Detail:   Rejection{Summary: "This fails on the run's base, so no task could pass it.", Checks: failed}.Describe(),
		Options:  []Option{Waive, Fix, Edit, Abort},
		Commands: commandsOf(failed),
	})
}

func (d *decision) answerBaseline(item *Item, ans Answer) (func(), error) {
	switch ans.Option {
	case Waive:
		return func() {
			d.onRun(ChecksExcused{Commands: item.Commands})
			d.note(
				"",
				"Waived what already failed on the base",
				strings.TrimSpace("This need not pass: "+join(item.Commands)+"\n"+ans.Text),
			)
		}, nil
	case Fix:
		return func() { d.fixBaseline(item, ans.Text) }, nil
	case Edit:
		if ans.Edit == nil || ans.Edit.Scope != nil || ans.Edit.Criteria != nil {
			return nil, Invalidf("edit takes the repository's new `checks` or `setup`, and nothing else")
		}
		set := ChecksSet{Checks: amended(d.Checks, ans.Edit.Checks), Setup: amended(d.Setup, ans.Edit.Setup)}
		return func() { d.onRun(set) }, d.checkCommands(set.Checks)
	}
	return func() { d.end(Failed, item.Title+".") }, nil
}

// fixBaseline makes a failing check part of the goal. Often it is what the goal
// was about, so the plan stands, and the planner hears of it only if the check
// still fails at the end. Without setup, though, no task could pass anything.
func (d *decision) fixBaseline(item *Item, advice string) {
	wish := strings.TrimSpace("Make this pass, as part of the goal: " + join(item.Commands) + "\n" + advice)
	d.onRun(ChecksExcused{Commands: item.Commands, UntilEnd: true})
	d.note("", "Added to the goal", wish)
	if slices.Contains(item.Commands, d.Setup) && d.Settings.Workflow.Planner != "" {
		d.plan(Round{Cause: ForBaseline, Text: wish + "\n" + item.Detail})
	}
}

// overlooked reports whether failures are only of what was added to the goal, and no planner has been told of it.
func (r *Run) overlooked(failed []CheckResult) bool {
	return !r.DeferredChecksPlanned && len(except(commandsOf(failed), r.Deferred)) == 0
}
