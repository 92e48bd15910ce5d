package core

import (
	"slices"
	"time"

	"github.com/muster/muster/runtime/core/session"
	"github.com/muster/muster/runtime/text"
)

// This file decides how long to wait for a provider that is busy or at its usage limit, and when to move its agents to
// a fallback. providerwait.go has the state of those waits.

const (
	// longWait is how long a provider must be unusable before work moves to its fallback.
	longWait = 10 * time.Minute
	// unknownResetInterval is how often muster tries a provider that has not said when its usage limit resets.
	unknownResetInterval = 15 * time.Minute
	// maxProviderMessage is the number of characters that are kept of a provider's description of a failure.
	maxProviderMessage = 300
)

// AgentMoved records that an agent goes on with another provider. Either its own must be waited for, or a person
// has moved that provider's work.
type AgentMoved struct {
	To Backend `json:"to"`
}

func (f AgentMoved) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	if a.MovedFrom == nil {
		a.MovedFrom = new(a.Backend)
	}
	a.Backend = f.To
	a.LeaveProvider()
	a.Refused = false
	a.ReplaceProcess()
}

// MoveProvider moves all of a provider's work to another provider, or to the backend of an agent, for the rest of the
// run. If To is empty or leads to the same provider, the command ends the wait for that provider instead.
type MoveProvider struct {
	From string `json:"from"`
	To   string `json:"to,omitempty"`
}

func (c MoveProvider) decide(d *rules) error {
	err := d.requireLive()
	if err != nil {
		return err
	}
	if _, known := d.run.Settings.Providers[c.From]; !known {
		return Invalidf("run %s has no provider %q", d.run.Trace.Short(), c.From)
	}
	choice, err := d.run.Settings.choose(c.To)
	switch {
	case err != nil:
		return err
	case choice.backend != nil && choice.backend.Provider != c.From:
		if err := d.run.checkMove(c.From, *choice.backend); err != nil {
			return err
		}
		d.providers.moveAll(c.From, *choice.backend)
	case d.run.Providers.wait(c.From) == nil:
		return Invalidf("the run is not waiting for %s: name another provider to move its work to", c.From)
	default:
		d.providers.endWait(c.From)
	}
	return nil
}

// providerRules wait out a provider's limits and outages, and move work to its fallback when that would take long.
type providerRules struct {
	*decision
	jobs       *jobRules
	agents     *agentRules
	outages    *outageRules
	scheduling *schedulingRules
}

// refused starts or extends the wait for the provider that has refused an agent's turn.
func (p *providerRules) refused(a *Agent, end TurnEnded) {
	state := p.run.Providers[a.Backend.Provider]
	if state == nil {
		state = &ProviderState{}
	}
	wait := ProviderWait{
		Provider: a.Backend.Provider,
		Cause:    WaitBusy,
		Until:    p.now.Add(session.Backoff(state.Failures + 1)),
		Message:  text.Line(end.Message, maxProviderMessage),
	}
	if end.Outcome == UsageLimited {
		wait.Cause = WaitUsageLimit
	}
	switch {
	case end.RetryAt.After(wait.Until):
		wait.Until = end.RetryAt
	case end.Outcome == UsageLimited && end.RetryAt.IsZero():
		wait.Until = p.expectedReset(state)
	case state.refusesPrompts():
		return // Agents that fail together share one wait.
	}
	if state.refusesPrompts() && !wait.Until.After(state.Wait.Until) {
		return // The wait after an earlier refusal is not shortened.
	}
	failingLong := !state.FailingSince.IsZero() && p.now.Sub(state.FailingSince) >= longWait
	wait.Long = failingLong || wait.Until.Sub(p.now) >= longWait
	p.startWait(wait)
}

// expectedReset returns when to try a provider again that has not said when its limit resets.
func (p *providerRules) expectedReset(state *ProviderState) time.Time {
	if state.Wait != nil && state.Wait.Cause != WaitBusy {
		return state.Wait.Until // An earlier refusal or the quota has given the time.
	}
	return p.now.Add(unknownResetInterval)
}

