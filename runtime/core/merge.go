package core

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/text"
)

// Candidate is an approved attempt in the merge queue.
//
// Each is merged onto the one before it, as if that had passed, and all are
// checked at once. The branch moves over those at the front that have passed.
// One that fails is to blame only when all before it have landed; those behind
// it are merged again without it.
type Candidate struct {
	Task      TaskID        `json:"task"`
	Onto      Commit        `json:"onto,omitempty"`   // empty until its merge starts
	Result    *Point        `json:"result,omitempty"` // with conflict markers, if Conflicts
	Conflicts []string      `json:"conflicts,omitempty"`
	Failed    []CheckResult `json:"failed,omitempty"`
}

// MergeJob makes one commit on Onto that holds Work's change.
type MergeJob struct {
	Onto    Commit    `json:"onto"`
	Work    Commit    `json:"work"`
	With    Commit    `json:"with,omitempty"` // a second parent, whose history Work has too
	Message string    `json:"message"`
	Time    time.Time `json:"time"`
}

// AdvanceJob moves the run's branch, if it is still at From.
type AdvanceJob struct {
	Branch string   `json:"branch"`
	From   Commit   `json:"from"`
	To     Commit   `json:"to"`
	Tasks  []TaskID `json:"tasks"`
}

func (r *Run) candidate(id TaskID) *Candidate {
	return find(r.Queue, func(c *Candidate) bool { return c.Task == id })
}

// advancing is the move of the branch that is in progress or halted, or else one that goes nowhere.
func (r *Run) advancing() AdvanceJob {
	if job := find(r.Jobs, func(j *Job) bool { return j.Advance != nil }); job != nil {
		return *job.Advance
	}
	return AdvanceJob{To: r.Tip.Commit}
}

// landing reports whether the branch may be moving over a task's commit right now.
func (r *Run) landing(t *Task) bool {
	return slices.ContainsFunc(r.Jobs, func(j *Job) bool {
		return j.Advance != nil && j.Error == "" && slices.Contains(j.Advance.Tasks, t.ID)
	})
}

// MergeQueued records that an attempt was approved.
type MergeQueued struct{}

func (MergeQueued) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.Rejections = 0
	r.Queue = append(r.Queue, &Candidate{Task: t.ID})
	r.setStage(t, TaskMerging)
}

// MergeRestacked records that what a candidate was merged onto will not land.
type MergeRestacked struct{}

func (MergeRestacked) apply(r *Run, e Event) { *r.candidate(e.Task) = Candidate{Task: e.Task} }

// MergeWithdrawn records that a candidate left the queue.
type MergeWithdrawn struct{}

func (MergeWithdrawn) apply(r *Run, e Event) { r.Queue = without(r.Queue, r.candidate(e.Task)) }

// TaskMerged records that the branch has moved to a task's commit.
type TaskMerged struct {
	Point
}

func (f TaskMerged) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.Merged, r.Tip = &Span{r.Tip.Commit, f.Commit}, f.Point
	if t.Join != nil {
		// The person's commits are no part of the run's change, nor of the task's.
		t.Merged.From, r.Base.Point = t.Base, t.Join.Theirs
	}
	MergeWithdrawn{}.apply(r, e)
}

// BranchMoved records that someone else has put commits on the run's branch.
type BranchMoved struct {
	Point
}

func (f BranchMoved) apply(r *Run, _ Event) { r.Tip = f.Point }

// TaskRebased records that a task's workspace is to be brought up to the branch.
type TaskRebased struct {
	Base      Commit   `json:"base"`
	Files     Commit   `json:"files"`
	Conflicts []string `json:"conflicts,omitempty"`
}

func (f TaskRebased) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.Base, t.Files, t.Conflicts, t.Work = f.Base, f.Files, f.Conflicts, nil
	t.Epoch++
}

func (d *decision) enqueue(t *Task) { d.onTask(t, MergeQueued{}) }

// workQueue takes every candidate as far as it can go.
func (d *decision) workQueue() {
	d.passEmpty()
	var passed []*Candidate
	onto, line, front := d.lineUp()
	for _, c := range line {
		t := d.Task(c.Task)
		if !d.stack(t, c, onto) {
			break
		}
		if len(c.Conflicts) > 0 || len(c.Failed) > 0 {
			if front && len(passed) == 0 && d.quiet(t) {
				d.sendBack(t, c)
				return
			}
			front = false
			continue
		}
		onto = c.Result.Commit
		checking := d.busy(t) || d.check(t, OnMerge, *c.Result, d.checksOf(t))
		front = front && !checking && d.quiet(t)
		if front {
			passed = append(passed, c)
		}
	}
	if len(passed) > 0 {
		d.land(passed)
	}
}

