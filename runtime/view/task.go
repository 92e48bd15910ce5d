package view

import (
	"slices"
	"time"

	"github.com/muster/muster/runtime/core"
)

// Task is a task with its progress.
type Task struct {
	core.TaskSpec
	// Number counts the tasks from 1, in order of creation.
	Number       int             `json:"number"`
	Status       core.TaskStatus `json:"status"`
	Flags        []core.Flag     `json:"flags,omitempty"`
	Why          string          `json:"why,omitempty"`         // Why is the reason for which the task was given up.
	Critical     bool            `json:"critical,omitempty"`    // The task is on the longest chain of open tasks.
	Undelegated  bool            `json:"undelegated,omitempty"` // The task is waiting for the coordinator to hand it out.
	Revises      core.TaskID     `json:"revises,omitempty"`
	DelegatedBy  core.AgentID    `json:"delegated_by,omitempty"`
	Instructions string          `json:"instructions,omitempty"` // The coordinator added these to the task.
	TakenOver    bool            `json:"taken_over,omitempty"`
	// HandedOver says that the task was a conversation, in whose place the planner has made other tasks.
	HandedOver bool `json:"handed_over,omitempty"`
	// WaitsFor is the kind of the first inbox item of a blocked task.
	WaitsFor core.ItemKind `json:"waits_for,omitempty"`
	// Halt is the first halt item of a blocked task, if there is one. The halt of a failed job does not count.
	Halt core.ItemID `json:"halt,omitempty"`

	Executor core.AgentID `json:"executor,omitempty"` // Executor is the task's newest executor.
	Worker   string       `json:"worker,omitempty"`   // Worker has the task's workspace. It is empty for this machine.
	Dir      string       `json:"dir,omitempty"`      // Dir is the path of the task's workspace.
	Unmerged core.Commit  `json:"unmerged,omitempty"` // Unmerged holds the task's work, if that is not merged.
	Merged   *core.Span   `json:"merged,omitempty"`   // Merged is what the task added to the run's branch.
	// Proof is the proof of the task's latest attempt.
	Proof    *core.ProofStatus `json:"proof,omitempty"`
	Attempts []Attempt         `json:"attempts,omitempty"`

	Started time.Time   `json:"started,omitzero"`
	Ended   time.Time   `json:"ended,omitzero"`
	Spent   core.Spent  `json:"spent,omitzero"`
	Allowed TaskActions `json:"allowed,omitzero"`
}

// TaskActions says what a person may do with a task.
type TaskActions struct {
	Message  bool `json:"message,omitempty"`
	Retry    bool `json:"retry,omitempty"`
	Skip     bool `json:"skip,omitempty"`
	TakeOver bool `json:"take_over,omitempty"`
	// Revise says that a revision can go straight to its executor.
	Revise bool `json:"revise,omitempty"`
}

// Attempt is one try at a task.
type Attempt struct {
	Agent core.AgentID `json:"agent"`
	// Diff is the work that was handed in. It is nil until then.
	Diff    *core.Span         `json:"diff,omitempty"`
	Changes []core.Change      `json:"changes,omitempty"`
	Notes   []string           `json:"notes,omitempty"` // Notes say what the commit leaves out.
	Report  *core.Report       `json:"report,omitempty"`
	Checks  []core.CheckResult `json:"checks,omitempty"`
	Reviews []core.StepReview  `json:"reviews,omitempty"`
	// ChangedExpectations are the expectations of existing tests that the attempt changed.
	ChangedExpectations []core.ChangedExpectation `json:"moved,omitempty"`
	// Untested are the changed lines in which no test notices a small fault.
	Untested  []core.UntestedLine `json:"untested,omitempty"`
	Rejection *core.Rejection     `json:"rejection,omitempty"`
}

// Feedback returns the command that sends a person's text to the executor. For a halted executor, that must be a retry.
func (t *Task) Feedback(text string) core.Command {
	if t.Halt != "" {
		return core.Answer{Item: t.Halt, Option: core.Retry, Text: text}
	}
	return core.Steer{To: string(t.ID), Text: text}
}

