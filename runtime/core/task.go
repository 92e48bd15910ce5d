package core

import (
	"slices"
	"time"

	"github.com/muster/muster/runtime/policy"
)

// TaskStatus is how a task stands.
type TaskStatus string

// The statuses of a task.
const (
	TaskPending   TaskStatus = "pending"
	TaskRunning   TaskStatus = "running"
	TaskChecking  TaskStatus = "checking"
	TaskReviewing TaskStatus = "reviewing"
	TaskMerging   TaskStatus = "merging"
	TaskBlocked   TaskStatus = "blocked"
	TaskDone      TaskStatus = "done"
	TaskFailed    TaskStatus = "failed"
	TaskSkipped   TaskStatus = "skipped"
	TaskCancelled TaskStatus = "cancelled"
)

// Ended reports whether nothing more will be done on the task.
func (s TaskStatus) Ended() bool { return s == TaskDone || s.abandoned() }

func (s TaskStatus) abandoned() bool {
	return s == TaskFailed || s == TaskSkipped || s == TaskCancelled
}
func (s TaskStatus) active() bool { return s != TaskPending && !s.Ended() }

// Flag marks a run or a task with something that a reader of the result should know.
type Flag string

// The flags.
const (
	Flaky            Flag = "flaky"             // a check failed and then passed
	SuspectedTimeout Flag = "suspected_timeout" // the executor was cut off
	Overridden       Flag = "overridden"        // a person accepted what was rejected
	Unchecked        Flag = "unchecked"         // the run has no check at all
	Waiver           Flag = "waived"            // a check of the run's does not count
	Partial          Flag = "partial"           // the run ended with tasks that were not merged
	Unconfined       Flag = "unconfined"        // agents can write wherever the user can
)

// Task is a task with its progress.
type Task struct {
	TaskSpec
	Number   int     `json:"number"`             // from 1, in order of creation
	Approved bool    `json:"approved,omitempty"` // it comes from an approved plan
	Held     bool    `json:"held,omitempty"`     // it waits to be delegated
	Parent   AgentID `json:"parent,omitempty"`   // who delegated it
	// Unvetted are checks that an agent gave it, and that nobody has allowed yet.
	Unvetted []string `json:"unvetted,omitempty"`
	// Instructions came with the delegation.
	Instructions string `json:"instructions,omitempty"`
	// Backend replaces its executor's, by a person's choice.
	Backend *Backend `json:"backend,omitempty"`

	// Stage is its status, but for TaskBlocked: a task that waits for a person keeps its stage.
	Stage     TaskStatus `json:"stage"`
	Step      int        `json:"step,omitempty"` // in Workflow.Steps
	TakenOver bool       `json:"taken_over,omitempty"`
	Why       string     `json:"why,omitempty"` // it was abandoned
	Flags     []Flag     `json:"flags,omitempty"`
	Attempts  []*Attempt `json:"attempts,omitempty"`
	Mail      []Mail     `json:"mail,omitempty"` // for the executor that it does not have yet

	Base      Commit    `json:"base,omitempty"`  // what its work is compared with
	Files     Commit    `json:"files,omitempty"` // what its workspace was last known to hold
	Epoch     int       `json:"epoch,omitempty"` // counts the times that muster has filled the workspace
	Conflicts []string  `json:"conflicts,omitempty"`
	Work      *Snapshot `json:"work,omitempty"` // nil while the workspace may have changed since
	Dir       string    `json:"dir,omitempty"`  // its workspace, until that is released
	Join      *Join     `json:"join,omitempty"`
	Merged    *Span     `json:"merged,omitempty"`

	Rejections    int              `json:"rejections,omitempty"` // in a row
	MergeFailures int              `json:"collisions,omitempty"` // failed merges
	Turns         int              `json:"turns,omitempty"`
	Accepted      []policy.Finding `json:"accepted,omitempty"` // by a person, in spite of the rules
	Excused       []string         `json:"excused,omitempty"`  // checks that a person accepted as failing

	Started time.Time     `json:"started,omitzero"`
	Ended   time.Time     `json:"ended,omitzero"`
	Waited  time.Duration `json:"waited,omitempty"` // for a person

	links
}

// Span is a change: what To has that From has not.
type Span struct {
	From Commit `json:"from"`
	To   Commit `json:"to"`
}

// Diff is the run's change: all that its branch has gained.
func (r *Run) Diff() Span { return Span{r.Base.Commit, r.Tip.Commit} }

// Diff is a task's change: what was merged, or else its latest work. It is nil for a task with neither.
func (t *Task) Diff() *Span {
	switch {
	case t.Merged != nil:
		return t.Merged
	case t.Files != "":
		return &Span{t.Base, t.Files}
	}
	return nil
}

