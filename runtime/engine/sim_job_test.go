package engine_test

import (
	"slices"

	"github.com/muster/muster/runtime/core"
)

// simJobs performs the jobs of a run on the model of git.
type simJobs struct{ *sim }

// doJob gives a job its result, which may be a failure.
//
// A cancelled job may still return a result, unless it is a snapshot job. The simulation does all of a job's work here,
// which may be long after the cancellation. By then the workspace may have been freed, or given to a new turn.
// The real worker stops its git commands when the job is cancelled, so it takes no snapshot that late.
func (s *simJobs) doJob(c *call) {
	job, end := c.Job, core.JobEnded{Job: c.Job.ID, Round: c.Job.Round.N}
	switch {
	case c.cancelled() && (job.Snapshot != nil || s.chance(0.6)):
		s.finish(c, nil)
		return
	case s.misbehaves(breaking, 0.25) && s.canFail(job):
		end.Error = "git failed"
	case job.Check != nil:
		end.Checks = s.runChecks(job)
	case job.Proof != nil:
		end.Proof = s.experiment(job.Proof)
	case job.Overlay != nil:
		end.Snapshot = s.overlay(job.Overlay)
	case job.NetDiff != nil:
		end.NetDiff = &core.NetDiff{Span: job.NetDiff.Span}
	case job.Merge != nil:
		end.Point, end.Conflicts = s.git.merge(job.Task, job.Merge)
	case job.Advance != nil:
		end.Point = s.git.advance(job.Advance)
		if s.chance(s.faultRate / 2) { // The engine crashes after the branch has moved, and before it hears of that.
			s.crash()
			return
		}
	case job.Snapshot != nil:
		end.Snapshot = s.collect(job.Snapshot)
	}
	s.finish(c, end)
}

// canFail is false for a timer, for the release of a workspace, and for moving a branch that has already moved.
func (s *simJobs) canFail(job *core.Job) bool {
	releases := job.Snapshot != nil && job.Snapshot.Release
	moved := job.Advance != nil && s.git.onBranch(job.Advance.To)
	return job.Timer == nil && !releases && !moved
}

func (s *simJobs) runChecks(job *core.Job) (results []core.CheckResult) {
	if s.preparationFails(job, job.Install) {
		s.reached["install_failed"]++
		return []core.CheckResult{{Command: job.Install, Setup: true, Install: true, Exit: 1}}
	}
	if s.preparationFails(job, job.Setup) {
		return []core.CheckResult{{Command: job.Setup, Setup: true, Exit: 1}}
	}
	for _, command := range job.Check.Commands {
		s.results.checkAllowed(command)
		passed := !s.misbehaves(failing, 1)
		if job.Check.Purpose == core.OnTrial {
			passed = !passed // These commands are meant to fail.
		}
		if job.Round.Reason == core.ChecksFailed { // A check that is run again after a failure rarely passes.
			passed = s.chance(s.faultRate)
		}
		results = append(results, core.CheckResult{Command: command, Passed: passed})
		if passed {
			s.passed[pass{s.git.point(job.Check.At.Commit).Tree, command}] = true
		}
	}
	return results
}

// preparationFails reports whether a job's install or setup command fails. It usually fails again when repeated.
func (s *simJobs) preparationFails(job *core.Job, command string) bool {
	repeated := job.Round.Reason == core.SetupFailed
	return command != "" && (s.chance(s.faultRate/3) || (repeated && s.chance(0.8)))
}

// collect performs a snapshot job, which commits a workspace's files, frees the workspace, or does both.
func (s *simJobs) collect(job *core.SnapshotJob) (snapshot *core.Snapshot) {
	for _, other := range s.worker.pending() {
		s.require(
			other.Prompt == nil || other.Process.Workspace.Owner != job.Workspace.Owner,
			"work",
			"%s is collected during a turn",
			job.Workspace.Owner,
		)
	}
	w := s.openWorkspace(job.Workspace)
	if !job.Discard {
		snapshot = s.git.snapshot(job.Workspace, w)
	}
	if job.Release {
		s.results.checkKept(w)
		delete(s.git.workspaces, job.Workspace.Owner)
	}
	return snapshot
}

// overlay makes a commit that has the files of job.Onto, with some of them taken from other commits.
func (s *simJobs) overlay(job *core.OverlayJob) *core.Snapshot {
	mixed := &checkout{files: s.git.commits[job.Onto].files}
	for _, layer := range job.Layers {
		for _, path := range layer.Paths {
			i := slices.Index(paths[:], path)
			span := layer.Unless // A file that changed within this span is not taken.
			changed := span != nil && s.git.commits[span.From].files[i] != s.git.commits[span.To].files[i]
			if !changed {
				mixed.files[i] = s.git.commits[layer.From].files[i]
			}
		}
	}
	return s.git.snapshot(core.WorkspaceSpec{Head: job.Base}, mixed)
}

// experiment makes up the result of a proof job, and notes the trees on which the experiments were run.
func (s *simJobs) experiment(job *core.ProofJob) *core.ProofResult {
	commands := slices.Concat(job.Verification, job.Checks)
	for _, command := range commands {
		s.results.checkAllowed(command)
	}
	result := &core.ProofResult{}
	if s.chance(0.8) {
		result.FailedOnOldCode = commands[:1]
		result.Faults = core.FaultResult{Tried: s.rng.IntN(5), Noticed: s.rng.IntN(2)}
	}
	if s.misbehaves(failing, 1) {
		result.AlteredChecks, result.OldChecksFailure = paths[:1], &core.CheckResult{Command: commands[0]}
	}
	s.experiments[job.At.Tree] = append(s.experiments[job.At.Tree], result)
	return result
}
