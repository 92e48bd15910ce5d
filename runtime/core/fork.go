package core

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// ForkState is what a fork takes from another run: the approved plan, the merged work, and the person's decisions.
// A field without a comment is a copy of the field of [Run] with the same name.
type ForkState struct {
	// From is the original run, and At is the last of its events that the fork includes.
	From  TraceID        `json:"from"`
	At    Seq            `json:"at"`
	Tip   Point          `json:"tip"`
	Round *PlanningRound `json:"round,omitempty"`
	// Tasks are the run's tasks as [forkTask] copies them.
	Tasks []Task `json:"tasks,omitempty"`
	// Chat is set if the fork continues a conversation, or if the conversation was handed to the planner.
	Chat   *Chat    `json:"chat,omitempty"`
	Checks []string `json:"checks,omitempty"`
	// Title is the run's PlanTitle.
	Title        string   `json:"title,omitempty"`
	WaivedOnWork []string `json:"waived_on_work,omitempty"`
	// Added are those of Checks that a person added to the configured ones.
	Added     []string                `json:"added,omitempty"`
	Install   string                  `json:"install,omitempty"`
	Setup     string                  `json:"setup,omitempty"`
	Commands  []string                `json:"commands,omitempty"`
	Risks     []string                `json:"risks,omitempty"`
	Waived    []string                `json:"waived,omitempty"`
	Deferred  []string                `json:"deferred,omitempty"`
	Allowed   []string                `json:"allowed,omitempty"`
	Decisions []Decision              `json:"decisions,omitempty"`
	Overrides []Override              `json:"overrides,omitempty"`
	Notes     map[string]string       `json:"notes,omitempty"`
	Artifacts map[ArtifactID]Artifact `json:"artifacts,omitempty"`
}

// Fork returns the first event of a new run that continues from this one's current state, under settings that may have
// changed. The caller names the new run's branch, and creates it at Fork.Tip.
func (r *Run) Fork(options Options, settings Settings) RunStarted {
	state := &ForkState{
		From:      r.Trace,
		At:        r.Seq,
		Tip:       r.Tip,
		Round:     r.Round,
		Chat:      forkChat(r),
		Checks:    r.Checks,
		Install:   r.Install,
		Setup:     r.Setup,
		Commands:  r.Commands,
		Risks:     r.Risks,
		Waived:    r.Waived,
		Deferred:  r.Deferred,
		Allowed:   r.Allowed,
		Decisions: r.Decisions,
		Overrides: r.Overrides,
		Notes:     maps.Clone(r.Notes),
		Artifacts: maps.Clone(r.Artifacts),
	}
	state.Title, state.WaivedOnWork = r.PlanTitle, r.WaivedOnWork
	// If no checks are configured, all of the run's checks came from plans, and none counts as added by a person.
	if len(r.Settings.Checks) > 0 {
		state.Added = except(r.Checks, r.Settings.Checks)
	}
	for _, t := range r.Tasks {
		state.Tasks = append(state.Tasks, forkTask(r, t))
	}
	return RunStarted{
		Goal:        r.Goal,
		Attachments: r.Attachments,
		Base:        r.Base,
		Options:     options,
		Settings:    settings,
		Fork:        state,
	}
}

// forkChat returns a fork's copy of a conversation, or nil if the fork needs none. If the conversation's task is all
// that is left to do, the fork continues the talking from the current turn.
func forkChat(r *Run) *Chat {
	if r.Chat == nil {
		return nil
	}
	chat, t := *r.Chat, r.Task(r.Chat.Task)
	chat.Turns, chat.KnownTo, chat.Unread = slices.Clone(chat.Turns), "", false
	if chat.Phase == HandedOver {
		return &chat
	}
	toDo := filter(r.Tasks, func(t *Task) bool { return forkTask(r, t).Stage == TaskPending })
	onlyChatIsLeft := len(toDo) == 1 && toDo[0] == t && r.Round == nil
	replacedByPlan := t.Objective != chatObjective // A plan may have reused the id of the conversation's task.
	if !onlyChatIsLeft || replacedByPlan {
		return nil
	}
	chat.Phase = Talking
	chat.Draft = chat.draft()
	return &chat
}

