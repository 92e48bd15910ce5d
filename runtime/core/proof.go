package core

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/proof/filekind"
)

// The proof asks whether an attempt's tests would have failed without its change. A worker runs the experiments, which
// proofjob.go describes. This file decides which to run, and what follows from their results.

// ProofState says whether an attempt's tests were shown to notice its change.
type ProofState string

// The states of a proof.
const (
	ProofProven    ProofState = "proven"
	ProofUnproven  ProofState = "unproven"
	ProofNotNeeded ProofState = "not_needed"
)

// minFaults is the fewest small faults from which a conclusion is drawn. If at least this many were put into the code,
// and the tests noticed none, the attempt is unproven.
const minFaults = 3

// ProofJudged records what follows from the experiments on an attempt.
type ProofJudged struct {
	State ProofState `json:"state"`
	// Reason says why the attempt is unproven.
	Reason string `json:"reason,omitempty"`
	Flags  []Flag `json:"flags,omitempty"`
}

func (f ProofJudged) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.Attempt().Proof = &f
	t.Flags = union(t.Flags, f.Flags)
}

// proofFlags are the flags that describe one attempt. They are removed when the next is submitted.
var proofFlags = []Flag{Unproven, TestsChanged, Empty}

// AttemptReturned records that an attempt goes back to its executor for a test that notices its change. It is not a
// rejection, and the executor continues the same attempt.
type AttemptReturned struct {
	Reason string `json:"reason"`
}

func (f AttemptReturned) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.ReturnedForProof = true
	a := t.Attempt()
	a.OwnTree, a.NextFiles = "", ""
	a.Returned, a.Work, a.Checks, a.Experiments = f.Reason, nil, nil, nil
	t.Executor().AssignmentTime = 0
	r.setAttemptStage(t, TaskRunning)
}

// proofRules run the experiments on an attempt that has passed its checks, and decide what follows from them.
type proofRules struct {
	*decision
	jobs     *jobRules
	agents   *agentRules
	attempts *attemptRules
}

// start starts the experiments, or judges the attempt at once if there are none to run. If the proof is off, or the
// task is a join, the attempt goes to its next step without being judged.
//
// An attempt with no command to run may be unproven, but it does not get the flag Unproven, which is for tests that
// missed a change. The run's evidence names the task instead, and a run with no checks has the flag Unchecked.
func (p *proofRules) start(t *Task) {
	attempt := t.Attempt()
	if !p.run.Settings.Proof || t.Join != nil {
		p.attempts.nextStep(t)
		return
	}
	job := p.experiments(t)
	hasCommands := len(job.Verification)+len(job.Checks) > 0
	isEmpty := len(attempt.Work.Changes) == 0
	mayBeEmpty := attempt.hasArtifacts() || isFixingFeedback(p.run)
	switch {
	case isEmpty && mayBeEmpty:
		p.conclude(t, ProofJudged{State: ProofNotNeeded})
	case isEmpty && job.NewBehaviour && hasCommands:
		p.notShown(t, "The attempt changes no file.", Empty)
	case isEmpty && job.NewBehaviour:
		p.conclude(t, ProofJudged{State: ProofUnproven, Reason: "The attempt changes no file.", Flags: []Flag{Empty}})
	case isEmpty:
		p.conclude(t, ProofJudged{State: ProofNotNeeded, Flags: []Flag{Empty}})
	case hasCommands:
		p.jobs.start(t, Job{Proof: &job})
	case job.NewBehaviour:
		p.conclude(t, ProofJudged{State: ProofUnproven, Reason: "It has no check, so nothing shows that it works."})
	default:
		p.conclude(t, ProofJudged{State: ProofNotNeeded})
	}
}

// experiments describes the job for a task's attempt. A revision is proven together with the task that it revises.
func (p *proofRules) experiments(t *Task) ProofJob {
	attempt := t.Attempt()
	isRepositoryCheck := func(command string) bool { return slices.Contains(p.run.Checks, command) }
	job := ProofJob{
		Base:         attempt.Base,
		At:           attempt.Work.Point,
		Verification: p.run.unwaived(t.ownChecks()),
		Checks:       filter(p.run.checksOf(t), isRepositoryCheck),
		NewBehaviour: t.Kind.NeedsProof(),
		FaultTime:    p.run.Settings.Limits.Proof,
	}
	if earlier := earlierVersionsOf(p.run, t); len(earlier) > 0 {
		job.Base = earlier[0].Merged.From
		for _, part := range append(earlier, t) {
			for _, c := range part.Attempt().Work.Changes {
				job.Paths = append(job.Paths, c.Path)
			}
		}
		job.Paths = distinct(job.Paths)
	}
	// Passes are recorded by tree. The tree of the job's base is known only if that is the run's base or its tip.
	for _, known := range []Point{p.run.Base.Point, p.run.Tip} {
		if known.Commit == job.Base {
			job.PassedOnBase = p.run.passedOn(known.Tree, union(job.Verification, job.Checks))
		}
	}
	for _, c := range attempt.Checks {
		put(&job.Took, c.Command, c.Took.Round(time.Millisecond))
	}
	return job
}

