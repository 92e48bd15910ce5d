package core

import (
	"maps"
	"slices"
)

// Inheritance is what a fork takes from a moment of another run: the approved
// plan, what was merged, and what the person had decided.
type Inheritance struct {
	From      TraceID                 `json:"from"`
	At        Seq                     `json:"at"`
	Tip       Point                   `json:"tip"`
	Round     *Round                  `json:"round,omitempty"`
	Merged    []Task                  `json:"merged,omitempty"`
	Pending   []TaskSpec              `json:"pending,omitempty"`
	Approved  []TaskID                `json:"approved,omitempty"`
	Checks    []string                `json:"checks,omitempty"`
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
	in := &Inheritance{
		From: r.Trace, At: r.Seq, Tip: r.Tip, Round: r.Round, Checks: r.Checks, Setup: r.Setup, Commands: r.Commands, Risks: r.Risks,
		Waived: r.Waived, Deferred: r.Deferred, Allowed: r.Allowed, Decisions: r.Decisions, Overrides: r.Overrides,
		Notes: r.Notes, Artifacts: r.Artifacts,
	}
	for _, t := range r.Tasks {
		// A task whose checks still wait for permission must not slip past it.
		unvetted := func(t *Task) bool {
			return !t.Approved && t.Epoch == 0 && (len(t.items) > 0 || t.Stage.abandoned())
		}
		switch {
		case t.Stage == TaskDone:
			in.Merged = append(in.Merged, Task{TaskSpec: t.TaskSpec, Stage: TaskDone, Flags: t.Flags, Attempts: t.Attempts,
				Merged: t.Merged, Started: t.Started, Ended: t.Ended})
		case unvetted(t):
			spec := t.TaskSpec
			spec.Verification = nil
			in.Pending = append(in.Pending, spec)
		default:
			in.Pending = append(in.Pending, t.TaskSpec)
		}
		if t.Approved {
			in.Approved = append(in.Approved, t.ID)
		}
	}
	return RunStarted{Goal: r.Goal, Base: r.Base, Options: options, Settings: settings, Fork: in}
}

func (in *Inheritance) bestow(r *Run) {
	r.Tip, r.Commands, r.Risks, r.Waived, r.Deferred, r.Allowed = in.Tip, in.Commands, in.Risks, in.Waived, in.Deferred, in.Allowed
	r.Decisions, r.Overrides = slices.Clone(in.Decisions), slices.Clone(in.Overrides)
	r.Notes, r.Artifacts = maps.Clone(in.Notes), maps.Clone(in.Artifacts)
	if len(r.Checks) == 0 {
		r.Checks = in.Checks
	}
	if r.Setup == "" {
		r.Setup = in.Setup
	}
	for _, merged := range in.Merged {
		t := r.putTask(merged.TaskSpec)
		merged.Number = t.Number
		*t = merged
	}
	for _, spec := range in.Pending {
		if !r.Settings.Profiles[spec.Agent].Role.Writes() {
			spec.Agent = ""
		}
		r.putTask(spec)
	}
	for _, id := range in.Approved {
		r.Task(id).Approved = true
	}
	r.relink()
}

// continueFork takes up the planning that was under way, if any was.
func (d *decision) continueFork(in *Inheritance) {
	switch {
	case in.Round != nil:
		d.plan(*in.Round)
	case len(d.Tasks) == 0:
		d.plan(Round{Cause: ForGoal})
	}
	if a := d.planner(); a != nil && d.Settings.Workflow.Delegates {
		for _, spec := range in.Pending {
			d.delegate(a, d.Task(spec.ID), AfterAll)
		}
	}
}
