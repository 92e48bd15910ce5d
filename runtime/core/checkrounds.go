package core

import (
	"maps"
	"slices"
)

// A check job may need several rounds. The worker runs the commands of one round, each once, and the rules here
// decide from the results whether another round is needed:
//
//   - If install or setup fails in the first round, everything is tried a second time.
//   - A command that fails is tried a second time, in a fresh workspace. If it passes then, it is flaky.
//   - A command that passes but edits tracked files is run on the commit that the work started from, unless it is a git
//     hook. If it edits the same files there, by at least as many lines, the work is not to blame for the edits.

// RoundReason says why a check job has another round.
type RoundReason string

// The reasons for another round.
const (
	SetupFailed  RoundReason = "setup_failed"
	ChecksFailed RoundReason = "checks_failed"
	FilesEdited  RoundReason = "files_edited"
)

// CheckRound is a round of a check job. The zero value stands for the first round.
type CheckRound struct {
	// N is 1 for the second round.
	N      int         `json:"n"`
	Reason RoundReason `json:"reason"`
	// Results are those of the rounds so far.
	Results []CheckResult `json:"results,omitempty"`
}

// CheckRepeated records that a check job needs another round.
type CheckRepeated struct {
	Job JobID `json:"job"`
	CheckRound
}

func (f CheckRepeated) apply(r *Run, _ Event) { r.Jobs.find(f.Job).Round = f.CheckRound }

// currentRound returns what the worker is to run in the job's current round.
func (j *Job) currentRound() *CheckJob {
	check := *j.Check
	earlier := filter(j.Round.Results, func(c CheckResult) bool { return !c.Setup })
	// The first round, and a round after a failed setup, run all of the job's commands.
	switch j.Round.Reason {
	case ChecksFailed:
		check.Commands = commandsOf(failures(earlier))
	case FilesEdited:
		check.At, check.Hooks = Point{Commit: check.Base}, nil
		check.Commands = commandsOf(filter(earlier, CheckResult.needsComparison))
	}
	return &check
}

// roundOutcome is what follows from the results of one round.
type roundOutcome struct {
	// next is the next round. If it is nil, results are the job's results.
	next    *CheckRound
	results []CheckResult
	// expected are edits that the commands make without the work, and that were not known before.
	expected []Change
}

// afterRound decides what follows from the results of the job's current round. The edits in known are those that no
// attempt is blamed for.
func (j *Job) afterRound(latest []CheckResult, known ExpectedEdits) roundOutcome {
	round := j.Round
	results := latest // These are the job's results so far. After a second try, they combine two rounds.
	repeat := func(reason RoundReason) roundOutcome {
		return roundOutcome{next: &CheckRound{N: round.N + 1, Reason: reason, Results: results}}
	}
	setupFailed := slices.ContainsFunc(failures(latest), func(c CheckResult) bool { return c.Setup })
	switch {
	case round.Reason == FilesEdited:
		// This round ran without the work, so the work is not to blame for the edits that it made.
		return conclude(round.Results, known, editsIn(latest))
	case setupFailed && round.N == 0:
		return repeat(SetupFailed)
	case setupFailed:
		return conclude(failures(latest), known, nil)
	case round.Reason == ChecksFailed:
		results = withSecondTry(round.Results, latest)
	case len(failures(latest)) > 0:
		return repeat(ChecksFailed)
	}
	if j.checks(OnBaseline) {
		// The baseline has no work to blame, so all of its edits are expected.
		return conclude(results, known, editsIn(results))
	}
	results = known.leaveOut(results)
	if j.Check.Base != "" && slices.ContainsFunc(results, CheckResult.needsComparison) {
		return repeat(FilesEdited)
	}
	return conclude(results, known, nil)
}

// withSecondTry replaces the failures that passed the second time. A command that failed twice keeps its first
// output, which the commands before it may explain.
func withSecondTry(first, second []CheckResult) []CheckResult {
	results := slices.Clone(first)
	for i, earlier := range results {
		for _, later := range second {
			isSameCheck := later.Command == earlier.Command && !later.Setup
			if isSameCheck && !earlier.Passed && later.Passed {
				results[i] = later
				results[i].Flaky = true
			}
		}
	}
	return results
}

// conclude returns the outcome of a job's last round. It marks each command as failed if it made edits that are not
// expected. The expected edits are those in known, and those that the commands have just made without the work. An
// install or setup command that has passed is left out of the results.
func conclude(results []CheckResult, known ExpectedEdits, madeWithoutWork []Change) roundOutcome {
	newlyExpected := known.unexpected(madeWithoutWork)
	allExpected := maps.Clone(known)
	allExpected.add(newlyExpected)
	outcome := roundOutcome{expected: newlyExpected}
	outcome.results = slices.Grow(outcome.results, len(results))
	for _, c := range allExpected.leaveOut(results) {
		if c.Passed && c.Edits != nil {
			c.Passed, c.Flaky, c.Edited, c.Output = false, false, true, ""
		}
		isSuccessfulSetup := c.Setup && c.Passed
		if !isSuccessfulSetup {
			outcome.results = append(outcome.results, c)
		}
	}
	return outcome
}

// endRound acts on the results of one round of a check job. It returns the job's results, unless there is another
// round.
func (j *jobRules) endRound(job *Job, latest []CheckResult) (results []CheckResult, ended bool) {
	outcome := job.afterRound(latest, j.run.ExpectedEdits)
	if len(outcome.expected) > 0 {
		j.emitForRun(EditsExpected{Changes: outcome.expected})
	}
	if outcome.next != nil {
		j.emitForTaskID(job.Task, CheckRepeated{Job: job.ID, CheckRound: *outcome.next})
	}
	return outcome.results, outcome.next == nil
}

// DetachedCheck checks a tree that is not part of the run, such as its merge with the person's branch.
// It follows the rules of every check job, but the log does not record it.
type DetachedCheck struct {
	effect Effect
	job    Job
	known  ExpectedEdits
}

// NewDetachedCheck returns the run's final checks for a commit whose change was made on top of base. It leaves out the
// checks that have already passed on that tree. If message is not empty, the git hooks judge the commit too. It returns
// nil if there is nothing to run.
func NewDetachedCheck(r *Run, at Point, base Commit, message string) *DetachedCheck {
	check := &CheckJob{Purpose: OnApply, At: at, Base: base, Commands: r.notYetPassed(at.Tree, r.FinalChecks())}
	if message != "" {
		check.addHooks(r.unwaived(r.Checkout.hookChecks()), HookInput{Parent: base, Message: message})
	}
	if len(check.Commands) == 0 {
		return nil
	}
	job := Job{ID: "apply", Install: r.installCommand(), Setup: r.setupCommand(), Check: check}
	return &DetachedCheck{effect: newEffectBuilder(r).job(job), job: job, known: maps.Clone(r.ExpectedEdits)}
}

// Run does the rounds, and returns the commands that failed. The function perform does one round.
func (c *DetachedCheck) Run(perform func(Effect) ([]CheckResult, error)) ([]CheckResult, error) {
	for {
		job := c.job
		job.Check = c.job.currentRound()
		c.effect.Job = &job
		latest, err := perform(c.effect)
		if err != nil {
			return nil, err
		}
		outcome := c.job.afterRound(latest, c.known)
		if outcome.next == nil {
			return failures(outcome.results), nil
		}
		c.job.Round = *outcome.next
	}
}
