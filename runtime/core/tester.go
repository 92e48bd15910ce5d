package core

import (
	"slices"
	"strings"

	"github.com/muster/muster/runtime/proof/filekind"
)

// This file has the rules for a tester, which writes a task's tests while the executor writes its solution.

// IndependentTests are the tests that a tester writes for a task without seeing its solution.
type IndependentTests struct {
	// Base is the commit that the tester starts from, and that the tests must fail on.
	Base Commit `json:"base"`
	// Settled says that the tester has finished. The fields below are then set, unless a person went on without tests.
	Settled bool `json:"settled,omitempty"`
	// Commit is Base with the tests, which are the files in Paths.
	Commit   Commit   `json:"commit,omitempty"`
	Paths    []string `json:"paths,omitempty"`
	Commands []string `json:"commands,omitempty"`
}

// areRequiredOf reports whether an attempt must have these tests and pass them. It need not if its executor has
// reported that the tests are wrong. The tests and the attempt may be nil.
func (it *IndependentTests) areRequiredOf(a *Attempt) bool {
	return it.exist() && a != nil && a.dispute() == ""
}

// exist reports whether a tester has handed in tests. The receiver may be nil.
func (it *IndependentTests) exist() bool { return it != nil && len(it.Commands) > 0 }

// dispute returns what the executor says is wrong with the tester's tests, if anything.
func (a *Attempt) dispute() string {
	if a.Report == nil {
		return ""
	}
	return a.Report.WrongTests
}

// TestsRequested records that a tester is to write tests for a task.
type TestsRequested struct {
	Base Commit `json:"base"`
}

func (f TestsRequested) apply(r *Run, e Event) {
	r.Task(e.Task).Tests = &IndependentTests{Base: f.Base}
}

// TestsSettled records the tester's tests, or that a person chose to go on without any.
type TestsSettled struct {
	Commit   Commit    `json:"commit,omitempty"`
	Paths    []string  `json:"paths,omitempty"`
	Commands []string  `json:"commands,omitempty"`
	Override *Override `json:"override,omitempty"`
}

func (f TestsSettled) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.Tests = &IndependentTests{Base: t.Tests.Base, Settled: true, Commit: f.Commit, Paths: f.Paths, Commands: f.Commands}
	if f.Override != nil {
		t.flag(Overridden)
		r.Overrides = append(r.Overrides, *f.Override)
	}
}

// testerRules get tests from a tester while the executor works, and add them to each attempt.
type testerRules struct {
	*decision
	jobs     *jobRules
	agents   *agentRules
	trials   *trialRules
	attempts *attemptRules
}

// start starts a task's tester, if the workflow has one. Only new behaviour can have tests that fail on the base.
func (r *testerRules) start(t *Task) {
	name := r.run.Settings.Workflow.Tester
	if name == "" || !t.Kind.NeedsProof() || t.Join != nil {
		return
	}
	r.emitForTask(t, TestsRequested{Base: t.Workspace().Base})
	r.agents.start(name, t, noParent)
}

// checkReport says what is wrong with the fields of a report that concern a tester's tests. If a tester's report is
// valid, it also drops the trial of that tester's earlier report.
func (r *testerRules) checkReport(a *Agent, report Report) error {
	if a.Role.writesTests() {
		if report.Success && len(report.Verification) == 0 {
			return Invalidf("give verification_commands: the commands that run your tests")
		}
		return r.trials.checkAndReplace(a, "verification_commands", report.Verification)
	}
	if report.WrongTests == "" {
		return nil
	}
	t := r.run.Task(a.Task)
	if t == nil || !t.hasBeenGivenTests() {
		return Invalidf("wrong_tests is for a tester's tests that your work has been checked with: leave it out")
	}
	return checkText("wrong_tests", report.WrongTests)
}

// hasBeenGivenTests reports whether an attempt at the task has been judged with the tester's tests.
func (t *Task) hasBeenGivenTests() bool {
	wasOverlaid := func(a *Attempt) bool { return a.OwnTree != "" }
	return t.Tests.exist() && slices.ContainsFunc(t.Attempts, wasOverlaid)
}

