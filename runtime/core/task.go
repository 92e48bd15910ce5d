package core

import (
	"slices"
	"time"

	"github.com/muster/muster/runtime/policy"
)

// TaskStatus is how far a task or an attempt has come.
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

// abandoned reports whether the task has ended without being merged.
func (s TaskStatus) abandoned() bool {
	return s == TaskFailed || s == TaskSkipped || s == TaskCancelled
}

// active reports whether the task has started and not ended.
func (s TaskStatus) active() bool { return s != TaskPending && !s.Ended() }

// Flag marks a run or a task with something that a reader of the result should know.
type Flag string

// The flags.
const (
	Flaky            Flag = "flaky"             // A check failed and then passed.
	SuspectedTimeout Flag = "suspected_timeout" // The executor ran out of time.
	Overridden       Flag = "overridden"        // A person accepted work that had been halted.
	Unchecked        Flag = "unchecked"         // No check applies, apart from waived ones and those of abandoned tasks.
	Waiver           Flag = "waived"            // One of the run's checks does not count.
	Partial          Flag = "partial"           // The run ended with tasks that were not merged.
	Unconfined       Flag = "unconfined"        // Agents can write wherever the user can.
	Unproven         Flag = "unproven"          // The task's tests were not shown to notice its change.
	TestsChanged     Flag = "tests_changed"     // The tests or checks as they were before fail on the task's code.
	Empty            Flag = "empty"             // The task changed no file and handed in no artifact.
)

// Task is a task with its progress. A fork's first event contains tasks, so these JSON names are part of the log.
type Task struct {
	TaskSpec
	// Number counts the run's tasks from 1, in the order in which they were created.
	Number int `json:"number"`
	// Approved says that the task comes from an approved plan, or is that of a conversation. What it says it will do is
	// then excused from the rules in package policy. It is false if the plan was Unread, or an agent has changed the task.
	Approved bool `json:"approved,omitempty"`
	// Held says that the task cannot start until it is delegated.
	Held bool `json:"held,omitempty"`
	// Parent is the agent that delegated the task, and Instructions is what it added.
	Parent       AgentID `json:"parent,omitempty"`
	Instructions string  `json:"instructions,omitempty"`
	// Unvetted are checks that an agent gave the task, and that nobody has allowed yet.
	Unvetted []string `json:"unvetted,omitempty"`
	// Backend is set if a person has chosen a backend that differs from the one in the executor's profile.
	Backend *Backend `json:"backend,omitempty"`
	// Revises is set if the task is a revision. It names the original task, even for a revision of a revision.
	Revises TaskID `json:"revises,omitempty"`
	// Continues is the agent whose session the task's first executor continues, if it can.
	Continues AgentID `json:"continues,omitempty"`
	// Join is set if the task is to merge other commits into the run's branch.
	Join *Join `json:"join,omitempty"`

	// Stage is never TaskBlocked: a task that waits for a person keeps its stage. While the task is in progress, Stage
	// is that of its latest attempt.
	Stage    TaskStatus `json:"stage"`
	Attempts []*Attempt `json:"attempts,omitempty"`
	// NextWorkspace holds the workspace from when the task starts until the attempt starts. It is nil at other times.
	NextWorkspace *Workspace `json:"next_workspace,omitempty"`
	// TakenOver says that a person is working in the task's workspace.
	TakenOver bool `json:"taken_over,omitempty"`
	// Mail waits here while the task has no executor.
	Mail []Mail `json:"mail,omitempty"`
	// Merged is the change that the task made to the run's branch.
	Merged *Span `json:"merged,omitempty"`
	// Why is the reason that the task was abandoned.
	Why   string `json:"why,omitempty"`
	Flags []Flag `json:"flags,omitempty"`

	// Rejections counts the attempts in a row that were rejected for faults of their own.
	Rejections int `json:"rejections,omitempty"`
	// MergeFailures counts the attempts that were approved and could not be merged.
	MergeFailures int `json:"collisions,omitempty"`
	// Turns counts the turns of the task's agents against limits.turns.
	Turns int `json:"turns,omitempty"`
	// Accepted are the violations of the rules in package policy that a person has accepted.
	Accepted []policy.Finding `json:"accepted,omitempty"`
	// Excused are the failing checks that a person has accepted.
	Excused []string `json:"excused,omitempty"`
	// Retired are the task's checks that a later plan has dropped.
	Retired []string `json:"retired,omitempty"`
	// ReturnedForProof says that the work has gone back for a better test. That happens only once.
	ReturnedForProof bool `json:"returned_for_proof,omitempty"`
	// Tests are those that a tester writes for the task. They are nil if it has no tester.
	// Reproductions are the faults that reviewers have shown with failing commands.
	Tests         *IndependentTests `json:"tests,omitempty"`
	Reproductions []Reproduction    `json:"reproductions,omitempty"`

	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	// Waited is the time that the task has waited for a person.
	Waited time.Duration `json:"waited,omitempty"`

	taskLinks
	// agents are the task's agents that have not ended, or whose last turn is still stopping.
	agents []*Agent
	// items are the open inbox items that concern the task.
	items Inbox
}

