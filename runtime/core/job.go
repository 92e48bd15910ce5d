package core

import (
	"slices"
	"time"
)

// Job is an effect that has one result and no agent. Exactly one of its pointers is set. A job may be done twice, for
// example after a crash, and that must have the same effect as doing it once.
type Job struct {
	ID       JobID        `json:"id"`
	Task     TaskID       `json:"task,omitempty"`
	Check    *CheckJob    `json:"check,omitempty"`
	Merge    *MergeJob    `json:"merge,omitempty"`
	Advance  *AdvanceJob  `json:"advance,omitempty"`
	Snapshot *SnapshotJob `json:"snapshot,omitempty"`
	Timer    *TimerJob    `json:"timer,omitempty"`
	Proof    *ProofJob    `json:"proof,omitempty"`
	Overlay  *OverlayJob  `json:"overlay,omitempty"`
	NetDiff  *NetDiffJob  `json:"net_diff,omitempty"`
	// Agent is set if the job is part of a tester's or a reviewer's trial.
	Agent AgentID `json:"agent,omitempty"`
	// Round is the round of a check job that is in progress. It is empty for the first.
	Round CheckRound `json:"round,omitzero"`
	// Install and Setup are the run's commands of those names, as they were when a check or a proof job started.
	Install string `json:"install,omitempty"`
	Setup   string `json:"setup,omitempty"`
	// Error says why the job could not be done. The job then waits for a person to retry it.
	Error string `json:"error,omitempty"`
	// Tries counts the retries.
	Tries int `json:"tries,omitempty"`
}

// SnapshotJob commits a task's workspace. With Release, it then frees the workspace.
type SnapshotJob struct {
	Workspace WorkspaceSpec `json:"place"`
	Release   bool          `json:"release,omitempty"`
	// Discard says that the files need no commit, for example because they are already merged.
	Discard bool `json:"discard,omitempty"`
}

// TimerJob ends after a time. It limits the wait either for a message to be acknowledged or for a provider.
type TimerJob struct {
	// After and Message are set in a wait for an acknowledgement.
	After   time.Duration `json:"after,omitempty"`
	Message MessageID     `json:"message,omitempty"`

	// Until and Provider are set in a wait for a provider. Until is a time on the calendar, so it also holds across a
	// restart or while a laptop sleeps.
	Until    time.Time `json:"until,omitzero"`
	Provider string    `json:"provider,omitempty"`
}

// Kind names the kind of job, in its id and for people.
func (j *Job) Kind() string {
	switch {
	case j.Check != nil:
		return "check"
	case j.Proof != nil:
		return "proof"
	case j.Overlay != nil:
		return "overlay"
	case j.NetDiff != nil:
		return "diff"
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

// failureTitle returns the title of the halt when the job could not be done.
func (j *Job) failureTitle() string {
	switch {
	case j.Check != nil:
		return "The checks could not be run"
	case j.Proof != nil:
		return "The proof's experiments could not be run"
	case j.Overlay != nil:
		return "The tests could not be combined with the work"
	case j.NetDiff != nil:
		return "The run's changes could not be listed"
	case j.Merge != nil:
		return "The work could not be merged"
	case j.Advance != nil:
		return "The run's branch could not be moved"
	}
	return "The workspace could not be committed"
}

// missingFrom says what a worker's result lacks, if anything, so that an incomplete result never counts as a success.
func (j *Job) missingFrom(result JobEnded) string {
	switch {
	case j.Check != nil && j.skippedCommands(result.Checks):
		return "the worker did not run every check"
	case j.Proof != nil && result.Proof == nil, j.NetDiff != nil && result.NetDiff == nil:
		return "the worker gave no result"
	case j.Overlay != nil && result.Snapshot == nil:
		return "the worker gave no commit"
	case j.Snapshot != nil && !j.releases() && result.Snapshot == nil:
		return "the worker gave no commit"
	case (j.Merge != nil || j.Advance != nil) && result.Point.Commit == "":
		return "the worker gave no commit"
	}
	return ""
}

// skippedCommands reports whether a check job's results lack one of its commands, although none has failed. After a
// failure, such as that of setup, results may rightly be missing.
func (j *Job) skippedCommands(results []CheckResult) bool {
	withoutResult := except(j.currentRound().Commands, commandsOf(results))
	return len(withoutResult) > 0 && len(failures(results)) == 0
}

// RunsCommands reports whether the job runs the project's commands in a check's workspace.
func (j *Job) RunsCommands() bool { return j.Check != nil || j.Proof != nil }

func (j *Job) inProgress() bool      { return j.Error == "" }
func (j *Job) releases() bool        { return j.Snapshot != nil && j.Snapshot.Release }
func (j *Job) checks(p Purpose) bool { return j.Check != nil && j.Check.Purpose == p }

// advancesOver reports whether the job moves the run's branch so that the branch gains a task's commit.
func (j *Job) advancesOver(t *Task) bool {
	return j.Advance != nil && slices.Contains(j.Advance.Tasks, t.ID)
}

// stopsWithJudging reports whether the job is dropped when the judging of a task's attempt stops. Releasing a workspace
// and moving the branch cannot be stopped halfway, so such jobs are dropped only after they have failed.
func (j *Job) stopsWithJudging(t *Task) bool {
	if j.releases() || j.Advance != nil {
		return !j.inProgress() && (j.Task == t.ID || j.advancesOver(t))
	}
	if j.Agent != "" && t.Tests != nil && !t.Tests.Settled {
		// This is the tester's job. It goes on whatever happens to an attempt, and stops only when the task has ended.
		return j.Task == t.ID && t.Stage.Ended()
	}
	return j.Task == t.ID
}

// Jobs is the list of a run's jobs that are in progress or have failed, oldest first.
type Jobs []*Job

func (js Jobs) find(id JobID) *Job { return find(js, func(j *Job) bool { return j.ID == id }) }

func (js Jobs) has(match func(*Job) bool) bool { return slices.ContainsFunc(js, match) }

func (js Jobs) hasFor(t *Task) bool { return js.has(func(j *Job) bool { return j.Task == t.ID }) }

// advance returns the move of the run's branch that is in progress or has failed, or nil.
func (js Jobs) advance() *AdvanceJob {
	if job := find(js, func(j *Job) bool { return j.Advance != nil }); job != nil {
		return job.Advance
	}
	return nil
}

// advancingOver reports whether a job is moving the run's branch to include a task's commit. The commit may be on the
// branch already, although the task does not count as merged until the job has ended.
func (js Jobs) advancingOver(t *Task) bool {
	return js.has(func(j *Job) bool { return j.inProgress() && j.advancesOver(t) })
}

// JobStarted records a new job.
type JobStarted Job

func (f JobStarted) apply(r *Run, _ Event) {
	r.Jobs = append(r.Jobs, (*Job)(&f))
	r.Counts.Jobs++
	if f.Merge != nil {
		r.Queue.find(f.Task).Onto = f.Merge.Onto
	}
}

// JobRetried records that a failed job is to be tried again.
type JobRetried struct {
	Job JobID `json:"job"`
}

func (f JobRetried) apply(r *Run, _ Event) {
	job := r.Jobs.find(f.Job)
	job.Error = ""
	job.Tries++
}

// JobDropped records that a job's result is no longer wanted.
type JobDropped struct {
	Job JobID `json:"job"`
}

func (f JobDropped) apply(r *Run, _ Event) { r.Jobs = without(r.Jobs, r.Jobs.find(f.Job)) }
