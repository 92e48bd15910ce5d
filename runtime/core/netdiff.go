package core

import "slices"

// NetDiffJob works out a run's overall change, from its base to its tip. The job is needed if two tasks have changed
// the same file, or a person has added commits, because the tasks' own changes then do not add up to the run's.
type NetDiffJob struct {
	Span
	// Untested lists untested lines, whose numbers must be brought up to date with later changes to their files.
	Untested []LinesAt `json:"untested,omitempty"`
}

// LinesAt is a list of lines, with the commit that their numbers refer to.
type LinesAt struct {
	Commit Commit         `json:"commit"`
	Lines  []UntestedLine `json:"lines"`
}

// NetDiff is the result of a [NetDiffJob].
type NetDiff struct {
	Span
	Changes []Change `json:"changes,omitempty"`
	// Untested leaves out the lines that have been changed or removed since they were tried.
	Untested []UntestedLine `json:"untested,omitempty"`
}

// netDiffJob returns the job for a run whose tasks have all ended. It is nil if the tasks' own changes say enough.
func netDiffJob(r *Run) *NetDiffJob {
	changed, needed := map[string]bool{}, hasPersonsCommits(r)
	for _, t := range r.Tasks {
		for _, c := range mergedChanges(t) {
			needed = needed || changed[c.Path]
			changed[c.Path] = true
		}
	}
	if !needed {
		return nil
	}
	return &NetDiffJob{Span: r.Diff(), Untested: untestedLines(r)}
}

// hasPersonsCommits reports whether the branch has commits that no task made. That is so if the tasks' commits fail to
// form one line from the run's base to its tip.
func hasPersonsCommits(r *Run) bool {
	merged := filter(r.Tasks, func(t *Task) bool { return t.Merged != nil })
	// In such a line, the base and each task's commit are either the tip or the parent of another task's commit.
	isTipOrParent := map[Commit]bool{r.Tip.Commit: true}
	for _, t := range merged {
		isTipOrParent[t.Merged.From] = true
	}
	breaksLine := func(t *Task) bool { return !isTipOrParent[t.Merged.To] }
	return !isTipOrParent[r.Base.Commit] || slices.ContainsFunc(merged, breaksLine)
}

// mergedChanges returns the files that a task has changed on the run's branch. It returns none for a join.
func mergedChanges(t *Task) []Change {
	if t.Merged == nil || t.Join != nil {
		return nil
	}
	if a := t.Attempt(); a != nil && a.Work != nil {
		return a.Work.Changes
	}
	return nil
}

// untestedLines returns the untested lines of each merged task. A revision's proof replaces that of what it revises.
func untestedLines(r *Run) (all []LinesAt) {
	for _, t := range tasksWithCurrentProof(r) {
		if a := t.Attempt(); a.Experiments != nil && len(a.Experiments.Faults.Untested) > 0 {
			all = append(all, LinesAt{Commit: a.Work.Commit, Lines: a.Experiments.Faults.Untested})
		}
	}
	return all
}

// tasksWithCurrentProof returns the done tasks whose proofs describe the run's result.
func tasksWithCurrentProof(r *Run) []*Task {
	replaced := map[*Task]bool{}
	for _, t := range r.Tasks {
		if t.Merged != nil && t.Kind.NeedsProof() {
			for _, earlier := range earlierVersionsOf(r, t) {
				replaced[earlier] = true
			}
		}
	}
	return filter(r.Tasks, func(t *Task) bool { return t.Stage == TaskDone && t.Attempt() != nil && !replaced[t] })
}