// quotaChanged holds back a provider's new tasks until lowUntil. The zero time lets them start again.
func (p *providerRules) quotaChanged(provider string, lowUntil time.Time) {
	wait := p.run.Providers.wait(provider)
	switch {
	case wait != nil && (wait.Cause != WaitLowQuota || wait.Until.Equal(lowUntil)):
		// A wait for another cause takes precedence, and an equal wait needs no change.
	case !lowUntil.IsZero():
		long := lowUntil.Sub(p.now) >= longWait
		p.startWait(ProviderWait{Provider: provider, Cause: WaitLowQuota, Until: lowUntil, Long: long})
	case wait != nil:
		p.endWait(provider)
	}
}

// startWait records a wait, and drops the timer of any earlier one. setTimers starts a new timer if one is needed.
func (p *providerRules) startWait(wait ProviderWait) {
	p.emitForRun(wait)
	p.jobs.drop(isTimerOfProvider(wait.Provider))
}

func (p *providerRules) endWait(provider string) {
	p.emitForRun(ProviderWaitEnded{Provider: provider})
	p.jobs.drop(isTimerOfProvider(provider))
}

// moveAll moves a provider's agents to another backend when a person asks. A turn in progress is left to finish.
func (p *providerRules) moveAll(from string, to Backend) {
	p.outages.resumeProvider(from, &to)
	if p.run.Providers.wait(from) != nil {
		p.endWait(from)
	}
}

// moveAgents moves agents that are about to be prompted to another provider. An agent moves if a person has moved its
// provider's work, or if the wait for its provider is long and a fallback is free. If the wait is long and no fallback
// is free, the agent's process is stopped.
func (p *providerRules) moveAgents() {
	if len(p.run.Providers) == 0 && len(p.run.Moves) == 0 {
		return
	}
	for _, a := range p.run.LiveAgents() {
		if !a.Ready() || !a.needsPrompt() || p.run.Paused != "" {
			continue
		}
		wait := waitOf(p.run, a)
		chosen, movedByPerson := p.run.Moves[a.Backend.Provider]
		fallback, hasFallback := p.run.fallbackFor(a.Role, a.Backend)
		switch {
		case movedByPerson:
			p.emitForAgent(a, AgentMoved{To: chosen})
		case wait == nil || !wait.Long:
			// The agent keeps its provider and its process.
		case hasFallback:
			p.emitForAgent(a, AgentMoved{To: fallback})
		case !a.ProcessIsNew():
			p.agents.stop(a, AgentStopped{Why: "it waits for its provider"})
		}
	}
}

// returnAgents deals with the agents that were moved to a fallback, and are halted because the fallback is unavailable.
// Each goes back to its own provider once that can serve it. So a fallback that is logged out holds up the work no
// longer than the usage limit would have.
func (p *providerRules) returnAgents() {
	if len(p.run.Inbox) == 0 || p.run.Paused != "" {
		return
	}
	for _, a := range p.run.LiveAgents() {
		own, halted := p.haltedOnFallback(a)
		if halted && p.run.Providers.wait(own.Provider) == nil && p.run.Inbox.providerHalt(own.Provider) == nil {
			p.emitForAgent(a, AgentResumed{Backend: own})
		}
	}
}

// haltedOnFallback reports whether an agent is halted because the fallback that it was moved to is unavailable. If so,
// it returns the backend that the agent came from.
func (p *providerRules) haltedOnFallback(a *Agent) (own Backend, halted bool) {
	if a.MovedFrom == nil || p.run.Inbox.providerHalt(a.Backend.Provider) == nil || !p.run.haltedByOutage(a) {
		return Backend{}, false
	}
	own = p.run.Moves.resolve(*a.MovedFrom)
	return own, slices.Contains(p.run.Settings.fallbacks(own.Provider), a.Backend.Provider)
}

// endPastWaits ends the waits whose time is up, unless the run is paused.
func (p *providerRules) endPastWaits() {
	for _, wait := range p.run.Providers.waits() {
		if !wait.Until.After(p.now) && p.run.Paused == "" {
			p.endWait(wait.Provider)
		}
	}
}

