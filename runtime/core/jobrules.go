package core

import (
	"cmp"
	"fmt"

	"github.com/muster/muster/runtime/text"
)

// JobEnded is a job's result. A worker reports it as a command, and the log records it as an event.
type JobEnded struct {
	Job    JobID         `json:"job"`
	Error  string        `json:"error,omitempty"`
	Checks []CheckResult `json:"checks,omitempty"`
	// Round is the number of the check job's round that gave the results. The first round is 0.
	Round int `json:"round,omitempty"`
	// Branch is set for an [AdvanceJob]. It says whether the user has renamed the branch or taken commits off it.
	Branch BranchState `json:"branch,omitzero"`
	// Point is the commit that a merge made, or the head of the branch after an advance.
	Point     Point        `json:"point,omitzero"`
	Conflicts []string     `json:"conflicts,omitempty"`
	Snapshot  *Snapshot    `json:"snapshot,omitempty"`
	Proof     *ProofResult `json:"proof,omitempty"`
	NetDiff   *NetDiff     `json:"net_diff,omitempty"`
}

func (f JobEnded) apply(r *Run, _ Event) {
	job := r.Jobs.find(f.Job)
	job.Error = f.Error
	if f.Error != "" {
		return
	}
	r.Jobs = without(r.Jobs, job)
	t := r.Task(job.Task)
	switch {
	case job.Check != nil:
		r.recordChecks(job, f.Checks)
	case job.Proof != nil:
		recordExperiments(r, t, f.Proof)
	case job.Overlay != nil:
		recordOverlay(r, job, f.Snapshot)
	case job.NetDiff != nil:
		r.NetDiff = f.NetDiff
	case job.Merge != nil:
		c := r.Queue.find(t.ID)
		c.Result, c.Conflicts = &f.Point, f.Conflicts
	case job.releases():
		t.Workspace().Dir = ""
		t.Workspace().record(f.Snapshot)
	case job.Snapshot != nil:
		t.Workspace().record(f.Snapshot)
		t.Attempt().Work = f.Snapshot
	}
}

// decide hands the result to the rules that started the job. It ignores the result of a job that is not in progress,
// since that result is late or a duplicate.
//
// A merge, the checks of a merge and the jobs of a trial have no case here. The rules that rules.advance repeats find
// their results in the state. The release of a workspace has no case either.
func (f JobEnded) decide(d *rules) error {
	job := d.run.Jobs.find(f.Job)
	if job == nil || !job.inProgress() {
		return nil
	}
	if f.Error == "" && f.Round != job.Round.N {
		return nil // The result is that of an earlier round.
	}
	f.Error = cmp.Or(f.Error, job.missingFrom(f))
	if job.Check != nil && f.Error == "" {
		results, ended := d.jobs.endRound(job, f.Checks)
		if !ended {
			return nil
		}
		f.Checks = results
	}
	d.emitForTaskID(job.Task, f)
	t := d.run.Task(job.Task)
	switch {
	case f.Error != "":
		d.jobs.failed(job)
	case job.checks(OnBaseline):
		d.baseline.checked(f.Checks)
	case job.checks(OnAttempt):
		d.attempts.checked(t, f.Checks)
	case job.checks(OnFinal):
		d.final.checked(f.Checks)
	case job.checks(OnReproduction):
		d.reproductions.checked(t, f.Checks)
	case job.Proof != nil:
		d.proofs.finished(t, f.Proof)
	case job.overlays(ForAttempt):
		d.attempts.inspect(t)
	case job.overlays(ForReproductions):
		d.reproductions.overlaid(t, f.Snapshot.Point)
	case job.NetDiff != nil:
		d.final.check()
	case job.Advance != nil:
		d.merging.advanced(job.Advance, f.Point, f.Branch)
	case job.Timer != nil && job.Timer.Provider != "":
		d.providers.endWait(job.Timer.Provider)
	case job.Timer != nil:
		d.turns.ackTimedOut(job.Timer.Message)
	case job.Snapshot != nil && !job.releases():
		d.attempts.inspect(t)
	}
	// A run that ends leaves a move of its branch to finish, so the rest of the cleaning up is done now.
	if d.run.State.Ended() && job.Advance != nil {
		d.lifecycle.cleanUp()
	}
	return nil
}

// jobRules start and drop jobs, and ask a person about one that has failed.
type jobRules struct {
	*decision
	inbox *inboxRules
}

// start starts a job for a task, or for the run if t is nil.
func (j *jobRules) start(t *Task, job Job) {
	job.ID = JobID(fmt.Sprintf("%s.%d", job.Kind(), j.run.Counts.Jobs+1))
	if t != nil {
		job.Task = t.ID
	}
	if job.RunsCommands() {
		job.Install, job.Setup = j.run.installCommand(), j.run.setupCommand()
	}
	j.emitForTaskID(job.Task, JobStarted(job))
}

// startForRun starts a job that belongs to no task.
func (j *jobRules) startForRun(job Job) { j.start(nil, job) }

// check starts a job that runs those of the commands that have not yet passed on a tree. On an attempt, the job runs
// the git hooks too. It reports whether there was anything to run. The task is nil for the final checks.
func (j *jobRules) check(t *Task, purpose Purpose, at Point, commands []string) (started bool) {
	commands = j.run.notYetPassed(at.Tree, commands)
	job := &CheckJob{Purpose: purpose, At: at, Base: j.run.Base.Commit, Commands: commands}
	switch purpose {
	case OnAttempt:
		job.Base = t.Attempt().Base
		hooks := except(j.run.unwaived(j.run.Checkout.hookChecks()), t.Excused)
		if len(hooks) > 0 && !changesNothing(t) {
			job.addHooks(hooks, HookInput{Parent: job.Base, Message: commitMessage(j.run, t)})
		}
	case OnMerge:
		job.Base = j.run.Queue.find(t.ID).Onto
	}
	if len(job.Commands) == 0 {
		return false
	}
	j.start(t, Job{Check: job})
	return true
}

// drop drops the jobs that match, together with the halts of those that have failed.
func (j *jobRules) drop(match func(*Job) bool) {
	for _, job := range filter(j.run.Jobs, match) {
		j.emitForTaskID(job.Task, JobDropped{Job: job.ID})
		if !job.inProgress() {
			j.inbox.withdraw(filter(j.run.Inbox, func(item *Item) bool { return item.Job == job.ID }))
		}
	}
}

// failed asks a person about a job that could not be done, unless nothing depends on it. A workspace that could not be
// released stays on disk, and its task still says where it is.
func (j *jobRules) failed(job *Job) {
	if j.run.State.Ended() || (job.releases() && j.run.Task(job.Task).Stage.Ended()) {
		j.drop(func(other *Job) bool { return other == job })
		return
	}
	options := []Option{Retry, Abort}
	if job.Task != "" {
		options = []Option{Retry, Skip, Abort}
	}
	j.inbox.open(Item{
		Kind:    HaltItem,
		Cause:   HaltJob,
		Task:    job.Task,
		Job:     job.ID,
		Title:   job.failureTitle() + ": " + text.Line(job.Error, maxCauseInTitle),
		Detail:  job.Error,
		Options: options,
	})
}