// SoleTask returns the task to which a revision of the whole run can go directly. That is the run's only task, apart
// from earlier revisions of it. It is empty if there is no such task, or if that task cannot be revised now.
func (r *Run) SoleTask() core.TaskID {
	tasks := r.Tasks
	if len(tasks) > 0 && tasks[0].HandedOver { // The conversation that the run started as does not count.
		tasks = tasks[1:]
	}
	if len(tasks) == 0 || !tasks[0].Allowed.Revise {
		return ""
	}
	first := tasks[0].ID
	isOtherWork := func(t *Task) bool { return t.Revises != first }
	if slices.ContainsFunc(tasks[1:], isOtherWork) {
		return ""
	}
	return first
}

// LastChangedBy returns the merged task that last changed a file. It is empty if there is none.
func (r *Run) LastChangedBy(path string) core.TaskID {
	last := &Task{}
	for _, t := range r.Tasks {
		if t.Merged == nil || len(t.Attempts) == 0 || t.Ended.Before(last.Ended) {
			continue
		}
		mergedAttempt := t.Attempts[len(t.Attempts)-1]
		if slices.ContainsFunc(mergedAttempt.Changes, func(c core.Change) bool { return c.Path == path }) {
			last = t
		}
	}
	return last.ID
}

// taskOf builds the view of a task, given the task's own agents from the oldest, and the run's whole inbox.
func taskOf(r *core.Run, t *core.Task, agents []*core.Agent, inbox []Item) *Task {
	v := &Task{
		TaskSpec:     t.TaskSpec,
		Number:       t.Number,
		Status:       t.Status(),
		Flags:        slices.Clone(t.Flags),
		Why:          t.Why,
		Undelegated:  t.Held,
		Revises:      t.Revises,
		DelegatedBy:  t.Parent,
		Instructions: t.Instructions,
		TakenOver:    t.TakenOver,
		HandedOver:   core.IsHandedOver(r, t),
		Dir:          t.Workspace().Dir,
		Merged:       t.Merged,
		Unmerged:     t.UnmergedWork(),
		Started:      t.Started,
		Ended:        t.Ended,
		Spent:        core.SpentBy(agents...),
		Allowed:      taskActions(r, t),
	}
	if len(t.Attempts) > 0 {
		v.Proof = core.ProofOf(r, t)
	}
	if executor := t.Executor(); executor != nil {
		v.Worker = executor.Host
	}
	for _, a := range agents {
		if a.Role.Writes() {
			v.Executor = a.ID
		}
	}
	for _, a := range t.Attempts {
		v.Attempts = append(v.Attempts, attemptOf(a))
	}
	if v.Status == core.TaskBlocked {
		v.setWaitsForAndHalt(inbox)
	}
	return v
}

// setWaitsForAndHalt fills in those two fields of a blocked task. It goes through the inbox backwards, so that each
// field comes from the first item that applies to it.
func (t *Task) setWaitsForAndHalt(inbox []Item) {
	for _, item := range slices.Backward(inbox) {
		if item.Task != t.ID {
			continue
		}
		t.WaitsFor = item.Kind
		// A retry of a failed job runs that job again, and does not reach the executor.
		if item.Kind == core.HaltItem && item.Cause != core.HaltJob {
			t.Halt = item.ID
		}
	}
}

func attemptOf(a *core.Attempt) Attempt {
	v := Attempt{
		Agent:     a.Agent,
		Report:    a.Report,
		Checks:    slices.Clone(a.Checks),
		Reviews:   slices.Clone(a.Reviews),
		Rejection: a.Rejection,
	}
	if a.Experiments != nil {
		v.ChangedExpectations = a.Experiments.Expectations
		v.Untested = a.Experiments.Faults.Untested
	}
	if a.Work != nil {
		v.Diff = &core.Span{From: a.Base, To: a.Work.Commit}
		v.Changes = a.Work.Changes
		v.Notes = a.Work.Notes
	}
	return v
}
