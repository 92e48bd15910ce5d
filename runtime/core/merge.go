package core

import (
	"slices"

	"github.com/muster/muster/runtime/policy"
)

// mergeRules work through the [MergeQueue].
type mergeRules struct {
	*decision
	jobs     *jobRules
	tasks    *taskRules
	attempts *attemptRules
}

// processQueue takes every candidate as far as it can go. It merges, checks, lands or rejects each one. A candidate
// lands when the run's branch moves to its commit.
func (m *mergeRules) processQueue() {
	m.endEmptyCandidates()
	onto := m.run.Tip.Commit // The next candidate is merged onto this commit.
	var landing []TaskID     // The branch is already being moved to include the commits of these tasks.
	if advance := m.run.Jobs.advance(); advance != nil {
		onto = advance.To
		landing = advance.Tasks
	}
	var passed []*Candidate // These candidates can land now.
	// atFront says that every candidate before the current one has landed, or is in passed.
	atFront := len(landing) == 0
	for _, c := range m.candidates(landing) {
		t := m.run.Task(c.Task)
		if c.Onto != onto {
			m.startMerge(t, c, onto)
		}
		if c.Result == nil {
			break // The merge has not ended, so the candidates behind this one have no commit to be merged onto.
		}
		if c.broken() {
			// A candidate is blamed only when everything before it has landed.
			if atFront && len(passed) == 0 && m.attemptIsFinal(t) {
				m.sendBack(t, c)
				return
			}
			// Until then, the next candidate is merged onto the same commit as this one.
			atFront = false
			continue
		}
		onto = c.Result.Commit
		checking := m.run.Jobs.hasFor(t)
		if !checking {
			checking = m.jobs.check(t, OnMerge, *c.Result, m.run.checksOf(t))
		}
		atFront = atFront && !checking && m.attemptIsFinal(t)
		if atFront {
			passed = append(passed, c)
		}
	}
	if len(passed) > 0 {
		m.advanceBranch(passed)
	}
}

// endEmptyCandidates ends the tasks whose attempts change nothing. They need no commit.
func (m *mergeRules) endEmptyCandidates() {
	for _, c := range slices.Clone(m.run.Queue) {
		if t := m.run.Task(c.Task); changesNothing(t) && t.Status() != TaskBlocked && m.attemptIsFinal(t) {
			m.tasks.end(t, TaskDone, "")
		}
	}
}

// changesNothing reports whether a task's submitted attempt needs no commit. A join always needs one.
func changesNothing(t *Task) bool { return len(t.Attempt().Work.Changes) == 0 && t.Join == nil }

// candidates returns the candidates to work on, at most limits.parallel of them. It leaves out those that are landing
// already, and those that wait for a person, so that they do not hold up the rest.
func (m *mergeRules) candidates(landing []TaskID) []*Candidate {
	list := filter(m.run.Queue, func(c *Candidate) bool {
		t := m.run.Task(c.Task)
		return !slices.Contains(landing, t.ID) && t.Status() != TaskBlocked && !changesNothing(t)
	})
	return list[:min(len(list), m.run.Settings.Limits.Parallel)]
}

// attemptIsFinal reports whether the task's attempt can no longer change. That is so if its executor has no turn and
// nothing to read, and the workspace holds exactly what was submitted.
func (m *mergeRules) attemptIsFinal(t *Task) bool {
	a := t.Executor()
	if a.Turn != nil || a.needsPrompt() || m.run.Messages.AwaitsAckFrom(string(a.ID)) {
		return false
	}
	return t.Attempt().matchesWorkspace()
}

// startMerge starts merging a candidate onto a commit, and drops any earlier merge of it.
func (m *mergeRules) startMerge(t *Task, c *Candidate, onto Commit) {
	if c.Onto != "" {
		m.jobs.drop(func(j *Job) bool { return j.Task == t.ID })
		m.emitForTask(t, MergeRestacked{})
	}
	job := &MergeJob{Onto: onto, Work: t.Attempt().Work.Commit, Message: commitMessage(m.run, t), Time: m.now}
	if t.Join != nil {
		job.With = t.Join.Theirs.Commit
	}
	m.jobs.start(t, Job{Merge: job})
}

// sendBack rejects a broken candidate, and puts the result of its merge in the executor's workspace.
func (m *mergeRules) sendBack(t *Task, c *Candidate) {
	why := Rejection{
		By:      ByMerge,
		Summary: "The work passed alone but fails together with what was merged meanwhile. The workspace now holds both.",
		Checks:  c.Failed,
	}
	lockfiles := filter(c.Conflicts, policy.IsLockfile)
	if len(c.Conflicts) > 0 {
		summary := "The work conflicts with what was merged meanwhile, in " + shortList(c.Conflicts) +
			". The workspace now holds both"
		// A lockfile that conflicts gets no markers.
		if len(lockfiles) < len(c.Conflicts) {
			summary += ", with the conflicts marked"
		}
		why = Rejection{By: ByConflict, Summary: summary + "."}
	}
	if len(lockfiles) > 0 {
		why.Summary += " Left as the branch has it, to be regenerated: " + shortList(lockfiles) + "."
	}
	m.emitForTask(t, TaskRebased{Base: c.Onto, Files: c.Result.Commit, Conflicts: c.Conflicts})
	m.emitForTask(t, MergeWithdrawn{})
	m.attempts.reject(t, why, FailRework)
}

// advanceBranch starts the job that moves the run's branch to the last of the candidates that have passed.
func (m *mergeRules) advanceBranch(passed []*Candidate) {
	job := &AdvanceJob{Branch: m.run.Branch, From: m.run.Tip.Commit}
	for _, c := range passed {
		job.To, job.Tasks = c.Result.Commit, append(job.Tasks, c.Task)
	}
	m.jobs.startForRun(Job{Advance: job})
}

// advanced acts on the head that the branch has after an advance. If someone else moved the branch first, the
// candidates stay in the queue and are merged onto the new head.
func (m *mergeRules) advanced(job *AdvanceJob, head Point, branch BranchState) {
	m.followRename(branch.Name)
	if head.Commit != job.To {
		m.followMove(BranchMoved{Point: head}, branch.Dropped)
		return
	}
	for _, id := range job.Tasks {
		t := m.run.Task(id)
		m.emitForTask(t, TaskMerged{Point: *m.run.Queue.find(id).Result})
		m.tasks.end(t, TaskDone, "")
	}
}
