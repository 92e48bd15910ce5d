package core

import (
	"slices"

	"github.com/muster/muster/runtime/policy"
)

// OverlayPurpose is what a commit with other agents' files in it is made for.
type OverlayPurpose string

// The purposes of an overlay.
const (
	// ForAttempt adds the tester's files to an attempt, and takes out the files that a reviewer gave the executor.
	ForAttempt OverlayPurpose = "attempt"
	// ForTrial makes the commit on which a tester's or a reviewer's commands are tried.
	ForTrial OverlayPurpose = "trial"
	// ForReproductions adds reviewers' files to an attempt, only to see whether their commands pass on it.
	ForReproductions OverlayPurpose = "reproductions"
)

// OverlayJob makes a commit that has the files of Onto, with some taken from other commits. Its result is a [Snapshot]
// that compares the new commit with Base.
type OverlayJob struct {
	Purpose OverlayPurpose `json:"purpose"`
	Base    Commit         `json:"base"`
	Onto    Commit         `json:"onto"`
	Layers  []Layer        `json:"layers,omitempty"`
}

// Layer takes some files from a commit. A path that the commit lacks is removed.
type Layer struct {
	From  Commit   `json:"from"`
	Paths []string `json:"paths"`
	// Unless, if it is set, exempts the paths that differ between its two commits.
	Unless *Span `json:"unless,omitempty"`
}

// recordOverlay applies the result of an overlay job.
func recordOverlay(r *Run, job *Job, result *Snapshot) {
	switch job.Overlay.Purpose {
	case ForTrial:
		r.Agent(job.Agent).Trial.At = &result.Point
	case ForAttempt:
		t := r.Task(job.Task)
		a := t.Attempt()
		own := *a.Work
		a.OwnTree = own.Tree
		// What was found in the executor's workspace still holds, apart from the files that the layers replace.
		inLayer := func(f policy.Finding) bool {
			return slices.ContainsFunc(job.Overlay.Layers, func(l Layer) bool { return slices.Contains(l.Paths, f.Path) })
		}
		own.Findings = filter(own.Findings, func(f policy.Finding) bool { return !inLayer(f) })
		own.Findings = append(own.Findings, filter(result.Findings, inLayer)...)
		own.Point, own.Changes = result.Point, result.Changes
		a.Work = &own
		if t.Tests.areRequiredOf(a) && own.Tree != a.OwnTree {
			a.NextFiles = own.Commit
		}
	}
}

func (j *Job) overlays(p OverlayPurpose) bool { return j.Overlay != nil && j.Overlay.Purpose == p }