// earlierVersionsOf returns the merged task that t revises, followed by the merged revisions of it that came before t.
// It returns nil if t is not a revision.
func earlierVersionsOf(r *Run, t *Task) []*Task {
	if t.Revises == "" {
		return nil
	}
	return filter(r.Tasks, func(other *Task) bool {
		isVersion := other.ID == t.Revises || other.Revises == t.Revises
		return isVersion && other.Merged != nil && other.Number < t.Number
	})
}

// finished acts on the results of the experiments.
func (p *proofRules) finished(t *Task, result *ProofResult) {
	if why := p.unforeseenCheckChange(t, result); why != nil {
		p.attempts.reject(t, *why, FailAsk)
		return
	}
	var flags []Flag
	if result.OldTestsFailure != nil || result.OldChecksFailure != nil {
		flags = []Flag{TestsChanged}
	}
	weakness := result.whyUnproven()
	switch {
	case !t.Kind.NeedsProof():
		p.conclude(t, ProofJudged{State: ProofNotNeeded, Flags: flags})
	case len(result.FailedOnOldCode) == 0 && len(result.EmbeddedTests) == 0:
		// An attempt with embedded tests is left to whyUnproven, because those tests cannot be run on the old code.
		p.notShown(t, "Every check still passes when the change to the code is undone.", flags...)
	case weakness != "":
		p.conclude(t, ProofJudged{State: ProofUnproven, Reason: weakness, Flags: append(flags, Unproven)})
	default:
		p.conclude(t, ProofJudged{State: ProofProven, Flags: flags})
	}
}

// whyUnproven says why the tests are too weak to prove the change, even if they fail without it. It is empty if they
// are not too weak.
func (r *ProofResult) whyUnproven() string {
	switch {
	case r.Faults.Noticed == 0 && r.Faults.Tried >= minFaults:
		return fmt.Sprintf("The tests noticed none of %d small faults in the changed lines.", r.Faults.Tried)
	case r.NoAssertions:
		return "What was added to the tests calls the code, but has no assertion."
	case len(r.EmbeddedTests) > 0 && r.Faults.Noticed == 0:
		return "The tests in " + shortList(r.EmbeddedTests) + " cannot be run on the old code, and noticed no fault."
	}
	return ""
}

// notShown handles an attempt whose tests all pass without its change. The first time, it sends the work back. After
// that, the work goes on as unproven.
func (p *proofRules) notShown(t *Task, reason string, flags ...Flag) {
	// Work that the executor did not hand in itself, or that a person has accepted, does not go back.
	canGoBack := !t.Attempt().TimedOut && t.Attempt().Report != nil && !slices.Contains(t.Flags, Overridden)
	if canGoBack && !t.ReturnedForProof {
		p.emitForTask(t, AttemptReturned{Reason: reason})
		p.agents.requestPrompt(t.Executor(), Assignment)
		return
	}
	p.conclude(t, ProofJudged{State: ProofUnproven, Reason: reason, Flags: append(flags, Unproven)})
}

// conclude records the result of the proof, and takes the attempt to its next step.
func (p *proofRules) conclude(t *Task, judged ProofJudged) {
	p.emitForTask(t, judged)
	p.attempts.nextStep(t)
}

// checksChanged is the rule that an attempt breaks if it passes only because it changes how the checks run.
const checksChanged policy.Rule = "checks"

// unforeseenCheckChange returns the reason to halt an attempt that passes only because it changes how the checks run.
// It returns nil if the attempt also passes with the old versions of those files, or fails only because they do not
// list its new source files. It also returns nil if the change to each file was foreseen by the approved plan or
// accepted by a person.
func (p *proofRules) unforeseenCheckChange(t *Task, result *ProofResult) *Rejection {
	if result.OldChecksFailure == nil || result.OldChecksLackSources {
		return nil
	}
	parts := append(earlierVersionsOf(p.run, t), t)
	unforeseen := filter(result.AlteredChecks, func(file string) bool {
		return !slices.ContainsFunc(parts, func(part *Task) bool { return part.mayChangeCheckFile(file) })
	})
	if len(unforeseen) == 0 {
		return nil
	}
	why := &Rejection{
		By:      ByRule,
		Summary: "The checks pass only because the attempt changes " + shortList(unforeseen) + ".",
		// The failure is not added to Checks, because accepting the halt must not waive the check.
		Hints: []string{"Run the old way: " + result.OldChecksFailure.Describe()},
	}
	for _, file := range unforeseen {
		why.Rules = append(why.Rules, policy.Finding{Rule: checksChanged, Path: file, Detail: "changes how the checks run"})
	}
	return why
}

