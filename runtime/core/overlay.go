package core

import (
	"slices"

	"github.com/muster/muster/runtime/policy"
)

// An overlay is a commit that combines the files of several agents, such as an executor's work with a tester's tests.
// This file has the job that makes one.

// OverlayPurpose is what an overlay is made for.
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
	// If Unless is set, the layer leaves alone those of Paths that differ between Unless.From and Unless.To.
	Unless *Span `json:"unless,omitempty"`
}

// recordOverlay applies the result of an overlay job. An overlay for reproductions changes no state.
func recordOverlay(r *Run, job *Job, result *Snapshot) {
	switch job.Overlay.Purpose {
	case ForTrial:
		r.Agent(job.Agent).Trial.At = &result.Point
	case ForAttempt:
		t := r.Task(job.Task)
		a := t.Attempt()
		a.OwnTree = a.Work.Tree
		inLayer := func(f policy.Finding) bool {
			return slices.ContainsFunc(job.Overlay.Layers, func(l Layer) bool { return slices.Contains(l.Paths, f.Path) })
		}
		// What was found in the executor's workspace still holds, apart from the files that the layers replace.
		combined := *a.Work
		combined.Point = result.Point
		combined.Changes = result.Changes
		combined.Findings = filter(a.Work.Findings, func(f policy.Finding) bool { return !inLayer(f) })
		combined.Findings = append(combined.Findings, filter(result.Findings, inLayer)...)
		a.Work = &combined
		// If the attempt is rejected, the executor needs the tester's files in its workspace.
		if t.Tests.areRequiredOf(a) && combined.Tree != a.OwnTree {
			a.NextFiles = combined.Commit
		}
	}
}

// overlays reports whether the job makes an overlay for the purpose p.
func (j *Job) overlays(p OverlayPurpose) bool { return j.Overlay != nil && j.Overlay.Purpose == p }
