package core

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

// This file turns a run's state into the effects that should be in progress. effect.go has their types.

// DesiredEffects lists the effects that should be in progress. A paused run wants no job and no process. It still wants
// the results of its cancelled turns, and the effect on its pull request.
func (r *Run) DesiredEffects() []DesiredEffect {
	b := newEffectBuilder(r)
	// Most agents have a turn and a process, and each task in progress leads to about two processes that start early.
	list := make([]DesiredEffect, 0, 2*len(r.live)+len(r.Jobs)+2*len(r.active))
	for _, a := range r.live {
		list = b.appendAgentEffects(list, a)
	}
	if effect, ok := pullEffect(r); ok {
		list = append(list, effect)
	}
	if r.Paused != "" {
		return list
	}
	list = b.appendJobEffects(list)
	return newPrestarter(r).appendEffects(list)
}

// appendAgentEffects adds an agent's turn, the mail that is to join that turn, and its process, if it needs them.
func (b effectBuilder) appendAgentEffects(list []DesiredEffect, a *Agent) []DesiredEffect {
	if a.Turn != nil {
		list = append(list, DesiredEffect{
			Key:       "turn " + string(a.ID) + " " + strconv.Itoa(a.Turn.N),
			Cancelled: a.Turn.Cancelled,
			Effect:    func() Effect { return b.turn(a) },
		})
	}
	if m := mailToSteer(a); m != nil {
		list = append(list, DesiredEffect{
			Key:    fmt.Sprintf("steer %s %d %d", a.ID, a.Turn.N, m.Seq),
			Effect: func() Effect { return b.steering(a, *m) },
		})
	}
	mayWork := a.Active() && b.run.Paused == ""
	waitsForPerson := a.Turn == nil && !a.needsPrompt() && chatPhaseOf(b.run, a) == Talking
	if mayWork && !waitsForPerson && !needsNoProcess(b.run, a) {
		list = append(list, b.keepRunning(a))
	}
	return list
}

// appendJobEffects adds the jobs that may run now.
func (b effectBuilder) appendJobEffects(list []DesiredEffect) []DesiredEffect {
	checks := 0
	for _, job := range b.run.Jobs {
		if !job.inProgress() {
			continue
		}
		// Each check needs a workspace, so only the oldest limits.parallel of them run at once.
		if job.RunsCommands() {
			checks++
			if checks > b.run.Settings.Limits.Parallel {
				continue
			}
		}
		// A workspace is committed or released only after the last turn in it has stopped.
		if job.Snapshot != nil && b.run.Task(job.Task).beingWritten() {
			continue
		}
		list = append(list, DesiredEffect{
			// Each retry and each round has a key of its own, so that the job is performed again.
			Key:    string(job.ID) + " " + strconv.Itoa(job.Tries) + " " + strconv.Itoa(job.Round.N),
			Effect: func() Effect { return b.job(*job) },
		})
	}
	return list
}

// Workspace returns the run's [EmptyEffect], and what the workspace of a started task should hold.
func (r *Run) Workspace(t *Task) (Effect, WorkspaceSpec) {
	return EmptyEffect(r), r.workspaceSpec(t)
}

// EmptyEffect returns an effect with no work in it, which carries a run's environment.
func EmptyEffect(r *Run) Effect { return newEffectBuilder(r).base() }

// KeptWorkspaces names the owners of the workspaces that may hold the only copy of some work.
func (r *Run) KeptWorkspaces() (owners []string) {
	for _, t := range r.Tasks {
		if t.Stage.active() || t.Workspace().Dir != "" || r.Jobs.hasFor(t) {
			owners = append(owners, r.workspaceSpec(t).Owner)
		}
	}
	return owners
}

