package core

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/runtime/text"
)

// Job is an effect that has one result and no agent. Exactly one of its
// pointers is set. Doing it twice is the same as doing it once.
type Job struct {
	ID       JobID        `json:"id"`
	Task     TaskID       `json:"task,omitempty"`
	Check    *CheckJob    `json:"check,omitempty"`
	Merge    *MergeJob    `json:"merge,omitempty"`
	Advance  *AdvanceJob  `json:"advance,omitempty"`
	Snapshot *SnapshotJob `json:"snapshot,omitempty"`
	Timer    *TimerJob    `json:"timer,omitempty"`
	// Setup is the setup command for a check, as it stood when the job began.
	Setup string `json:"setup,omitempty"`

	Error string `json:"error,omitempty"` // why it could not be done; it then waits for a person
	Tries int    `json:"tries,omitempty"`
}

// SnapshotJob commits a task's workspace, frees it, or both.
type SnapshotJob struct {
	Workspace WorkspaceSpec `json:"place"`
	Release   bool          `json:"release,omitempty"`
	Discard   bool          `json:"discard,omitempty"` // its files are merged, and need no commit
}

// TimerJob ends after a time, in which a message should be acknowledged.
type TimerJob struct {
	After   time.Duration `json:"after"`
	Message MessageID     `json:"message"`
}

// Kind is the job's name in ids and for people.
func (j *Job) Kind() string {
	switch {
	case j.Check != nil:
		return "check"
	case j.Merge != nil:
		return "merge"
	case j.Advance != nil:
		return "advance"
	case j.releases():
		return "release"
	case j.Snapshot != nil:
		return "snapshot"
	}
	return "timer"
}

func (j *Job) releases() bool        { return j.Snapshot != nil && j.Snapshot.Release }
func (j *Job) checks(p Purpose) bool { return j.Check != nil && j.Check.Purpose == p }

func (r *Run) job(id JobID) *Job { return find(r.Jobs, func(j *Job) bool { return j.ID == id }) }

// JobStarted records that a job is owed.
type JobStarted Job

func (f JobStarted) apply(r *Run, _ Event) {
	r.Jobs = append(r.Jobs, (*Job)(&f))
	r.Counts.Jobs++
	if f.Merge != nil {
		r.candidate(f.Task).Onto = f.Merge.Onto
	}
}

// startJob starts a job for a task, or with none for the run.
func (d *decision) startJob(t *Task, job Job) {
	job.ID = JobID(fmt.Sprintf("%s.%d", job.Kind(), d.Counts.Jobs+1))
	if t != nil {
		job.Task = t.ID
	}
	if job.Check != nil {
		job.Setup = d.setup()
	}
	d.emit(job.Task, "", JobStarted(job))
}

// JobEnded is a job's result, as a worker reports it and as the log records it.
type JobEnded struct {
	Job       JobID         `json:"job"`
	Error     string        `json:"error,omitempty"`
	Checks    []CheckResult `json:"checks,omitempty"`
	Point     Point         `json:"point,omitzero"` // the merged commit, or the branch's head after an advance
	Conflicts []string      `json:"conflicts,omitempty"`
	Snapshot  *Snapshot     `json:"snapshot,omitempty"`
}

func (f JobEnded) apply(r *Run, _ Event) {
	job := r.job(f.Job)
	job.Error = f.Error
	if f.Error != "" {
		return
	}
	r.Jobs = without(r.Jobs, job)
	switch t := r.Task(job.Task); {
	case job.Check != nil:
		r.recordChecks(job, f.Checks)
	case job.Merge != nil:
		c := r.candidate(t.ID)
		c.Result, c.Conflicts = &f.Point, f.Conflicts
	case job.releases():
		t.Dir = ""
		t.keep(f.Snapshot)
	case job.Snapshot != nil:
		t.keep(f.Snapshot)
		t.Attempt().Work = f.Snapshot
	}
}

func (t *Task) keep(s *Snapshot) {
	if s != nil {
		t.Work, t.Files = s, s.Commit
	}
}

// decide ignores the result of a job that is no longer owed: it is late, or a repeat.
func (f JobEnded) decide(d *decision) error {
	job := d.job(f.Job)
	if job == nil || job.Error != "" {
		return nil
	}
	f.Error = cmp.Or(f.Error, job.lacking(f))
	d.emit(job.Task, "", f)
	switch t := d.Task(job.Task); {
	case f.Error != "":
		d.jobFailed(job)
	case job.checks(OnBaseline):
		d.baselineChecked(f.Checks)
	case job.checks(OnAttempt):
		d.attemptChecked(t, f.Checks)
	case job.checks(OnFinal):
		d.finalChecked(f.Checks)
	case job.Advance != nil:
		d.advanced(job.Advance, f.Point)
	case job.Timer != nil:
		d.unacknowledged(job.Timer.Message)
	case job.Snapshot != nil && !job.releases():
		d.inspect(t)
	}
	if d.State.Ended() && job.Advance != nil {
		d.standDown()
	}
	return nil
}

// lacking says what a result leaves out, so that silence never counts as a pass.
func (j *Job) lacking(result JobEnded) string {
	switch {
	case j.Check != nil && len(failures(result.Checks)) == 0 && len(result.Checks) < len(j.Check.Commands):
		return "the worker did not run every check"
	case j.Snapshot != nil && !j.releases() && result.Snapshot == nil,
		(j.Merge != nil || j.Advance != nil) && result.Point.Commit == "":
		return "the worker gave no commit"
	}
	return ""
}

// jobFailed asks a person, unless nothing hangs on the job. A workspace that
// could not be freed stays where it is, and its task still says where.
func (d *decision) jobFailed(job *Job) {
	if d.State.Ended() || (job.releases() && d.Task(job.Task).Stage.Ended()) {
		d.dropJobs(func(j *Job) bool { return j == job })
		return
	}
	options := []Option{Retry, Abort}
	if job.Task != "" {
		options = []Option{Retry, Skip, Abort}
	}
	d.raise(Item{Kind: HaltItem, Cause: HaltJob, Task: job.Task, Job: job.ID, Options: options,
		Title: job.failure() + ": " + text.Line(job.Error, 120), Detail: job.Error})
}

func (j *Job) failure() string {
	switch {
	case j.Check != nil:
		return "The checks could not be run"
	case j.Merge != nil:
		return "The work could not be merged"
	case j.Advance != nil:
		return "The run's branch could not be moved"
	}
	return "The workspace could not be committed"
}

// JobRetried records that a failed job is owed again.
type JobRetried struct {
	Job JobID `json:"job"`
}

func (f JobRetried) apply(r *Run, _ Event) {
	job := r.job(f.Job)
	job.Error = ""
	job.Tries++
}

// JobDropped records that a job's result is no longer wanted.
type JobDropped struct {
	Job JobID `json:"job"`
}

func (f JobDropped) apply(r *Run, _ Event) { r.Jobs = without(r.Jobs, r.job(f.Job)) }

func (d *decision) dropJobs(match func(*Job) bool) {
	for _, job := range filter(d.Jobs, match) {
		d.emit(job.Task, "", JobDropped{job.ID})
		if job.Error != "" {
			d.withdraw(filter(d.Inbox, func(item *Item) bool { return item.Job == job.ID }))
		}
	}
}

// concerns reports whether a job works on a task's attempt.
func (j *Job) concerns(t *Task) bool {
	return (j.Task == t.ID && (!j.releases() || j.Error != "")) ||
		(j.Advance != nil && j.Error != "" && slices.Contains(j.Advance.Tasks, t.ID))
}
