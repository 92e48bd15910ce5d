package core

import "fmt"

// Join is the person's own branch, to be merged into a run's so that the run can be applied.
type Join struct {
	Theirs Point `json:"theirs"`
	// Marked is the merge of the two, with conflict markers. The task starts from
	// it, so that only the resolution is judged. It never joins the branch.
	Marked    Commit   `json:"marked"`
	Conflicts []string `json:"conflicts,omitempty"`
}

// TaskJoins records that a task's work is a [Join].
type TaskJoins Join

func (f TaskJoins) apply(r *Run, e Event) { r.Task(e.Task).Join = (*Join)(&f) }

// join adds the task that does a join. What it must do is known, so no planner is asked.
func (d *decision) join(j Join) {
	spec := d.taskFor("merge", "Merge the latest commits")
	spec.Objective = "The person has made commits of their own since the run began. They are merged into your checkout. Make the checks pass on the whole."
	if len(j.Conflicts) > 0 {
		spec.Objective += fmt.Sprintf(
			" First resolve the conflicts, which are marked, in %s. A lockfile is not marked: regenerate it.",
			listed(j.Conflicts),
		)
	}
	spec.Criteria = []string{"What the run did and what the person did both still work, and neither is undone"}
	spec.Verification = d.FinalChecks()
	d.onRun(PlanApproved{Plan{Tasks: []TaskSpec{spec}}})
	d.onTask(d.Task(spec.ID), TaskJoins(j))
}