// workspaceSpec describes the workspace of a task's latest attempt to a worker.
func (r *Run) workspaceSpec(t *Task) WorkspaceSpec {
	w, owner := t.Workspace(), taskOwner(r.Trace, t.Number)
	if w.PreferredDir != "" {
		// The executor continues a session, so its workspace must be in that session's folder. A process that was started
		// early may already have a workspace in another folder under the usual name, so this one needs a different name.
		owner += " continued"
	}
	return WorkspaceSpec{
		Owner:         owner,
		PreferredDir:  w.PreferredDir,
		Head:          w.Base,
		Files:         w.Files,
		Epoch:         w.Epoch,
		BelongsToTask: true,
		Conflicts:     w.Conflicts,
	}
}

// taskOwner is the name under which a worker keeps a task's workspace.
func taskOwner(trace TraceID, number int) string { return fmt.Sprintf("%s task-%d", trace, number) }

// effectBuilder turns a run's state into the data that a worker needs.
type effectBuilder struct {
	run *Run
}

func newEffectBuilder(run *Run) effectBuilder { return effectBuilder{run: run} }

// base returns an effect with the fields that all of the run's effects share.
func (b effectBuilder) base() Effect {
	env := b.run.Settings.Environment()
	env.WorkspaceSettings, env.Config = b.run.Settings.Workspace, b.run.Options.Config
	env.Install, env.Setup = b.run.installCommand(), b.run.setupCommand()
	env.AgentWorkspaces = newPrestarter(b.run).agentWorkspaces()
	env.Sandbox, env.Base = sandboxOf(b.run), b.run.Base.Commit
	return Effect{Trace: b.run.Trace, Environment: env}
}

// job returns the effect for a job. For a check, the effect holds only the commands of the current round.
func (b effectBuilder) job(job Job) Effect {
	e := b.base()
	e.Job = &job
	if job.Check != nil {
		job.Check, job.Round.Results = job.currentRound(), nil
	}
	if job.RunsCommands() {
		e.Environment.Install, e.Environment.Setup = job.Install, job.Setup
	}
	return e
}

// keepRunning returns the effect that keeps an agent's current process running.
func (b effectBuilder) keepRunning(a *Agent) DesiredEffect {
	return DesiredEffect{
		Key:    b.processKey(a, a.Launch),
		Effect: func() Effect { return b.process(a, a.Launch, b.workspaceOf(a)) },
	}
}

// processKey returns the key of one of an agent's processes. When the key changes, the process is replaced.
func (b effectBuilder) processKey(a *Agent, launch int) string {
	backend := a.Backend
	chatSuffix := ""
	if chatPhaseOf(b.run, a) == Talking {
		chatSuffix = " talking" // A process that was started for a conversation lacks the tools for a report.
	}
	// Keys are made for every agent after every command, and joining strings is several times faster than fmt.Sprintf.
	return string(b.run.Trace) + " " + string(a.ID) + " " + strconv.Itoa(launch) + " " +
		backend.Provider + " " + backend.Model + backend.Effort + chatSuffix
}

// process returns an effect with an agent's process and nothing else. The process has the number launch.
func (b effectBuilder) process(a *Agent, launch int, workspace WorkspaceSpec) Effect {
	settings := &b.run.Settings
	e, profile := b.base(), settings.Profiles[a.Name]
	// SetupEarly waits until the baseline is settled and no plan is being made, because the baseline check or a plan
	// may still change the setup command.
	e.Process = &Process{
		Key:         b.processKey(a, launch),
		Agent:       a.ID,
		Launch:      launch,
		Role:        a.Role,
		Delegates:   settings.Workflow.Delegates,
		Backend:     a.Backend,
		Provider:    settings.Providers[a.Backend.Provider],
		Temperature: profile.Temperature,
		MCPServers:  profile.MCPServers,
		Deny:        slices.Concat(settings.Permissions.Deny, profile.Deny),
		Workspace:   workspace,
		Load:        a.SessionID,
		Cost:        a.SessionCost,
		Used:        a.Context.Used,
		BudgetUSD:   b.run.allowanceFor(a).USD,
		SetupEarly:  b.run.BaselineSettled && b.run.Round == nil,
		Talking:     chatPhaseOf(b.run, a) == Talking,
		Alone:       worksAlone(b.run, a),
		OwnPrompt:   profile.Template != "",
	}
	if chatPhaseOf(b.run, a) != "" {
		e.Environment.Cluster = Cluster{} // A conversation's session and workspace must outlast any worker.
	}
	return e
}

