package core

import (
	"fmt"
	"time"
)

// DesiredEffect is an effect that the state calls for. While its key stays owed, it is
// the same effect; once the key is gone, the effect is to be cancelled.
type DesiredEffect struct {
	Key string
	// Cancelled says that the effect is to be cut short, and its result is still wanted.
	Cancelled bool
	// Effect describes the work. It must be called before the run next changes.
	Effect func() Effect
}

// Effect is work for a worker, as plain data that shares nothing which the run
// changes. It is one of three things:
//
//   - a Job, whose result is a [JobEnded];
//   - a Session alone: keep that agent's process running until cancelled. It has no result;
//   - a Session and a Prompt: one turn in that process, whose result is a [TurnEnded], always.
type Effect struct {
	Trace       TraceID     `json:"trace_id"`
	Environment Environment `json:"site"`
	Job         *Job        `json:"job,omitempty"`
	Process     *Process    `json:"session,omitempty"`
	Prompt      *Prompt     `json:"prompt,omitempty"`
}

// Environment is what holds for all of a run's workspaces.
type Environment struct {
	WorkspaceSettings
	Timeout    time.Duration `json:"timeout"` // of one check, setup or teardown
	Unconfined bool          `json:"unconfined,omitempty"`
	Sandbox    Sandbox       `json:"sandbox,omitzero"`
	Config     string        `json:"config,omitempty"`   // the file given with --config, to be kept from agents
	Withheld   []string      `json:"withheld,omitempty"` // variables that no child inherits
	Cluster    Cluster       `json:"cluster,omitzero"`
}

// Workspace is a workspace and what it should hold.
type WorkspaceSpec struct {
	Owner string `json:"owner"`
	Head  Commit `json:"head"`
	Files Commit `json:"files"`
	// Epoch grows each time the workspace is to be filled anew; until then its
	// files are left as they are. At 0 it is only being made ready.
	Epoch int `json:"epoch,omitempty"`
	// Kept says that it belongs to a task, and lasts until a job releases it.
	// Any other lasts as long as its agent's process.
	Kept      bool     `json:"kept,omitempty"`
	Conflicts []string `json:"conflicts,omitempty"`
}

// Process is an agent's process.
type Process struct {
	Key         string        `json:"key"` // the same for every effect in one process
	Agent       AgentID       `json:"agent"`
	Launch      int           `json:"launch,omitempty"`
	Role        Role          `json:"role"`
	Delegates   bool          `json:"delegates,omitempty"`
	Backend     Backend       `json:"backend"`
	Provider    Provider      `json:"provider"`
	Temperature *float64      `json:"temperature,omitempty"`
	MCPServers  []MCPServer   `json:"mcp_servers,omitempty"`
	Workspace   WorkspaceSpec `json:"place"`
	// Load is the provider's id of a conversation to continue, and Cost what it has reported for that one.
	Load string  `json:"load,omitempty"`
	Cost float64 `json:"cost,omitempty"`
	Used int64   `json:"used,omitempty"` // tokens in that conversation
	// SetupEarly says that setup may run before the first prompt needs it.
	SetupEarly bool `json:"furnish,omitempty"`
}

// Prompt is one turn.
type Prompt struct {
	Turn    int           `json:"turn"`
	Brief   Brief         `json:"brief"`
	Delay   time.Duration `json:"delay,omitempty"` // before it is sent
	Timeout time.Duration `json:"timeout"`         // of work; waiting for a person does not count
	Stall   time.Duration `json:"stall"`
	// ReportActivity asks for a [Stir] at the agent's first update.
	ReportActivity bool `json:"wants_stir,omitempty"`
}

// DesiredEffects lists the effects that should be in progress.
func (r *Run) DesiredEffects() []DesiredEffect {
	var duties []DesiredEffect
	for _, a := range r.live {
		if a.Turn != nil {
			duties = append(
				duties,
				DesiredEffect{fmt.Sprintf("turn %s %d", a.ID, a.Turn.N), a.Turn.Cancelled, func() Effect { return r.turn(a) }},
			)
		}
		if a.Live() && !a.Parked && r.Paused == "" {
			duties = append(duties, r.keepRunning(a, func() WorkspaceSpec { return r.placeOf(a) }))
		}
	}
	if r.Paused != "" {
		return duties
	}
	for _, job := range r.Jobs {
		// A workspace is committed and freed only once its last turn has stopped.
		if job.Error == "" && (job.Snapshot == nil || !r.Task(job.Task).written()) {
			duties = append(
				duties,
				DesiredEffect{Key: fmt.Sprintf("%s %d", job.ID, job.Tries), Effect: func() Effect { return r.jobEffect(*job) }},
			)
		}
	}
	return append(duties, r.prestartedAgents()...)
}

