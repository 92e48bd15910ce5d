package core

import (
	"encoding/json"
	"time"
)

// RunState is what a run is doing.
type RunState string

// The states of a run.
const (
	Planning  RunState = "planning"
	Executing RunState = "executing"
	Reviewing RunState = "reviewing"
	Blocked   RunState = "blocked"
	Paused    RunState = "paused"
	Done      RunState = "done"
	Failed    RunState = "failed"
	Cancelled RunState = "cancelled"
)

// Ended reports whether only a revision can make the run go on.
func (s RunState) Ended() bool { return s == Done || s == Failed || s == Cancelled }

// NeedsPerson reports whether the run stands still until someone acts.
func (s RunState) NeedsPerson() bool { return s == Blocked || s == Paused }

// Base is where a run started.
type Base struct {
	Point
	Ref     string `json:"ref,omitempty"`      // the branch or ref that it was taken from
	Dirty   bool   `json:"dirty,omitempty"`    // it is a commit of muster's that holds uncommitted work
	LeftOut bool   `json:"left_out,omitempty"` // uncommitted work is not in it
}

// Run is the state of one run. Only Apply and Decide change it.
type Run struct {
	Trace       TraceID   `json:"trace_id"`
	Seq         Seq       `json:"seq"`
	Started     time.Time `json:"started"`
	Updated     time.Time `json:"updated"`
	Ended       time.Time `json:"ended,omitzero"`
	Goal        string    `json:"goal"`
	Branch      string    `json:"branch"`
	Base        Base      `json:"base"`
	Tip         Point     `json:"tip"` // of Branch
	Options     Options   `json:"options"`
	Settings    Settings  `json:"settings"`
	Confinement string    `json:"confinement,omitempty"`

	State   RunState   `json:"state"`
	Paused  PauseCause `json:"paused,omitempty"`
	Summary string     `json:"summary,omitempty"` // of an ended run
	Applied Commit     `json:"applied,omitempty"` // the tip as it was last applied

	Round    *Round   `json:"round,omitempty"`    // the planning under way
	Proposal *Plan    `json:"proposal,omitempty"` // submitted and not yet approved
	Risks    []string `json:"risks,omitempty"`
	Commands []string `json:"commands,omitempty"` // patterns that approved plans allow

	Checks                []string                 `json:"checks,omitempty"` // the repository's
	Setup                 string                   `json:"setup,omitempty"`
	BaselineSettled       bool                     `json:"examined,omitempty"` // the baseline is settled
	Waived                []string                 `json:"waived,omitempty"`   // commands that no longer count
	Deferred              []string                 `json:"deferred,omitempty"` // commands that must pass by the end
	DeferredChecksPlanned bool                     `json:"chased,omitempty"`   // the planner has been asked to make them
	Passed                map[Tree]map[string]bool `json:"passed,omitempty"`

	Tasks         []*Task      `json:"tasks,omitempty"`
	Agents        []*Agent     `json:"agents,omitempty"`
	Jobs          []*Job       `json:"jobs,omitempty"`
	Inbox         []*Item      `json:"inbox,omitempty"`
	Queue         []*Candidate `json:"queue,omitempty"`
	Final         *Final       `json:"final,omitempty"`
	FinalFailures int          `json:"final_failures,omitempty"`

	Decisions []Decision         `json:"decisions,omitempty"`
	Overrides []Override         `json:"overrides,omitempty"`
	Allowed   []string           `json:"allowed,omitempty"` // patterns that a person allowed for this run
	Denied    []string           `json:"denied,omitempty"`  // what was asked and refused
	Moves     map[string]Backend `json:"moves,omitempty"`   // by the provider that was given up
	Usage     Usage              `json:"usage,omitzero"`
	Waited    time.Duration      `json:"waited,omitempty"` // by inbox items, summed

	Messages      []*PendingMessage            `json:"messages,omitempty"`
	Subscriptions []*Subscription              `json:"subscriptions,omitempty"`
	Notes         map[string]string            `json:"notes,omitempty"`
	Memory        map[string]map[string]string `json:"memory,omitempty"` // by Agent.Seat
	Artifacts     map[ArtifactID]Artifact      `json:"artifacts,omitempty"`

	Counts Counts `json:"counts"`

	index
}

// Counts are how many of each thing were made, which gives the next its id.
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
	type plain Run
	if err := json.Unmarshal(data, (*plain)(r)); err != nil {
		return err
	}
	r.reindex()
	return nil
}

// Stopped reports whether the run is paused or has ended, so that only a resume or a revision sets it going.
func (r *Run) Stopped() bool { return r.Paused != "" || r.State.Ended() }

// Idle reports whether the run is paused or settled: once its effects have ended, it owes no others.
func (r *Run) Idle() bool { return r.Paused != "" || r.Settled() }

// Settled reports whether the run has ended and owes nothing more.
func (r *Run) Settled() bool { return r.State.Ended() && len(r.live) == 0 && len(r.Jobs) == 0 }
