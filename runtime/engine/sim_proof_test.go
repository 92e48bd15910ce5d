package engine_test

import (
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
)

// testPath is the file in which simulated testers and reviewers write their tests.
const testPath = "d"

// proofSettings turns the proof on for most runs, and gives some of those that have a reviewer a tester too.
func (w *world) proofSettings(s *core.Settings) {
	s.Proof = w.chance(0.8)
	if s.Workflow.Planner != "" && w.chance(0.3) {
		s.Workflow.Tester = "tester"
	}
}

// testCommand is a command of a tester's or a reviewer's. It names testPath, and it may need a person's permission.
func (s *sim) testCommand() string { return pick(s.world, "test", s.fresh("risky")+" "+testPath) }

// trialSnapshot is the workspace of a tester or a reviewer, which may have written a test.
func (s *sim) trialSnapshot(c *call) *core.Snapshot {
	place := c.Process.Workspace
	if c.Process.Role == core.Tester {
		s.require(s.git.commits[place.Head].task != c.Prompt.Brief.TaskID && s.git.onBranch(place.Head),
			"tester", "%s works on %s, which is not its task's base", c.Process.Agent, place.Head)
	}
	written := &checkout{files: s.git.commits[place.Files].files}
	if s.chance(0.7) {
		written.files[slices.Index(paths[:], testPath)] = s.fresh("test")
	}
	snapshot := s.git.snapshot(place, written)
	snapshot.Created = s.git.changed(snapshot.Commit)
	return snapshot
}

func (s *sim) overlay(job *core.OverlayJob) *core.Snapshot {
	mixed := &checkout{files: s.git.commits[job.Onto].files}
	for _, layer := range job.Layers {
		for _, path := range layer.Paths {
			i := slices.Index(paths[:], path)
			if unless := layer.Unless; unless == nil ||
				s.git.commits[unless.From].files[i] == s.git.commits[unless.To].files[i] {
				mixed.files[i] = s.git.commits[layer.From].files[i]
			}
		}
	}
	return s.git.snapshot(core.WorkspaceSpec{Head: job.Base}, mixed)
}

// experiment makes up the result of a proof job, and notes the trees on which the experiments were run.
func (s *sim) experiment(job *core.ProofJob) *core.ProofResult {
	commands := slices.Concat(job.Verification, job.Checks)
	for _, command := range commands {
		s.checkAllowed(command)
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

// checkProved: work is merged without a flag only if its tests failed on the old code, and it has its tester's tests.
func (s *sim) checkProved(t *core.Task, work core.Commit) {
	if s.everAccepted[t.ID] {
		return
	}
	hasCommands := slices.ContainsFunc(slices.Concat(t.Verification, s.run.Checks), func(command string) bool {
		return !slices.Contains(s.run.Waived, command) && !slices.Contains(s.run.Deferred, command)
	})
	shown := slices.ContainsFunc(s.experiments[s.git.point(work).Tree], func(r *core.ProofResult) bool {
		return len(r.FailedOnOldCode) > 0 && (r.OldChecksFailure == nil || slices.Contains(t.Flags, core.TestsChanged))
	})
	proof := core.ProofOf(s.run, t)
	s.require(!s.run.Settings.Proof || !hasCommands || t.Kind != "" || shown || proof.State == core.ProofUnproven,
		"proof", "%s is merged as %s, and no test failed without it", t.ID, proof.State)
	// A conversation's task has no tester, because it has no criteria to write tests from.
	fromChat := strings.Contains(t.Objective, "in a conversation")
	if s.run.Settings.Workflow.Tester == "" || t.Kind != "" || fromChat {
		return
	}
	s.require(t.Tests != nil && t.Tests.Settled, "tester", "%s is merged before its tester has finished", t.ID)
	if a := t.Attempt(); a.Base == t.Tests.Base && (a.Report == nil || a.Report.WrongTests == "") {
		i := slices.Index(paths[:], testPath)
		s.require(len(t.Tests.Paths) == 0 || s.git.commits[work].files[i] == s.git.commits[t.Tests.Commit].files[i],
			"tester", "%s is merged without its tester's file", t.ID)
		s.checkPassed(t.ID, s.git.point(work).Tree, t.Tests.Commands)
	}
}
