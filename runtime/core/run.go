package core

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/muster/muster/runtime/core/mail"
)

// RunState is what a run is doing.
type RunState string

// The states of a run.
const (
	Planning  RunState = "planning"
	Executing RunState = "executing"
	Reviewing RunState = "reviewing"
	Waiting   RunState = "waiting" // It is the person's turn in a conversation.
	Blocked   RunState = "blocked"
	Paused    RunState = "paused"
	Done      RunState = "done"
	Failed    RunState = "failed"
	Cancelled RunState = "cancelled"
)

// Ended reports whether only a revision can make the run continue.
func (s RunState) Ended() bool { return s == Done || s == Failed || s == Cancelled }

// NeedsPerson reports whether the run makes no progress until someone acts.
func (s RunState) NeedsPerson() bool { return s == Waiting || s == Blocked || s == Paused }

// Base is where a run started.
type Base struct {
	Point
	// Ref is the branch or other ref that the commit was taken from.
	Ref string `json:"ref,omitempty"`
	// Dirty says that muster made the commit, to include the user's uncommitted work.
	Dirty bool `json:"dirty,omitempty"`
	// LeftOut says that the user had uncommitted work, which the commit does not include.
	LeftOut bool `json:"left_out,omitempty"`
}

// StateVersion must be raised when an apply method changes so that an old log gives a different [Run]. Snapshots of
// another version are then rebuilt from the log. A change to the fields of Run is detected without this.
const StateVersion = 1

// Run is the state of one run. Only Apply and Decide change it.
type Run struct {
	Trace    TraceID   `json:"trace_id"`
	Seq      Seq       `json:"seq"`
	Started  time.Time `json:"started"`
	Updated  time.Time `json:"updated"`
	Ended    time.Time `json:"ended,omitzero"`
	Goal     string    `json:"goal"`
	Branch   string    `json:"branch"`
	Base     Base      `json:"base"`
	Checkout Checkout  `json:"checkout,omitzero"`
	// TipUnchecked says that someone else moved the branch last, to a tree that the run may not have checked.
	TipUnchecked bool `json:"tip_unchecked,omitempty"`
	// Attachments are the files that the person has sent with the goal, or with a text that amends the goal or a task.
	Attachments []Attachment `json:"attachments,omitempty"`
	// Tip is the commit that Branch points at.
	Tip      Point    `json:"tip"`
	Options  Options  `json:"options"`
	Settings Settings `json:"settings"`
	// Confinement names the sandbox mechanism that is in use, or is "none".
	Confinement string `json:"confinement,omitempty"`

	State  RunState   `json:"state"`
	Paused PauseCause `json:"paused,omitempty"`
	// Summary describes the result, once the run has ended.
	Summary string `json:"summary,omitempty"`
	// Applied is what Tip was when `muster apply` last brought the run's branch into the user's own.
	Applied Commit `json:"applied,omitempty"`

	// Chat is set if the run started as a conversation.
	Chat *Chat `json:"chat,omitempty"`
	// Round is the planning that is in progress, if any.
	Round *PlanningRound `json:"round,omitempty"`
	// Proposal is a plan that has been submitted and not yet approved.
	Proposal *Plan `json:"proposal,omitempty"`
	// PlanTitle is the title of the whole change. It comes from the first approved plan that had a title.
	PlanTitle string `json:"plan_title,omitempty"`
	// Risks are those of all approved plans.
	Risks []string `json:"risks,omitempty"`
	// Commands are the patterns of the commands that approved plans allow.
	Commands []string `json:"commands,omitempty"`

	CheckState
	TaskGraph
	Roster
	Jobs          Jobs          `json:"jobs,omitempty"`
	Inbox         Inbox         `json:"inbox,omitempty"`
	Queue         MergeQueue    `json:"queue,omitempty"`
	Messages      mail.Pending  `json:"messages,omitempty"`
	Subscriptions Subscriptions `json:"subscriptions,omitempty"`

	// Final is the review of the whole branch, once that has started.
	Final *Final `json:"final,omitempty"`
	// FinalFailures counts the final reviews that have found a fault since the run started or was last revised.
	FinalFailures int `json:"final_failures,omitempty"`
	// NetDiff is the run's overall change, as it was last worked out.
	NetDiff *NetDiff `json:"net_diff,omitempty"`

	Decisions []Decision `json:"decisions,omitempty"`
	Overrides []Override `json:"overrides,omitempty"`
	// Allowed are the patterns that a person has allowed for the rest of the run.
	Allowed []string `json:"allowed,omitempty"`
	// Opened lists the paths, variables and hosts that a person has allowed in the sandbox since the run began.
	Opened Sandbox `json:"opened,omitzero"`
	// Denied are the requests that were refused.
	Denied []string `json:"denied,omitempty"`
	// Moves says where a person has moved each provider's work.
	Moves ProviderMoves `json:"moves,omitempty"`
	Usage Usage         `json:"usage,omitzero"`
	// Estimated is muster's guess at the usage that providers have not reported. It counts against the budgets too.
	Estimated BudgetUse      `json:"estimated,omitzero"`
	Providers ProviderStates `json:"providers,omitempty"`
	// Waited is the sum of the times that inbox items were open.
	Waited time.Duration `json:"waited,omitempty"`

	// SlashCommands holds the commands that providers offer, by the name of the agent's profile.
	SlashCommands map[string][]SlashCommand `json:"slash_commands,omitempty"`

	// Notes holds the texts that the whole run shares, by name. See [WriteNote].
	Notes map[string]string `json:"notes,omitempty"`
	// Memory holds what each agent has remembered, by the agent's BaseID.
	Memory    map[string]map[string]string `json:"memory,omitempty"`
	Artifacts map[ArtifactID]Artifact      `json:"artifacts,omitempty"`

	// PR is nil until a person asks for a pull request.
	PR *PullRequest `json:"pr,omitempty"`

	Counts Counts `json:"counts"`
}

