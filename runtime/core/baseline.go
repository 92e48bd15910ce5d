package core

import (
	"slices"
	"strings"
)

// BaselineSettled records that the checks pass on the base, or that a person has said what to do about those that fail.
type BaselineSettled struct{}

func (BaselineSettled) apply(r *Run, _ Event) { r.BaselineSettled = true }

// baselineRules run setup and the repository's checks before any task starts, so that no attempt is blamed for
// something that was already broken.
type baselineRules struct {
	*decision
	inbox     *inboxRules
	jobs      *jobRules
	lifecycle *lifecycleRules
	planning  *planningRules
}

func isBaselineCheck(j *Job) bool { return j.checks(OnBaseline) }

// check starts the baseline check, if one is needed and none is in progress. If there is nothing that could be run, it
// settles the baseline at once.
func (b *baselineRules) check() {
	run := b.run
	if run.BaselineSettled || run.Jobs.has(isBaselineCheck) || run.Inbox.has(BaselineItem) {
		return
	}
	if ChatAgent(run) != nil {
		return // A conversation that only asks questions never needs the checks.
	}
	job := &CheckJob{Purpose: OnBaseline, At: run.Tip}
	// A person has already said what to do about the waived and the deferred commands, so they are not run.
	checks := except(run.unwaived(run.Checks), run.Deferred)
	hooks := except(run.unwaived(run.Checkout.hookChecks()), run.Deferred)
	job.Commands = run.notYetPassed(run.Tip.Tree, checks)
	job.addHooks(hooks, HookInput{Parent: run.Tip.Commit})
	install, setup := run.installCommand(), run.setupCommand()
	nothingToRun := len(job.Commands) == 0 && install == "" && setup == ""
	// No check can run while install or setup is known to fail.
	setupIsBroken := slices.Contains(run.Deferred, install) || slices.Contains(run.Deferred, setup)
	if nothingToRun || setupIsBroken {
		b.emitForRun(BaselineSettled{})
		return
	}
	b.jobs.startForRun(Job{Check: job})
}

// discard drops a baseline check, or the item about one, after the checks or the setup command have changed.
func (b *baselineRules) discard() {
	b.jobs.drop(isBaselineCheck)
	b.inbox.withdraw(b.run.Inbox.ofKind(BaselineItem))
}

// checked acts on the results of the baseline check.
func (b *baselineRules) checked(results []CheckResult) {
	failed := failures(results)
	if len(failed) == 0 {
		b.emitForRun(BaselineSettled{})
		return
	}
	why := Rejection{Summary: "This fails on the run's base, so no task could pass it.", Checks: failed}
	item := Item{
		Kind:     BaselineItem,
		Title:    failed[0].Headline() + " before any change",
		Detail:   why.Describe(),
		Options:  []Option{Waive, Fix, Edit, Abort},
		Commands: commandsOf(failed),
	}
	b.inbox.open(offerToOpenSandbox(b.run, item, failed))
}

func (b *baselineRules) answer(item *Item, ans Answer) (func(), error) {
	switch ans.Option {
	case Allow:
		// The baseline is still not settled, so rules.advance starts the check again.
		return func() { b.emitForRun(SandboxOpened(item.Refused)) }, nil
	case Waive:
		return func() { b.waive(item, ans.Text) }, nil
	case Fix:
		return func() { b.addToGoal(item, ans.Text) }, nil
	case Edit:
		if ans.Edit == nil || ans.Edit.Scope != nil || ans.Edit.Criteria != nil {
			return nil, Invalidf("edit takes the repository's new `checks`, `install` or `setup`, and nothing else")
		}
		set := ChecksSet{
			Checks:  valueOr(ans.Edit.Checks, b.run.Checks),
			Install: valueOr(ans.Edit.Install, b.run.Install),
			Setup:   valueOr(ans.Edit.Setup, b.run.Setup),
		}
		if err := b.run.validator().commands(set.Checks); err != nil {
			return nil, err
		}
		return func() { b.edit(set) }, nil
	}
	// The only option left is Abort.
	return func() { b.lifecycle.end(Failed, item.Title+".") }, nil
}

// edit replaces the checks, install and setup. Agents are told that a person has given the new checks, because a check
// that skips a test would otherwise look like cheating.
func (b *baselineRules) edit(set ChecksSet) {
	added := except(set.Checks, b.run.Checks)
	b.emitForRun(set)
	if len(added) > 0 {
		b.amendRun("Replaced a check that already failed on the base", "Use this check: "+commaList(added))
	}
}

func (b *baselineRules) waive(item *Item, reason string) {
	b.emitForRun(ChecksExcused{Commands: item.Commands})
	said := strings.TrimSpace("This need not pass: " + commaList(item.Commands) + "\n" + reason)
	b.amendRun("Waived what already failed on the base", said)
}

// addToGoal makes passing a failing check part of the goal.
//
// Often that is what the goal was about, so the plan is kept, and the planner is told only if the check still fails at
// the end. A failing install or setup goes to the planner at once, if the workflow has one, because no task could pass
// any check without it.
func (b *baselineRules) addToGoal(item *Item, advice string) {
	request := strings.TrimSpace("Make this pass, as part of the goal: " + commaList(item.Commands) + "\n" + advice)
	b.emitForRun(ChecksExcused{Commands: item.Commands, UntilEnd: true})
	b.amendRun("Added to the goal", request)
	installOrSetupFails := slices.Contains(item.Commands, b.run.Install) || slices.Contains(item.Commands, b.run.Setup)
	if installOrSetupFails && b.run.Settings.Workflow.Planner != "" {
		b.planning.start(PlanningRound{Cause: ForBaseline, Text: request + "\n" + item.Detail})
	}
}
