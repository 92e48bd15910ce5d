package core

import "time"

// Revise reopens an ended run with more to do.
type Revise struct {
	Text string
	// Head is the run's branch as it is now, with any commits that the person has added.
	Head Point
	// Join, if it is set, is the only thing to do. Text is then advice on how to do it.
	Join *Join
}

func (c Revise) decide(d *rules) error {
	if err := CanRevise(d.run); err != nil {
		return err
	}
	if err := checkText("the revision", c.Text); err != nil {
		return err
	}
	d.onRun(RunRevised{Text: c.Text})
	if c.Head != d.run.Tip {
		d.onRun(BranchMoved{Point: c.Head})
	}
	d.amend("", "Asked for a revision", c.Text)
	if c.Join != nil {
		d.planning.addJoinTask(
			"Merge the latest commits",
			"The person has made commits of their own since the run began.",
			*c.Join,
		)
	} else {
		d.planning.start(Round{Cause: ForRevision, Text: c.Text})
	}
	return nil
}

// RunRevised records a [Revise].
type RunRevised struct {
	Text string `json:"text"`
}

func (RunRevised) apply(r *Run, _ Event) {
	r.State, r.Summary, r.Ended = Planning, "", time.Time{}
	r.Final, r.FinalFailures = nil, 0
}

// Join is the merge of other commits into a run's branch: the person's own branch, so that the run can be applied, or
// commits that its pull request needs.
type Join struct {
	// Theirs is the newest of the other commits.
	Theirs Point `json:"theirs"`
	// Marked is the merge of the two branches, with conflict markers. The task starts from it, so that only the
	// resolution is judged. This commit never becomes part of the run's branch.
	Marked    Commit   `json:"marked"`
	Conflicts []string `json:"conflicts,omitempty"`
	// SameBranch says that Theirs is on the run's own branch, as it is on the remote. It then does not become the run's base.
	SameBranch bool `json:"same_branch,omitempty"`
}

// TaskJoins records that a task's work is a [Join].
type TaskJoins Join

func (f TaskJoins) apply(r *Run, e Event) { r.Task(e.Task).Join = (*Join)(&f) }

// addJoinTask adds the task that does a join. What it must do is known, so no planner is asked.
func (p *planningRules) addJoinTask(title, intro string, j Join) {
	spec := p.taskFromText("merge", title)
	spec.Objective = intro + " Those commits are merged into your checkout. Make the checks pass on the whole."
	if len(j.Conflicts) > 0 {
		spec.Objective += " First resolve the conflicts, which are marked, in " + shortList(j.Conflicts) +
			". A lockfile is not marked: regenerate it."
	}
	spec.Criteria = []string{"What the run did and what the merged commits do both still work, and neither is undone"}
	spec.Verification = p.run.FinalChecks()
	p.onRun(PlanApproved{Plan: Plan{Tasks: []TaskSpec{spec}}})
	p.onTask(p.run.Task(spec.ID), TaskJoins(j))
}
