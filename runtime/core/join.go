package core

// Join is the merge of other commits into a run's branch: the person's own branch, so that the run can be applied, or
// commits that its pull request needs.
type Join struct {
	// Theirs is the newest of the other commits.
	Theirs Point `json:"theirs"`
	// Marked is the merge of the two branches, with conflict markers. The task starts from it, so that only the
	// resolution is judged. This commit never becomes part of the run's branch.
	Marked    Commit   `json:"marked"`
	Conflicts []string `json:"conflicts,omitempty"`
	// SameBranch says that someone pushed Theirs to the remote copy of the run's own branch. Theirs then does not become
	// the run's base, as it otherwise does.
	SameBranch bool `json:"same_branch,omitempty"`
}

// TaskJoins records that a task's work is a [Join].
type TaskJoins Join

func (f TaskJoins) apply(r *Run, e Event) { r.Task(e.Task).Join = (*Join)(&f) }

// addJoinTask adds the task that does a join. What it must do is known, so no planner is asked. The task's objective
// starts with intro, which says where the commits come from.
func (p *planningRules) addJoinTask(title, intro string, j Join) {
	spec := p.taskFromText("merge", title)
	spec.Objective = intro + " Those commits are merged into your checkout. Make the checks pass on the whole."
	if len(j.Conflicts) > 0 {
		spec.Objective += " First resolve the conflicts, which are marked, in " + shortList(j.Conflicts) +
			". A lockfile is not marked: regenerate it."
	}
	spec.Criteria = []string{"What the run did and what the merged commits do both still work, and neither is undone"}
	spec.Verification = p.run.FinalChecks()
	p.emitForRun(PlanApproved{Plan: Plan{Tasks: []TaskSpec{spec}}})
	p.emitForTask(p.run.Task(spec.ID), TaskJoins(j))
}