// passEmpty ends the candidates that change nothing, and so have no commit.
func (d *decision) passEmpty() {
	for _, c := range slices.Clone(d.Queue) {
		if t := d.Task(c.Task); t.empty() && t.Status() != TaskBlocked && d.quiet(t) {
			d.endTask(t, TaskDone, "")
		}
	}
}

func (t *Task) empty() bool { return len(t.Attempt().Work.Changes) == 0 && t.Join == nil }

// lineUp picks the candidates to work on and the commit that they go onto, and
// says whether the branch is there already. One that waits for a person holds up no other.
func (r *Run) lineUp() (onto Commit, line []*Candidate, front bool) {
	moving := r.advancing()
	line = filter(r.Queue, func(c *Candidate) bool {
		t := r.Task(c.Task)
		return !slices.Contains(moving.Tasks, t.ID) && t.Status() != TaskBlocked && !t.empty()
	})
	return moving.To, line[:min(len(line), r.Settings.Limits.Parallel)], len(moving.Tasks) == 0
}

// quiet reports whether the task's executor has nothing left to hear or say
// that could change the attempt.
func (r *Run) quiet(t *Task) bool {
	a := t.Executor()
	return a.Turn == nil && a.Due == "" && len(a.Mail) == 0 && !r.awaitsAck(a) && t.unchanged()
}

func (r *Run) busy(t *Task) bool {
	return slices.ContainsFunc(r.Jobs, func(j *Job) bool { return j.Task == t.ID })
}

// stack sees to it that a candidate is merged onto a commit, and reports whether it is.
func (d *decision) stack(t *Task, c *Candidate, onto Commit) bool {
	if c.Onto == onto {
		return c.Result != nil
	}
	if c.Onto != "" {
		d.dropJobs(func(j *Job) bool { return j.Task == t.ID })
		d.onTask(t, MergeRestacked{})
	}
	job := &MergeJob{Onto: onto, Work: t.Attempt().Work.Commit, Message: d.commitMessage(t), Time: d.now}
	if t.Join != nil {
		job.With = t.Join.Theirs.Commit
	}
	d.startJob(t, Job{Merge: job})
	return false
}

func (r *Run) commitMessage(t *Task) string {
	body := ""
	if report := t.Attempt().Report; report != nil {
		body = strings.TrimSpace(text.Clean(report.Summary)) + "\n\n"
	}
	return fmt.Sprintf("%s\n\n%sMuster-Run: %s\nMuster-Task: %s\n", text.Line(t.Title, 200), body, r.Trace, t.ID)
}

func (d *decision) sendBack(t *Task, c *Candidate) {
	why := Rejection{By: ByMerge, Checks: c.Failed,
		Summary: "The work passed alone but fails together with what was merged meanwhile. The workspace now holds both."}
	locks := filter(c.Conflicts, policy.IsLockfile)
	if len(c.Conflicts) > 0 {
		why = Rejection{
			By: ByConflict,
			Summary: "The work conflicts with what was merged meanwhile, in " + listed(c.Conflicts) +
				". The workspace now holds both" + only(len(locks) < len(c.Conflicts), ", with the conflicts marked") + ".",
		}
	}
	if len(locks) > 0 {
		why.Summary += " Left as the branch has it, to be regenerated: " + listed(locks) + "."
	}
	d.onTask(t, TaskRebased{c.Onto, c.Result.Commit, c.Conflicts})
	d.onTask(t, MergeWithdrawn{})
	d.reject(t, why, FailRework)
}

func (d *decision) land(passed []*Candidate) {
	job := &AdvanceJob{Branch: d.Branch, From: d.Tip.Commit}
	for _, c := range passed {
		job.To, job.Tasks = c.Result.Commit, append(job.Tasks, c.Task)
	}
	d.startJob(nil, Job{Advance: job})
}

func (d *decision) advanced(job *AdvanceJob, head Point) {
	if head.Commit != job.To {
		d.onRun(BranchMoved{head})
		return
	}
	for _, id := range job.Tasks {
		t := d.Task(id)
		d.onTask(t, TaskMerged{*d.candidate(id).Result})
		d.endTask(t, TaskDone, "")
	}
}