// forkTask returns a fork's copy of a task. The copy is merged, abandoned or pending.
func forkTask(r *Run, t *Task) Task {
	copied := Task{
		TaskSpec:     t.TaskSpec,
		Number:       t.Number,
		Stage:        TaskPending,
		Approved:     t.Approved,
		Unvetted:     t.Unvetted,
		Instructions: t.Instructions,
		Join:         t.Join,
		Revises:      t.Revises,
	}
	switch {
	case t.Stage == TaskDone || t.Merged != nil:
		// A fork may start between the events task.merged and task.ended, when the task is merged and not yet done.
		copied.Stage, copied.Flags, copied.Excused = TaskDone, t.Flags, t.Excused
		copied.Tests, copied.Retired = t.Tests, t.Retired
		copied.Merged, copied.Started, copied.Ended = t.Merged, t.Started, t.Ended
		for _, a := range t.Attempts {
			attempt := *a
			attempt.Workspace = nil // The workspace belongs to the original run.
			if attempt.Stage.active() {
				attempt.Stage = TaskDone
			}
			copied.Attempts = append(copied.Attempts, &attempt)
		}
	case continuedWithout(r, t):
		copied.Stage, copied.Why, copied.Ended = t.Stage, t.Why, t.Ended
	}
	return copied
}

// continuedWithout reports whether the run abandoned a task and went on. It is false if the task ended only because the
// run did, or if the task's failure is the latest event.
func continuedWithout(r *Run, t *Task) bool {
	endedWithRun := r.State.Ended() && !t.Ended.Before(r.Ended)
	// A failure is followed by the end of the run or by a new round of planning. A fork that starts before either has
	// been recorded tries the task again.
	justFailed := t.Stage == TaskFailed && r.Round == nil && !t.Ended.Before(r.Updated)
	return t.Stage.abandoned() && !endedWithRun && !justFailed
}

// Origin names the run and the event that the fork was made from.
func (f *ForkState) Origin() string { return fmt.Sprintf("run %s at event %d", f.From.Short(), f.At) }

// allChecks returns every command that the fork would run as a check.
func (f *ForkState) allChecks() []string {
	all := slices.Clone(f.Checks)
	for _, t := range f.Tasks {
		if !t.Stage.abandoned() {
			all = append(all, t.Verification...)
		}
	}
	return all
}

// copyTo gives a run that has just started the state of the fork.
func (f *ForkState) copyTo(r *Run) {
	r.Tip, r.Commands, r.Risks = f.Tip, f.Commands, f.Risks
	r.Waived, r.Deferred, r.Allowed = f.Waived, f.Deferred, f.Allowed
	r.PlanTitle, r.WaivedOnWork = f.Title, f.WaivedOnWork
	r.Decisions, r.Overrides = slices.Clone(f.Decisions), slices.Clone(f.Overrides)
	r.Notes, r.Artifacts = maps.Clone(f.Notes), maps.Clone(f.Artifacts)
	// The new configuration's checks, install and setup take precedence over those of the original run.
	if len(r.Checks) == 0 {
		r.Checks = f.Checks
	}
	r.Checks = union(r.Checks, f.Added)
	r.Install, r.Setup = cmp.Or(r.Install, f.Install), cmp.Or(r.Setup, f.Setup)
	for _, t := range f.Tasks {
		if !r.Settings.Profiles[t.Agent].Role.Writes() {
			t.Agent = "" // The new configuration has no such executor.
		}
		r.Tasks = append(r.Tasks, &t)
	}
	if f.Chat != nil {
		r.Chat = new(*f.Chat)
		r.Chat.Turns = slices.Clone(f.Chat.Turns)
	}
	r.reindex()
}

// start continues what was in progress when the fork was made: the conversation or the planning, any open questions
// about checks, and a coordinator's wait for its tasks.
func (f *ForkState) start(d *rules) {
	switch {
	case f.Chat != nil && f.Chat.Phase == Talking:
		d.chat.open(nil)
	case f.Round != nil:
		d.planning.start(*f.Round)
	case f.Chat != nil && d.run.Tasks[len(d.run.Tasks)-1].ID == f.Chat.Task:
		// The conversation was handed to the planner, and no plan has added a task since.
		d.planning.start(PlanningRound{Cause: ForChat})
	case len(d.run.Tasks) == 0:
		d.planning.start(PlanningRound{Cause: ForGoal})
	default:
		d.tasks.skipUnreachable()
	}
	for _, t := range d.run.Tasks {
		if !t.Stage.Ended() {
			d.permissions.askAboutChecks(t)
		}
	}
	if a := d.run.planner(); d.run.coordinates(a) {
		d.subscriptions.awaitUnfinishedTasks(a)
	}
}