// Span is a change: everything that To has and From does not.
type Span struct {
	From Commit `json:"from"`
	To   Commit `json:"to"`
}

// Diff returns the change that the task merged, or else its latest work. For a task that has started and has no work
// yet, the span is empty. Diff is nil for a task that has never started.
func (t *Task) Diff() *Span {
	if t.Merged != nil {
		return t.Merged
	}
	if w := t.Workspace(); w.Files != "" {
		return &Span{From: w.Base, To: w.Files}
	}
	return nil
}

// Status returns the task's stage, or TaskBlocked while it waits for a person.
func (t *Task) Status() TaskStatus {
	waits := len(t.items) > 0 || t.TakenOver || slices.ContainsFunc(t.agents, (*Agent).Halted)
	if waits && !t.Stage.Ended() {
		return TaskBlocked
	}
	return t.Stage
}

// Attempt returns the latest attempt, or nil.
func (t *Task) Attempt() *Attempt {
	if len(t.Attempts) == 0 {
		return nil
	}
	return t.Attempts[len(t.Attempts)-1]
}

// Workspace returns NextWorkspace if that is set, and otherwise the workspace of the latest attempt. For a task that
// has never started, it returns an empty one.
func (t *Task) Workspace() *Workspace {
	if t.NextWorkspace != nil {
		return t.NextWorkspace
	}
	if a := t.Attempt(); a != nil && a.Workspace != nil {
		return a.Workspace
	}
	return &Workspace{}
}

// Executor returns the live agent that does the task's work, or nil.
func (t *Task) Executor() *Agent {
	return find(t.agents, func(a *Agent) bool { return a.Role.Writes() && a.Live() })
}

// UnmergedWork returns a commit with the task's changes, or "" if the task is merged or has none. If the workspace has
// no changes, as when the task has started again, the commit is that of the latest attempt that submitted some.
func (t *Task) UnmergedWork() Commit {
	if t.Stage == TaskDone {
		return ""
	}
	w := t.Workspace()
	// Without a snapshot, the workspace's files are not known, so they may have changes.
	if w.Files != w.Base && (w.Snapshot == nil || len(w.Snapshot.Changes) > 0) {
		return w.Files
	}
	for _, a := range slices.Backward(t.Attempts) {
		if a.Work != nil && len(a.Work.Changes) > 0 {
			return a.Work.Commit
		}
	}
	return ""
}

// beingWritten reports whether a turn that can change the task's workspace is in progress.
func (t *Task) beingWritten() bool {
	return slices.ContainsFunc(t.agents, func(a *Agent) bool { return a.Role.Writes() && a.Turn != nil })
}

func (t *Task) flag(f Flag) { t.Flags = union(t.Flags, []Flag{f}) }