// Status is the task's stage, or TaskBlocked while it waits for a person.
func (t *Task) Status() TaskStatus {
	waits := len(t.items) > 0 || t.TakenOver ||
		slices.ContainsFunc(t.crew, func(a *Agent) bool { return a.Live() && a.Parked })
	if waits && !t.Stage.Ended() {
		return TaskBlocked
	}
	return t.Stage
}

// Attempt is the latest attempt, or nil.
func (t *Task) Attempt() *Attempt {
	if len(t.Attempts) == 0 {
		return nil
	}
	return t.Attempts[len(t.Attempts)-1]
}

// Executor is the live agent that does the task's work, or nil.
func (t *Task) Executor() *Agent {
	return find(t.crew, func(a *Agent) bool { return a.Role.Writes() && a.Live() })
}

// HoldsWork reports whether a task that is not merged has files that may differ from its base, or once did in an attempt.
func (t *Task) HoldsWork() bool {
	changes := func(a *Attempt) bool { return a.Work != nil && len(a.Work.Changes) > 0 }
	return t.Stage != TaskDone && t.Files != t.Base &&
		(t.Work == nil || len(t.Work.Changes) > 0 || slices.ContainsFunc(t.Attempts, changes))
}

func (t *Task) flag(f Flag) { t.Flags = union(t.Flags, []Flag{f}) }

// TaskFlagged records a flag that a task earned after it was merged.
type TaskFlagged struct {
	Flag Flag `json:"flag"`
}

func (f TaskFlagged) apply(r *Run, e Event) { r.Task(e.Task).flag(f.Flag) }

// putTask adds a pending task, or makes one that was not merged start afresh.
// The caller relinks.
func (r *Run) putTask(spec TaskSpec) *Task {
	t := r.Task(spec.ID)
	if t == nil {
		t = &Task{Number: len(r.Tasks) + 1}
		r.Tasks, r.tasks[spec.ID] = append(r.Tasks, t), t
	}
	t.TaskSpec, t.Stage, t.Held = spec, TaskPending, false
	t.Parent, t.Instructions, t.Unvetted, t.Accepted, t.Excused, t.Join = "", "", nil, nil, nil, nil
	t.forgive()
	return t
}

// forgive gives a task its full allowance again.
func (t *Task) forgive() {
	t.Rejections, t.MergeFailures, t.Turns, t.Why, t.Ended = 0, 0, 0, "", time.Time{}
}

// TaskUpdated records a change to what a task asks for.
type TaskUpdated struct {
	Spec TaskSpec `json:"task"`
	// Unapproved says that an agent made the change, so no person has read the task as it now is.
	Unapproved bool     `json:"unapproved,omitempty"`
	Unvetted   []string `json:"unvetted,omitempty"`
}

func (f TaskUpdated) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.Approved, t.Unvetted = t.Approved && !f.Unapproved, f.Unvetted
	relink := !slices.Equal(t.DependsOn, f.Spec.DependsOn)
	t.TaskSpec = f.Spec
	if relink {
		r.relink()
	}
}

// TaskEnded records a task's end, merged or not.
type TaskEnded struct {
	Status TaskStatus `json:"status"`
	Why    string     `json:"why,omitempty"`
}

func (f TaskEnded) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.Why, t.Ended, t.TakenOver = f.Why, e.Time, false
	r.setStage(t, f.Status)
}

// endTask ends a task and frees its workspace, committing first what was not merged.
// One that a person has taken over stays as it is, since they may still be working there.
func (d *decision) endTask(t *Task, status TaskStatus, why string) {
	frees := t.Stage.active() && !t.TakenOver
	d.onTask(t, TaskEnded{status, why})
	d.interrupt(t)
	for _, a := range slices.Clone(t.crew) {
		d.endAgent(a)
	}
	d.withdraw(t.items)
	if frees {
		d.release(t)
	}
}

func (d *decision) release(t *Task) {
	d.startJob(
		t,
		Job{
			Snapshot: &SnapshotJob{Workspace: d.workspaceOf(t), Release: true, Discard: t.Stage == TaskDone && t.Work != nil},
		},
	)
}

// interrupt stops the judging of a task's attempt: its checks, reviews and merge.
func (d *decision) interrupt(t *Task) {
	d.dropJobs(func(j *Job) bool { return j.concerns(t) })
	if d.candidate(t.ID) != nil {
		d.onTask(t, MergeWithdrawn{})
	}
	for _, a := range filter(t.crew, func(a *Agent) bool { return a.Role == Reviewer }) {
		d.endAgent(a)
	}
}

// skip abandons a task and all that depend on it.
func (d *decision) skip(t *Task, status TaskStatus, why string) {
	d.endTask(t, status, why)
	d.skipDependents(t)
}

func (d *decision) skipDependents(t *Task) {
	for _, next := range t.downstream() {
		d.endTask(next, TaskSkipped, "it depends on "+string(t.ID))
	}
}