// testerClosed acts on a tester that has reported. It is called again after each step of the trial of its tests.
func (r *testerRules) testerClosed(a *Agent) {
	t := r.run.Task(a.Task)
	if a.Report.gaveUp() {
		r.agents.halt(a, HaltGaveUp, a.Name+" could not write tests", a.Report.Describe())
		return
	}
	if a.Trial.Files == nil {
		// The process ended between its report and the commit of its files.
		r.agents.requestPrompt(a, Resumption)
		return
	}
	paths, leftOut := testFiles(a.Trial.Files, a.Report.Verification)
	over := r.trials.advance(a, a.Report.Verification, t.Tests.Base, paths)
	if !over {
		return
	}
	// The commands ran on the code without the task's change, so each of them should have failed.
	failing := filter(a.Trial.Results, CheckResult.commandFailed)
	others := filter(a.Trial.Results, func(c CheckResult) bool { return !c.commandFailed() })
	if len(failing) == 0 || len(others) > 0 || len(leftOut) > 0 {
		told := r.trials.report(a, others, testerAdvice(a.Trial.Refused, leftOut))
		if told {
			return
		}
	}
	if len(failing) == 0 {
		detail := strings.TrimSpace(describeResults(others) + "\n\nAccepting goes on without independent tests.")
		r.agents.halt(a, HaltGaveUp, a.Name+" wrote no test that fails without the task's change", detail)
		return
	}
	r.settle(a, TestsSettled{Commit: a.Trial.At.Commit, Paths: paths, Commands: commandsOf(failing)})
}

// testFiles picks the tests from the files that a tester has changed. A new file that one of the commands names counts
// as a test. It also returns the code and the build files that are left out, because they could be a part of the
// solution. Any other file is in neither list.
func testFiles(files *Snapshot, commands []string) (tests, leftOut []string) {
	for _, c := range files.Changes {
		isNewAndNamed := slices.Contains(files.Created, c.Path) &&
			slices.ContainsFunc(commands, func(command string) bool { return strings.Contains(command, c.Path) })
		switch kind := filekind.Of(c.Path); {
		case kind == filekind.Test || isNewAndNamed:
			tests = append(tests, c.Path)
		case kind != filekind.Other:
			leftOut = append(leftOut, c.Path)
		}
	}
	return tests, leftOut
}

func testerAdvice(refused, leftOut []string) string {
	var b strings.Builder
	writeField(&b, "The person did not allow: ", refused...)
	writeField(&b, "These files are not tests, so they were left out: ", shortList(leftOut))
	return b.String() + "Each of your verification_commands must fail on the code as it is now. One that passes is " +
		"dropped."
}

// proceedWithout goes on without the tests of a halted tester, because a person said so.
func (r *testerRules) proceedWithout(a *Agent, item *Item, ans Answer) {
	what := "The task has no independent tests: " + item.Title
	r.settle(a, TestsSettled{Override: &Override{By: r.actor, Task: a.Task, What: what, Why: ans.Text}})
}

// settle ends a tester, and continues an attempt that was waiting for its tests.
func (r *testerRules) settle(a *Agent, settled TestsSettled) {
	t := r.run.Task(a.Task)
	r.emitForTask(t, settled)
	r.jobs.drop(func(j *Job) bool { return j.Agent == a.ID })
	r.agents.end(a)
	attempt := t.Attempt()
	isSubmitted := attempt.Stage == TaskChecking && attempt.Work != nil && attempt.Rejection == nil
	if isSubmitted && !t.TakenOver && !r.run.Jobs.hasFor(t) {
		r.attempts.inspect(t)
	}
}

// prepareFiles gives a submitted attempt the files that it is judged with, and reports whether it has them already. If
// not, the attempt is inspected again once the tester has finished or the overlay is made.
func (r *testerRules) prepareFiles(t *Task) (ready bool) {
	attempt := t.Attempt()
	if t.Tests != nil && !t.Tests.Settled {
		return false
	}
	layers := append(layersRemovingReviewersFiles(t), t.Tests.layers(attempt)...)
	alreadyOverlaid := attempt.OwnTree != ""
	if alreadyOverlaid || len(layers) == 0 {
		return true
	}
	job := &OverlayJob{Purpose: ForAttempt, Base: attempt.Base, Onto: attempt.Work.Commit, Layers: layers}
	r.jobs.start(t, Job{Overlay: job})
	return false
}

// layers returns the layers that put the tester's files into an attempt, whatever the executor did to them. The
// receiver may be nil.
func (it *IndependentTests) layers(a *Attempt) []Layer {
	switch {
	case !it.exist():
		return nil
	case !it.areRequiredOf(a):
		// The executor disputes the tests. A file that it has corrected stays, and the others are taken out.
		return []Layer{{From: a.Base, Paths: it.Paths, Unless: &Span{From: it.Commit, To: a.Work.Commit}}}
	case a.Base != it.Base:
		// Other tasks have been merged into the attempt. The tester's version of a file must not undo their changes.
		return []Layer{{From: it.Commit, Paths: it.Paths, Unless: &Span{From: it.Base, To: a.Base}}}
	}
	return []Layer{{From: it.Commit, Paths: it.Paths}}
}

// ownChanges returns an attempt's changes without the tester's files, which need not be in the task's scope.
func (t *Task) ownChanges(work *Snapshot) []Change {
	return filter(work.Changes, func(c Change) bool { return t.Tests == nil || !slices.Contains(t.Tests.Paths, c.Path) })
}
