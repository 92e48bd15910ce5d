package core

import (
	"fmt"
	"slices"

	"github.com/muster/muster/runtime/proof/filekind"
)

// A reviewer can give a command that fails because of a fault that it has found. This file runs such commands, and
// requires the task's later attempts to pass those that did fail.

// Reproduction is a fault that a reviewer has shown with commands. Later attempts at the task must pass them.
type Reproduction struct {
	// Commit has the files of the rejected attempt, with the reviewer's version of those in Paths.
	Commit Commit   `json:"commit"`
	Paths  []string `json:"paths,omitempty"`
	// Created lists those of Paths that the attempt did not have.
	Created  []string      `json:"created,omitempty"`
	Failures []CheckResult `json:"failures"`
}

// FaultReproduced records that a reviewer's commands fail on the attempt that it reviewed.
type FaultReproduced Reproduction

func (f FaultReproduced) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.Reproductions = append(t.Reproductions, Reproduction(f))
	if len(f.Paths) > 0 {
		t.Attempt().NextFiles = f.Commit
	}
}

// reproduceCommands returns the commands in a review's findings. It returns none for an approval.
func (c Review) reproduceCommands() (commands []string) {
	for _, f := range c.Findings {
		if f.Reproduce != "" && c.Verdict != Approved {
			commands = append(commands, f.Reproduce)
		}
	}
	return commands
}

// reproductionRules run the commands in a reviewer's findings. A command that shows a fault is run again on the task's
// later attempts.
type reproductionRules struct {
	*decision
	jobs     *jobRules
	trials   *trialRules
	attempts *attemptRules
	proofs   *proofRules
}

// The shell exits with these codes if it cannot start a command. Such a failure shows no fault in the attempt.
const (
	exitNotExecutable = 126
	exitNotFound      = 127
)

// tryFindings tries the commands of a reviewer that has given its verdict, and reports whether that is over. It is
// called again after each step of the trial.
func (rr *reproductionRules) tryFindings(a *Agent) (over bool) {
	t := rr.run.Task(a.Task)
	attempt := t.Attempt()
	i := slices.IndexFunc(attempt.Reviews, func(r StepReview) bool { return r.Agent == a.ID })
	if i < 0 || a.Trial.Files == nil {
		return true // There is no review, or the reviewer's files were not committed, so nothing can be tried.
	}
	// Only the reviewer's new files and its changes to tests are used. Its changes to other files could be what makes a
	// command fail.
	var paths []string
	for _, c := range a.Trial.Files.Changes {
		if slices.Contains(a.Trial.Files.Created, c.Path) || filekind.Of(c.Path) == filekind.Test {
			paths = append(paths, c.Path)
		}
	}
	over = rr.trials.advance(a, attempt.Reviews[i].reproduceCommands(), attempt.Work.Commit, paths)
	if !over {
		return false
	}
	shown := filter(a.Trial.Results, showsFault)
	notShown := filter(a.Trial.Results, func(c CheckResult) bool { return !showsFault(c) })
	if len(notShown) > 0 {
		const advice = "muster ran that on the attempt, with your new files and your changes to tests, and it does not " +
			"show a fault. Correct the command or withdraw the finding, and give your verdict again."
		told := rr.trials.report(a, notShown, advice)
		if told {
			return false
		}
	}
	if len(shown) > 0 {
		rr.emitForTask(t, FaultReproduced{
			Commit:   a.Trial.At.Commit,
			Paths:    paths,
			Created:  a.Trial.Files.Created,
			Failures: shown,
		})
	}
	return true
}

// showsFault reports whether a reviewer's command could be started, and then failed.
func showsFault(c CheckResult) bool {
	couldNotStart := c.Exit == exitNotExecutable || c.Exit == exitNotFound
	return c.commandFailed() && !couldNotStart
}

// layersRemovingReviewersFiles returns the layers that take the files which reviewers created out of an attempt. A file
// that the executor has changed stays.
func layersRemovingReviewersFiles(t *Task) (layers []Layer) {
	attempt := t.Attempt()
	for _, r := range t.Reproductions {
		if len(r.Created) > 0 {
			unless := &Span{From: r.Commit, To: attempt.Work.Commit}
			layers = append(layers, Layer{From: attempt.Base, Paths: r.Created, Unless: unless})
		}
	}
	return layers
}

// start begins to run the commands that earlier reviewers showed faults with. It reports whether there are any.
func (rr *reproductionRules) start(t *Task) (started bool) {
	if len(t.Reproductions) == 0 {
		return false
	}
	attempt := t.Attempt()
	job := &OverlayJob{Purpose: ForReproductions, Base: attempt.Base, Onto: attempt.Work.Commit}
	for _, r := range t.Reproductions {
		job.Layers = append(job.Layers, Layer{From: r.Commit, Paths: r.Paths})
	}
	rr.jobs.start(t, Job{Overlay: job})
	return true
}

// overlaid runs the commands, now that there is a commit with the attempt and the reviewers' files.
func (rr *reproductionRules) overlaid(t *Task, at Point) {
	var commands []string
	for _, r := range t.Reproductions {
		commands = union(commands, commandsOf(r.Failures))
	}
	started := rr.jobs.check(t, OnReproduction, at, commands)
	if !started {
		rr.checked(t, nil)
	}
}

// checked rejects an attempt on which a reviewer's command still fails.
func (rr *reproductionRules) checked(t *Task, results []CheckResult) {
	failed := failures(results)
	if len(failed) == 0 {
		rr.proofs.start(t)
		return
	}
	rr.attempts.reject(t, Rejection{
		By:      ByCheck,
		Summary: fmt.Sprintf("The reviewer's command `%s` still fails.", failed[0].Command),
		// The failures are not added to Checks, because accepting the halt must not waive one of the repository's checks.
		Hints: []string{describeResults(failed)},
	}, rr.attempts.onFail(t))
}