// Environment is the site that these settings call for, with nothing to furnish.
func (s Settings) Environment() Environment {
	return Environment{
		Timeout:    s.Limits.Check,
		Unconfined: s.Unconfined,
		Sandbox:    s.Sandbox,
		Withheld:   s.withheld(),
		Cluster:    s.Cluster,
	}
}

func (r *Run) effect() Effect {
	site := r.Settings.Environment()
	site.WorkspaceSettings, site.Config = r.Settings.Workspace, r.Options.Config
	site.Setup = r.setup()
	return Effect{Trace: r.Trace, Environment: site}
}

func (r *Run) jobEffect(job Job) Effect {
	e := r.effect()
	e.Job = &job
	if job.Check != nil {
		e.Environment.Setup = job.Setup
	}
	return e
}

// ApplyCheck is the effect that checks a merge of the run's branch with the person's own.
func (r *Run) ApplyCheck(at Point) Effect {
	commands := r.unproven(at.Tree, r.FinalChecks())
	return r.jobEffect(Job{ID: "apply", Setup: r.setup(), Check: &CheckJob{OnApply, at, commands}})
}

func (r *Run) sessionKey(a *Agent, launch int) string {
	return fmt.Sprintf("%s %s %d %s %s", r.Trace, a.ID, launch, a.Backend.Provider, a.Backend.Model)
}

func (r *Run) keepRunning(a *Agent, place func() WorkspaceSpec) DesiredEffect {
	return DesiredEffect{Key: r.sessionKey(a, a.Launch), Effect: func() Effect { return r.session(a, a.Launch, place()) }}
}

func (r *Run) session(a *Agent, launch int, place WorkspaceSpec) Effect {
	e, profile := r.effect(), r.Settings.Profiles[a.Name]
	e.Process = &Process{
		Key:         r.sessionKey(a, launch),
		Agent:       a.ID,
		Launch:      launch,
		Role:        a.Role,
		Delegates:   r.Settings.Workflow.Delegates,
		Backend:     a.Backend,
		Provider:    r.Settings.Providers[a.Backend.Provider],
		Temperature: profile.Temperature,
		MCPServers:  profile.MCPServers,
		Workspace:   place,
		Load:        a.Session,
		Cost:        a.SessionCost,
		Used:        a.Context.Used,
		SetupEarly:  r.BaselineSettled && r.Round == nil,
	}
	return e
}

func (r *Run) turn(a *Agent) Effect {
	e := r.session(a, a.Turn.Launch, r.placeOf(a))
	timeout := r.Settings.Profiles[a.Name].Timeout
	if a.Role.Writes() && !a.Closed {
		timeout = max(timeout-a.AssignmentTime, min(timeout, time.Minute))
	}
	e.Prompt = &Prompt{Turn: a.Turn.N, Brief: r.Brief(a), Delay: a.backoff(), Timeout: timeout,
		Stall: r.Settings.Limits.Stall, ReportActivity: r.awaitsAck(a)}
	return e
}

func (r *Run) taskOwner(number int) string { return fmt.Sprintf("%s task-%d", r.Trace, number) }

func (r *Run) workspaceOf(t *Task) WorkspaceSpec {
	return WorkspaceSpec{
		Owner:     r.taskOwner(t.Number),
		Head:      t.Base,
		Files:     t.Files,
		Epoch:     t.Epoch,
		Kept:      true,
		Conflicts: t.Conflicts,
	}
}

// Workspace is the effect, with no job in it, that says what a started task's workspace should hold.
func (r *Run) Workspace(t *Task) (Effect, WorkspaceSpec) { return r.effect(), r.workspaceOf(t) }

// KeptWorkspaces names the owners of the workspaces that may hold the only copy of some work.
func (r *Run) KeptWorkspaces() (owners []string) {
	for _, t := range r.Tasks {
		if t.Stage.active() || t.Dir != "" || r.busy(t) {
			owners = append(owners, r.taskOwner(t.Number))
		}
	}
	return owners
}

// placeOf is where an agent works. One that does not write gets the files afresh for each turn.
func (r *Run) placeOf(a *Agent) WorkspaceSpec {
	t, at := r.Task(a.Task), r.Tip.Commit
	if a.Role.Writes() {
		return r.workspaceOf(t)
	}
	if a.Role == Reviewer && a.Live() {
		at = t.Attempt().Work.Commit
	}
	return r.borrowed(a, at)
}

func (r *Run) borrowed(a *Agent, at Commit) WorkspaceSpec {
	return WorkspaceSpec{Owner: fmt.Sprintf("%s agent-%s", r.Trace, a.ID), Head: at, Files: at, Epoch: a.Turns}
}