// resetLimits gives a task its full number of rejections, merges and turns again, and forgets that it ended.
func (t *Task) resetLimits() {
	t.Rejections, t.MergeFailures, t.Turns = 0, 0, 0
	t.Why, t.Ended = "", time.Time{}
}

// TaskFlagged records a flag that a task got after it was merged.
type TaskFlagged struct {
	Flag Flag `json:"flag"`
}

func (f TaskFlagged) apply(r *Run, e Event) { r.Task(e.Task).flag(f.Flag) }

// TaskUpdated records a change to what a task asks for.
type TaskUpdated struct {
	Spec TaskSpec `json:"task"`
	// Unapproved says that an agent made the change, so no person has read the task as it is now.
	Unapproved bool     `json:"unapproved,omitempty"`
	Unvetted   []string `json:"unvetted,omitempty"`
}

func (f TaskUpdated) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.Approved, t.Unvetted = t.Approved && !f.Unapproved, f.Unvetted
	dependenciesChanged := !slices.Equal(t.DependsOn, f.Spec.DependsOn)
	t.TaskSpec = f.Spec
	if dependenciesChanged {
		r.linkAll()
	}
}

// TaskEnded records the end of a task, whether it was merged or not.
type TaskEnded struct {
	Status TaskStatus `json:"status"`
	Why    string     `json:"why,omitempty"`
}

func (f TaskEnded) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.Why, t.Ended, t.TakenOver = f.Why, e.Time, false
	if a := t.Attempt(); a != nil && a.Stage.active() {
		a.Stage = f.Status
	}
	if phase := chatPhaseOfTask(r, t.ID); phase == Talking || phase == Reporting {
		r.Chat.Phase = Abandoned
	}
	r.setStage(t, f.Status)
}

// taskRules end tasks, and stop the work that is in progress on them.
type taskRules struct {
	*decision
	inbox  *inboxRules
	jobs   *jobRules
	agents *agentRules
}

// end ends a task and releases its workspace. A workspace that a person has taken over is left alone, because they may
// still be working in it.
func (r *taskRules) end(t *Task, status TaskStatus, why string) {
	release := t.Stage.active() && !t.TakenOver
	r.emitForTask(t, TaskEnded{Status: status, Why: why})
	r.stopJudging(t)
	for _, a := range slices.Clone(t.agents) {
		r.agents.end(a)
	}
	r.inbox.withdraw(t.items)
	if release {
		r.releaseWorkspace(t)
	}
}

// releaseWorkspace frees a task's workspace. Files that were not merged are committed first.
func (r *taskRules) releaseWorkspace(t *Task) {
	// Without a snapshot, the workspace may have changed since its files were merged.
	allMerged := t.Stage == TaskDone && t.Workspace().Snapshot != nil
	release := &SnapshotJob{Workspace: r.run.workspaceSpec(t), Release: true, Discard: allMerged}
	r.jobs.start(t, Job{Snapshot: release})
}

// stopJudging stops the checks, the reviews and the merge of a task's attempt.
func (r *taskRules) stopJudging(t *Task) {
	r.jobs.drop(func(j *Job) bool { return j.stopsWithJudging(t) })
	if r.run.Queue.find(t.ID) != nil {
		r.emitForTask(t, MergeWithdrawn{})
	}
	for _, a := range filter(t.agents, func(a *Agent) bool { return a.Role.reviewsAttempt() }) {
		r.agents.end(a)
	}
}

// abandon ends a task without merging it, and skips every task that depends on it.
func (r *taskRules) abandon(t *Task, status TaskStatus, why string) {
	r.end(t, status, why)
	r.skipDependents(t)
}

func (r *taskRules) skipDependents(t *Task) {
	for _, next := range t.downstream() {
		r.end(next, TaskSkipped, "it depends on "+string(t.ID))
	}
}

// skipUnreachable skips the tasks that depend on abandoned ones. It is called when no plan can bring those back.
func (r *taskRules) skipUnreachable() {
	for _, t := range r.run.Tasks {
		if t.Stage.abandoned() {
			r.skipDependents(t)
		}
	}
}