// mayChangeCheckFile reports whether the task may change a file that says how the checks run. It may if a person has
// accepted the change, or the approved plan foresaw it.
func (t *Task) mayChangeCheckFile(file string) bool {
	accepted := slices.ContainsFunc(t.Accepted, func(f policy.Finding) bool {
		return f.Rule == checksChanged && f.Path == file
	})
	return accepted || (t.Approved && t.foreseesChangeTo(file))
}

// foreseesChangeTo reports whether the task says that it changes a file through which the checks run. The constraints
// are left out, because they name what must stay as it is.
func (s TaskSpec) foreseesChangeTo(file string) bool {
	parts := append([]string{s.Title, s.Objective}, s.Criteria...)
	return policy.ForeseesCheckChange(file, strings.Join(parts, "\n"), s.Scope)
}

// escapesProof reports whether approving a task would exempt it from a part of the proof: it needs no failing test, or
// it says that it changes a file through which the checks run.
func (s TaskSpec) escapesProof(checks []string) bool {
	if !s.Kind.NeedsProof() {
		return true
	}
	// Any word of the task may be the name of a file.
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\n`'\"(),;:", r) }
	words := strings.FieldsFunc(s.text(), isSeparator)
	for _, word := range slices.Concat(words, s.Scope) {
		file := strings.TrimRight(word, ".")
		if affectsChecks(file, checks) && s.foreseesChangeTo(file) {
			return true
		}
	}
	return false
}

// affectsChecks reports whether a file says how the checks run. A source file does if one of the checks names it.
func affectsChecks(file string, checks []string) bool {
	kind := filekind.Of(file)
	if kind == filekind.Source {
		return slices.ContainsFunc(checks, func(check string) bool { return strings.Contains(check, file) })
	}
	return kind == filekind.CheckConfig || kind == filekind.Manifest
}

// ProofStatus is a task's proof in a [Status].
type ProofStatus struct {
	State  ProofState `json:"state"`
	Reason string     `json:"reason,omitempty"`
	// Untested lists the changed lines in which a fault went unnoticed. Their numbers refer to the task's attempt.
	Untested []UntestedLine `json:"untested"`
}

// ProofOf describes the proof of a task's latest attempt. It is nil while that is still to come.
func ProofOf(r *Run, t *Task) *ProofStatus {
	status := &ProofStatus{State: ProofNotNeeded, Untested: []UntestedLine{}}
	a := t.Attempt()
	switch {
	case a != nil && a.Proof != nil:
		status.State, status.Reason = a.Proof.State, a.Proof.Reason
		if a.Experiments != nil {
			status.Untested = append(status.Untested, a.Experiments.Faults.Untested...)
		}
	case !r.Settings.Proof || !t.Kind.NeedsProof() || t.Join != nil:
		// The task needs no proof.
	case t.Stage == TaskDone || t.Stage == TaskMerging:
		status.State, status.Reason = ProofUnproven, "It was merged without the experiments."
	default:
		return nil
	}
	return status
}

// headline describes the result of the proof. It is empty if none was needed and the old tests still pass.
func (f ProofJudged) headline() string {
	changed := textIf(slices.Contains(f.Flags, TestsChanged), TestsChanged.Meaning())
	switch f.State {
	case ProofProven:
		return "proven: the tests fail without the change" + textIf(changed != "", ", but "+changed)
	case ProofUnproven:
		return "unproven: " + f.Reason
	}
	return changed
}

// recordExperiments applies the result of a proof job.
func recordExperiments(r *Run, t *Task, result *ProofResult) {
	t.Attempt().Experiments = result
	for _, failure := range []*CheckResult{result.OldTestsFailure, result.OldChecksFailure} {
		if failure != nil && failure.Log != nil {
			put(&r.Artifacts, failure.Log.ID, *failure.Log)
		}
	}
}

// addProof fills in the fields about the proof for an agent that works on a task.
func (b *Brief) addProof(t *Task) {
	attempt := t.Attempt()
	switch {
	case b.Role.writesTests():
		// A tester must learn nothing about the solution.
		b.Rejection, b.Attempt = nil, 1
		return
	case b.Role.Writes():
		b.Returned, b.Reproductions = attempt.Returned, t.Reproductions
		if b.Returned != "" {
			b.Rejection = nil // The executor dealt with that rejection before the attempt was returned.
		}
	case b.Role.reviewsAttempt() && attempt.Work != nil:
		b.Proof, b.Experiments, b.KindMismatch = attempt.Proof, attempt.Experiments, t.Kind.mismatch(attempt)
	}
	if t.hasBeenGivenTests() {
		b.Tests = t.Tests
	}
}