// Counts says how many of each thing the run has made. The next one's id is derived from the count.
type Counts struct {
	Items         int `json:"items,omitempty"`
	Jobs          int `json:"jobs,omitempty"`
	Messages      int `json:"messages,omitempty"`
	Subscriptions int `json:"subscriptions,omitempty"`
}

// New returns a run before its first event.
func New(trace TraceID) *Run {
	r := &Run{Trace: trace}
	r.reindex()
	return r
}

// UnmarshalJSON restores a run that was marshalled, ready for Apply and Decide.
func (r *Run) UnmarshalJSON(data []byte) error {
	type plain Run // This type has no UnmarshalJSON method, so decoding into it does not call this one again.
	err := json.Unmarshal(data, (*plain)(r))
	if err != nil {
		return err
	}
	r.reindex()
	return nil
}

// reindex rebuilds the unexported fields of the state. They are derived from the exported ones, so that the cost of a
// decision depends on what is in progress and not on the size of the run.
func (r *Run) reindex() {
	r.indexTasks()
	r.agentsByID, r.created, r.live = map[AgentID]*Agent{}, map[string]int{}, nil
	for _, a := range r.Agents {
		r.indexAgent(a, r.Task(a.Task))
	}
	for _, item := range r.Inbox {
		r.indexItem(item)
	}
	for _, s := range r.Subscriptions {
		s.indexTasks(s.Tasks...)
	}
}

// NamedTask returns the task that a person or an agent has named, or an error to show them.
func (r *Run) NamedTask(id TaskID) (*Task, error) {
	if t := r.Task(id); t != nil {
		return t, nil
	}
	return nil, Invalidf("run %s has no task %q", r.Trace.Short(), id)
}

// Diff returns the run's change: everything that its branch has gained.
func (r *Run) Diff() Span { return Span{From: r.Base.Commit, To: r.Tip.Commit} }

// Stopped reports whether the run is paused or has ended.
func (r *Run) Stopped() bool { return r.Paused != "" || r.State.Ended() }

// Idle reports whether the run will want no further effects once those in progress have ended.
func (r *Run) Idle() bool { return r.Paused != "" || r.State == Waiting || r.Settled() }

// Settled reports whether the run has ended and has finished cleaning up.
func (r *Run) Settled() bool { return r.State.Ended() && len(r.live) == 0 && len(r.Jobs) == 0 }

// maySpend reports whether turns and tasks may start. They may not while the run is paused or waits for more budget.
func (r *Run) maySpend() bool { return r.Paused == "" && !r.Inbox.has(BudgetItem) }

// progressing reports whether some effect will end without a person's help.
func (r *Run) progressing() bool {
	return r.Jobs.has((*Job).inProgress) || slices.ContainsFunc(r.live, (*Agent).Working)
}

// currentState derives the run's state from everything else.
func (r *Run) currentState() RunState {
	switch {
	case r.State.Ended():
		return r.State
	case r.Paused != "":
		return Paused
	case isPersonsTurn(r):
		return Waiting
	case !r.progressing():
		return Blocked
	case r.Final != nil:
		return Reviewing
	case r.Round != nil && len(r.active) == 0:
		return Planning
	}
	return Executing
}
