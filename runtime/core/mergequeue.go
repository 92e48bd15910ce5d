package core

import "time"

// MergeQueue holds the approved attempts that wait to join the run's branch, oldest first.
//
// Each candidate is merged onto the one before it, on the assumption that the earlier one will pass. Up to
// limits.parallel are checked at the same time. Those at the front that have passed then land, which means that the
// branch moves to include them. A candidate that fails is blamed only when all before it have landed, apart from those
// that wait for a person. Those behind it are merged again without it.
type MergeQueue []*Candidate

// Candidate is an approved attempt in the merge queue.
type Candidate struct {
	Task TaskID `json:"task"`
	// Onto is the commit that the attempt is merged onto. It is empty until the merge starts.
	Onto Commit `json:"onto,omitempty"`
	// Result is the merged commit. If there are Conflicts, its files have conflict markers.
	Result    *Point   `json:"result,omitempty"`
	Conflicts []string `json:"conflicts,omitempty"`
	// Failed are the checks that failed on Result.
	Failed []CheckResult `json:"failed,omitempty"`
}

// broken reports whether the candidate cannot land as it is.
func (c *Candidate) broken() bool { return len(c.Conflicts) > 0 || len(c.Failed) > 0 }

func (q MergeQueue) find(id TaskID) *Candidate {
	return find(q, func(c *Candidate) bool { return c.Task == id })
}

func (q *MergeQueue) add(id TaskID)    { *q = append(*q, &Candidate{Task: id}) }
func (q *MergeQueue) remove(id TaskID) { *q = without(*q, q.find(id)) }

// reset forgets a candidate's merge and its results. The candidate keeps its place.
func (q MergeQueue) reset(id TaskID) { *q.find(id) = Candidate{Task: id} }

// MergeJob makes one commit on Onto that holds the change of Work.
type MergeJob struct {
	Onto Commit `json:"onto"`
	Work Commit `json:"work"`
	// With is a second parent for the commit. Work already contains its history.
	With    Commit    `json:"with,omitempty"`
	Message string    `json:"message"`
	Time    time.Time `json:"time"`
}

// AdvanceJob moves the run's branch to the commit To, if the branch is still at From.
type AdvanceJob struct {
	Branch string `json:"branch"`
	From   Commit `json:"from"`
	To     Commit `json:"to"`
	// Tasks are the tasks whose commits the branch gains, in order.
	Tasks []TaskID `json:"tasks"`
}

// MergeQueued records that an attempt has joined the merge queue.
type MergeQueued struct{}

func (MergeQueued) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.Rejections = 0
	r.Queue.add(t.ID)
	r.setAttemptStage(t, TaskMerging)
}

// MergeRestacked records that a candidate must be merged again, because another commit now comes before it.
type MergeRestacked struct{}

func (MergeRestacked) apply(r *Run, e Event) { r.Queue.reset(e.Task) }

// MergeWithdrawn records that a candidate left the queue without landing.
type MergeWithdrawn struct{}

func (MergeWithdrawn) apply(r *Run, e Event) { r.Queue.remove(e.Task) }

// TaskMerged records that the run's branch has moved to a task's commit.
type TaskMerged struct {
	Point
}

func (f TaskMerged) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.Merged, r.Tip = &Span{From: r.Tip.Commit, To: f.Commit}, f.Point
	r.TipUnchecked = false
	if t.Join != nil {
		// The commits that were joined are not part of the task's change. Unless they were pushed to the run's own branch,
		// they are not part of the run's change either, so they become its base.
		t.Merged.From = t.Workspace().Base
		if !t.Join.SameBranch {
			r.Base.Point = t.Join.Theirs
		}
	}
	r.Queue.remove(t.ID)
}

// BranchMoved records that someone other than muster has moved the run's branch.
type BranchMoved struct {
	Point
	// Checked says that the run's checks have passed on the new tip.
	Checked bool `json:"checked,omitempty"`
	// NetDiff is all that differs between the run's base and the new tip, if that is known.
	NetDiff *NetDiff `json:"net_diff,omitempty"`
}

func (f BranchMoved) apply(r *Run, _ Event) {
	r.Tip, r.TipUnchecked = f.Point, !f.Checked
	if f.NetDiff != nil {
		r.NetDiff = f.NetDiff
	}
}

// TaskRebased records that a task's workspace is to be refilled with Files, which are compared with Base. They are the
// attempt merged with the run's branch, or the attempt with a tester's or a reviewer's files.
type TaskRebased struct {
	Base      Commit   `json:"base"`
	Files     Commit   `json:"files"`
	Conflicts []string `json:"conflicts,omitempty"`
}

func (f TaskRebased) apply(r *Run, e Event) {
	r.Task(e.Task).Workspace().refill(f.Base, f.Files, f.Conflicts)
}