// setTimers keeps a timer running for each wait that holds up work. A timer counts as progress, so a run that waits for
// a provider is not blocked. A wait that holds up nothing has no timer, and endPastWaits ends it after a later command.
func (p *providerRules) setTimers() {
	if p.run.Paused != "" {
		return
	}
	for _, wait := range p.run.Providers.waits() {
		needed, running := p.holdsUpWork(wait.Provider), p.run.Jobs.has(isTimerOfProvider(wait.Provider))
		switch {
		case needed && !running:
			p.jobs.startForRun(Job{Timer: &TimerJob{Provider: wait.Provider, Until: wait.Until}})
		case running && !needed:
			p.jobs.drop(isTimerOfProvider(wait.Provider))
		}
	}
}

// holdsUpWork reports whether the end of a provider's wait could let an agent be prompted or a task start.
func (p *providerRules) holdsUpWork(provider string) bool {
	if !p.run.maySpend() {
		return false
	}
	// dependsOn reports whether work for a backend could go to the provider, directly or as a fallback.
	dependsOn := func(b Backend) bool {
		wait := p.run.Providers.wait(b.Provider)
		isFallback := wait != nil && wait.Long && slices.Contains(p.run.Settings.fallbacks(b.Provider), provider)
		return b.Provider == provider || isFallback
	}
	agentWaits := func(a *Agent) bool {
		if own, halted := p.haltedOnFallback(a); halted {
			return own.Provider == provider
		}
		hasPromptDue := a.Ready() && nextReason(a) != ""
		return hasPromptDue && waitOf(p.run, a) != nil && dependsOn(a.Backend)
	}
	taskWaits := func(t *Task) bool {
		_, backend := p.run.executorFor(t, firstStep)
		return !t.needsPersonToStart() && !p.run.canStartTaskOn(backend) && dependsOn(backend)
	}
	if slices.ContainsFunc(p.run.live, agentWaits) {
		return true
	}
	return p.scheduling.mayStartTasks() && slices.ContainsFunc(p.run.ready, taskWaits)
}

// fallbacks lists a provider's fallback, that one's fallback, and so on. Two providers may name each other.
func (s Settings) fallbacks(provider string) (chain []string) {
	next := s.Providers[provider].Fallback
	for next != "" && next != provider && !slices.Contains(chain, next) {
		chain = append(chain, next)
		next = s.Providers[next].Fallback
	}
	return chain
}

// canServe reports whether a provider can run an agent of a role. A remote agent cannot call muster's tools, so it can
// only make attempts at a task.
func (s Settings) canServe(provider string, role Role) bool {
	return s.Providers[provider].A2A == "" || role.Writes()
}

// fallbackFor returns the backend on the first of a provider's fallbacks that can take a role's work now.
func (r *Run) fallbackFor(role Role, b Backend) (Backend, bool) {
	for _, name := range r.Settings.fallbacks(b.Provider) {
		_, movedByPerson := r.Moves[name]
		isFree := r.Providers.wait(name) == nil && r.Inbox.providerHalt(name) == nil
		if movedByPerson || !isFree || !r.Settings.canServe(name, role) {
			continue
		}
		// A fallback with the same preset, such as a second account, has the same models. Any other uses its default.
		preset := r.Settings.Providers[name].Preset
		hasSameModels := preset != "" && preset == r.Settings.Providers[b.Provider].Preset
		if !hasSameModels {
			return Backend{Provider: name}, true
		}
		b.Provider = name
		return b, true
	}
	return Backend{}, false
}

// canStartTaskOn reports whether a new task's executor could be prompted now, on this backend or on its fallback.
func (r *Run) canStartTaskOn(b Backend) bool {
	wait := r.Providers.wait(b.Provider)
	if wait == nil {
		return true
	}
	_, hasFallback := r.fallbackFor(Executor, b)
	return wait.Long && hasFallback
}

// isFallbackFor reports whether an agent was moved from a backend that must still be waited for.
func (r *Run) isFallbackFor(a *Agent, b Backend) bool {
	return a.MovedFrom != nil && a.MovedFrom.same(b) && r.Providers.wait(b.Provider) != nil
}
