package core

import (
	"fmt"
	"slices"
)

// This file keeps a run in step with its branch when the user renames the branch, moves it or takes commits off it.

// BranchState is the run's branch as git has it. The user may rename or move the branch at any time.
type BranchState struct {
	// Name is the branch's current name. It may be empty if the branch has kept its name.
	Name string `json:"name,omitempty"`
	// Dropped are the commits of the run whose changes are no longer on the branch.
	Dropped []Commit `json:"dropped,omitempty"`
}

// BranchSeen is the command that tells a run what has become of its branch.
type BranchSeen struct {
	BranchState
	// Tip is the run's tip when the branch was looked at, and Head is where the branch was then.
	Tip  Commit
	Head Point
	// Checked says that the run's checks have passed on Head.
	Checked bool
	// NetDiff is all that differs between the run's base and Head.
	NetDiff *NetDiff
}

func (c BranchSeen) decide(d *rules) error {
	d.merging.followRename(c.Name)
	// If muster is moving the branch itself, that job reports the change. During the final review the change is ignored,
	// and the daemon reports it again when a client asks about the run afterwards.
	inFinalReview := d.run.Final != nil && !d.run.State.Ended()
	if d.run.Jobs.advance() != nil || inFinalReview {
		return nil
	}
	if c.Tip != d.run.Tip.Commit {
		return nil // The run has moved the branch since it was looked at, so Head is out of date.
	}
	if c.Head.Commit != c.Tip {
		d.merging.followMove(BranchMoved{Point: c.Head, Checked: c.Checked, NetDiff: c.NetDiff}, c.Dropped)
	}
	return nil
}

// BranchRenamed records the new name of the run's branch.
type BranchRenamed struct {
	Name string `json:"name"`
}

func (f BranchRenamed) apply(r *Run, _ Event) { r.Branch = f.Name }

// TaskDropped records that someone has taken a merged task's commit off the run's branch. The task counts as skipped.
type TaskDropped struct{}

func (TaskDropped) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.Why = fmt.Sprintf("its commit %.12s is no longer on the branch", t.Merged.To)
	t.Merged = nil
	r.setStage(t, TaskSkipped)
}

func (m *mergeRules) followRename(name string) {
	if name != "" && name != m.run.Branch {
		m.emitForRun(BranchRenamed{Name: name})
	}
}

// followMove records that someone else has moved the branch. The tasks that were taken off it are no longer merged,
// and those that wait for them are skipped.
func (m *mergeRules) followMove(move BranchMoved, dropped []Commit) {
	m.emitForRun(move)
	if len(dropped) == 0 {
		return
	}
	for _, t := range m.run.Tasks {
		if t.Stage == TaskDone && t.Merged != nil && slices.Contains(dropped, t.Merged.To) {
			m.emitForTask(t, TaskDropped{})
			m.tasks.skipDependents(t)
		}
	}
}