// worksAlone reports whether an agent has no use for the tools that concern other tasks, other agents and notes. That
// is so for a planner that makes the run's first plan, unless it is a coordinator. It is also so for the agents of the
// only unfinished task, as long as no plan is being made and the run has no notes.
func worksAlone(r *Run, a *Agent) bool {
	if a.Role.plans() {
		return len(r.Tasks) == 0 && !r.Settings.Workflow.Delegates
	}
	return a.Task != "" && r.unfinished == 1 && r.Round == nil && len(r.Notes) == 0
}

func (b effectBuilder) turn(a *Agent) Effect {
	e := b.process(a, a.Turn.Launch, b.workspaceOf(a))
	timeout := b.run.Settings.Profiles[a.Name].Timeout
	if a.Role.Writes() && !a.MadeClosingCall {
		// An executor's timeout covers all the turns of an attempt, but each turn gets at least a minute.
		timeLeft := timeout - a.AssignmentTime
		minimum := min(timeout, time.Minute)
		timeout = max(timeLeft, minimum)
	}
	e.Prompt = &Prompt{
		Turn:           a.Turn.N,
		Brief:          b.run.Brief(a),
		Delay:          a.Delay(b.run.Settings.Limits.Reminder),
		Allowance:      b.run.allowanceFor(a),
		Timeout:        timeout,
		Stall:          b.run.Settings.Limits.Stall,
		AfterWait:      b.run.Providers.hasWaitedFor(a.Backend.Provider),
		ReportActivity: b.run.Messages.AwaitsAckFrom(string(a.ID)),
	}
	return e
}

func (b effectBuilder) steering(a *Agent, m Mail) Effect {
	e := b.process(a, a.Turn.Launch, b.workspaceOf(a))
	e.Steering = &Steering{Turn: a.Turn.N, Mail: m}
	e.Environment.Cluster = Cluster{} // Only an agent on this machine is steered.
	return e
}

// workspaceOf returns the workspace in which an agent works. A reviewer or a tester that has ended may still have a
// turn that is stopping. Its task may no longer have the work or the tests by then, so it gets the run's tip.
func (b effectBuilder) workspaceOf(a *Agent) WorkspaceSpec {
	t := b.run.Task(a.Task)
	switch {
	case a.Role.Writes():
		return b.run.workspaceSpec(t)
	case a.Role.reviewsAttempt() && a.Live():
		return b.trialWorkspace(a, t.Attempt().Work.Commit)
	case a.Role.writesTests() && a.Live():
		return b.trialWorkspace(a, t.Tests.Base)
	case a.Role.plans() && b.run.Chat != nil && b.run.Chat.Draft != nil:
		return b.temporaryWorkspace(a, b.run.Chat.Draft.To)
	}
	return b.temporaryWorkspace(a, b.run.Tip.Commit)
}

// trialWorkspace returns a temporary workspace in which each turn starts with the files that the last one left.
func (b effectBuilder) trialWorkspace(a *Agent, at Commit) WorkspaceSpec {
	spec := b.temporaryWorkspace(a, at)
	if a.Trial.Files != nil {
		spec.Files = a.Trial.Files.Commit
	}
	return spec
}

// temporaryWorkspace returns a workspace for an agent whose changes are not kept. Its files are reset for each turn.
func (b effectBuilder) temporaryWorkspace(a *Agent, at Commit) WorkspaceSpec {
	spec := WorkspaceSpec{
		Owner: fmt.Sprintf("%s agent-%s", b.run.Trace, a.ID),
		Head:  at,
		Files: at,
		Epoch: a.Turns, // The number grows with each turn, which makes the worker reset the files.
	}
	if a.Predecessor != "" { // The agent continues a session, so it asks for that session's folder.
		spec.PreferredDir = a.Dir
	}
	return spec
}
