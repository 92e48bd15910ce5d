package core

import (
	"fmt"
	"maps"
	"slices"
)

// ForkState is what a fork takes from a moment of another run: the approved
// plan, what was merged, and what the person had decided.
type ForkState struct {
	From      TraceID                 `json:"from"`
	At        Seq                     `json:"at"`
	Tip       Point                   `json:"tip"`
	Round     *Round                  `json:"round,omitempty"`
	Tasks     []Task                  `json:"tasks,omitempty"`
	Checks    []string                `json:"checks,omitempty"`
	Added     []string                `json:"added,omitempty"` // those of Checks that a person gave beside the configured ones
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

// Fork is the start of a new run from this one as it stands, under settings
// that may have changed. The caller names its branch and makes it at Fork.Tip.
func (r *Run) Fork(options Options, settings Settings) RunStarted {
	in := &ForkState{
		From:      r.Trace,
		At:        r.Seq,
		Tip:       r.Tip,
		Round:     r.Round,
		Checks:    r.Checks,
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
	if len(r.Settings.Checks) > 0 {
		in.Added = except(r.Checks, r.Settings.Checks)
	}
	for _, t := range r.Tasks {
		in.Tasks = append(in.Tasks, r.bequeath(t))
	}
	return RunStarted{Goal: r.Goal, Base: r.Base, Options: options, Settings: settings, Fork: in}
}

// bequeath is a task as a fork finds it: merged, given up, or still to do.
func (r *Run) bequeath(t *Task) Task {
	heir := Task{
		TaskSpec:     t.TaskSpec,
		Number:       t.Number,
		Stage:        TaskPending,
		Approved:     t.Approved,
		Unvetted:     t.Unvetted,
		Instructions: t.Instructions,
		Join:         t.Join,
	}
	switch {
	case t.Stage == TaskDone || t.Merged != nil:
		heir.Stage, heir.Flags, heir.Attempts, heir.Excused = TaskDone, t.Flags, t.Attempts, t.Excused
		heir.Merged, heir.Started, heir.Ended = t.Merged, t.Started, t.Ended
	case r.givenUp(t):
		heir.Stage, heir.Why, heir.Ended = t.Stage, t.Why, t.Ended
	}
	return heir
}

// givenUp reports whether the run went on without a task. It did not if the
// task ended only because the run did, or has failed this very moment.
func (r *Run) givenUp(t *Task) bool {
	withRun := r.State.Ended() && !t.Ended.Before(r.Ended)
	justNow := t.Stage == TaskFailed && r.Round == nil && !t.Ended.Before(r.Updated)
	return t.Stage.abandoned() && !withRun && !justNow
}

// Origin names the moment that the fork was made from.
func (in *ForkState) Origin() string {
	return fmt.Sprintf("run %s at event %d", in.From.Short(), in.At)
}

// commands are all that the fork would run as checks.
func (in *ForkState) commands() []string {
	all := slices.Clone(in.Checks)
	for _, t := range in.Tasks {
		if !t.Stage.abandoned() {
			all = append(all, t.Verification...)
		}
	}
	return all
}

func (in *ForkState) bestow(r *Run) {
	r.Tip, r.Commands, r.Risks, r.Waived, r.Deferred, r.Allowed = in.Tip, in.Commands, in.Risks, in.Waived, in.Deferred, in.Allowed
	r.Decisions, r.Overrides = slices.Clone(in.Decisions), slices.Clone(in.Overrides)
	r.Notes, r.Artifacts = maps.Clone(in.Notes), maps.Clone(in.Artifacts)
	if len(r.Checks) == 0 {
		r.Checks = in.Checks
	}
	r.Checks = union(r.Checks, in.Added)
	if r.Setup == "" {
		r.Setup = in.Setup
	}
	for _, t := range in.Tasks {
		if !r.Settings.Profiles[t.Agent].Role.Writes() {
			t.Agent = ""
		}
		r.Tasks = append(r.Tasks, &t)
	}
	r.reindex()
}

// continueFork takes up the planning and the questions that were under way, if any were.
func (d *decision) continueFork(in *ForkState) {
	switch {
	case in.Round != nil:
		d.plan(*in.Round)
	case len(d.Tasks) == 0:
		d.plan(Round{Cause: ForGoal})
	default:
		d.skipStranded()
	}
	for _, t := range filter(d.Tasks, func(t *Task) bool { return !t.Stage.Ended() }) {
		d.vet(t)
	}
	if a := d.planner(); d.coordinates(a) {
		d.follow(a)
	}
}
