package core

import (
	"cmp"
	"maps"
	"slices"

	"github.com/muster/muster/runtime/text"
)

// This file halts agents when their provider or the machine needs a person's help, and resumes them afterwards. It also
// records where a person has moved a provider's work. providerrules.go has the failures that pass by themselves.

// ProviderMoves records where a person has moved work. The key is the name of a provider, and the value is the backend
// that its agents run on instead.
type ProviderMoves map[string]Backend

// resolve returns the backend on which agents that are configured for b run now.
func (m ProviderMoves) resolve(b Backend) Backend {
	if to, ok := m[b.Provider]; ok {
		return to
	}
	return b
}

// backendOf returns the backend on which a new agent with this profile would run.
func (r *Run) backendOf(profile string) Backend {
	return r.Moves.resolve(r.Settings.Profiles[profile].Backend)
}

// checkServes refuses a backend whose provider cannot run the agent with this profile.
func (r *Run) checkServes(b Backend, profile string) error {
	if r.Settings.canServe(b.Provider, r.Settings.Profiles[profile].Role) {
		return nil
	}
	return Invalidf(
		"the a2a provider %q can serve only executors and developers: name another provider for the agent %q",
		b.Provider,
		profile,
	)
}

// checkMove refuses to move a provider's work to a backend that cannot run all of it. That work includes the agents of
// the workflow that have not started yet.
func (r *Run) checkMove(from string, to Backend) error {
	usesProvider := func(profile string) bool { return r.backendOf(profile).Provider == from }
	profiles := filter(r.Settings.Workflow.Agents(), usesProvider)
	for _, a := range r.live {
		if a.Backend.Provider == from {
			profiles = append(profiles, a.Name)
		}
	}
	for _, profile := range profiles {
		if err := r.checkServes(to, profile); err != nil {
			return err
		}
	}
	return nil
}

// ProviderMoved records that the agents of one provider run on another backend from now on.
type ProviderMoved struct {
	From string  `json:"from"`
	To   Backend `json:"to"`
}

func (f ProviderMoved) apply(r *Run, _ Event) {
	if r.Moves == nil {
		r.Moves = ProviderMoves{}
	}
	// Work that was moved to this provider earlier moves on with it, so that resolve needs only one lookup.
	for from, to := range r.Moves {
		if to.Provider == f.From {
			r.Moves[from] = f.To
		}
	}
	r.Moves[f.From] = f.To
	delete(r.Moves, f.To.Provider) // The provider that takes the work is in use again.
}

// SettingsInForce returns the run's settings, with each agent on the provider that a person has moved it to.
func (r *Run) SettingsInForce() Settings {
	s := r.Settings
	s.Profiles = maps.Clone(s.Profiles)
	for name, p := range s.Profiles {
		p.Backend = r.Moves.resolve(p.Backend)
		if p.Escalated != nil {
			p.Escalated = new(r.Moves.resolve(*p.Escalated))
		}
		s.Profiles[name] = p
	}
	return s
}

// haltedByOutage reports whether an agent is halted because of its provider or the machine. That is so if nothing else
// explains its halt: neither an item about the agent or its task, nor a person who has taken the task over.
func (r *Run) haltedByOutage(a *Agent) bool {
	ownHalt := func(item *Item) bool { return item.Kind == HaltItem && item.Cause != HaltJob } // No job halts an agent.
	if !a.Halted() || slices.ContainsFunc(a.items, ownHalt) {
		return false
	}
	if !a.Role.Writes() {
		return true
	}
	t := r.Task(a.Task)
	return !t.TakenOver && t.items.haltFor(HaltRejected) == nil
}

// AgentsWaitingFor lists the agents that are halted until a provider is available.
func (r *Run) AgentsWaitingFor(provider string) []*Agent {
	return filter(r.live, func(a *Agent) bool { return a.Backend.Provider == provider && r.haltedByOutage(a) })
}

// outageRules halt and resume agents when their provider or the machine is at fault. Such a fault usually stops many
// agents at once, so they share one inbox item.
type outageRules struct {
	*decision
	inbox  *inboxRules
	agents *agentRules
}

// haltForProvider halts an agent whose provider will not serve it. The message is the provider's own.
func (o *outageRules) haltForProvider(a *Agent, message string) {
	o.agents.stop(a, AgentStopped{Why: "its provider is unavailable", Halt: true})
	title := a.Backend.Provider + " is unavailable: " + text.Line(message, maxCauseInTitle)
	detail := cmp.Or(message, "It gave no reason. `muster doctor` says whether it works.")
	o.openProviderHalt(a.Backend.Provider, title, detail)
}

// haltForWorker halts an agent whose worker was gone before each of many prompts. The halt is that of its provider,
// because the same answers apply: try again, or move the provider's work.
func (o *outageRules) haltForWorker(a *Agent) {
	o.agents.stop(a, AgentStopped{Why: "its worker is gone", Halt: true})
	title := "The worker that runs " + a.Backend.Provider + " is gone"
	detail := "muster has tried many times, and lost the worker before each prompt. " +
		"`muster workers` lists the workers. Start one that has this provider, then retry."
	o.openProviderHalt(a.Backend.Provider, title, detail)
}

// openProviderHalt opens the halt that a provider's agents share, unless it is open already.
func (o *outageRules) openProviderHalt(provider, title, detail string) {
	if o.run.Inbox.providerHalt(provider) != nil {
		return
	}
	o.inbox.open(Item{
		Kind:     HaltItem,
		Cause:    HaltProvider,
		Provider: provider,
		Title:    title,
		Detail:   detail,
		Options:  []Option{Retry, Abort},
	})
}

// resumeProvider resumes the agents that wait for a provider. If to is not nil, they move to that backend.
func (o *outageRules) resumeProvider(name string, to *Backend) {
	if to != nil {
		o.emitForRun(ProviderMoved{From: name, To: *to})
	}
	o.resume(o.run.AgentsWaitingFor(name))
}

// haltForMachine halts an agent because of a fault of the machine, which a restart would not fix.
func (o *outageRules) haltForMachine(a *Agent, message string) {
	o.agents.stop(a, AgentStopped{Why: "the machine failed it", Halt: true})
	if o.run.Inbox.machineHalt() != nil {
		return
	}
	o.inbox.open(Item{
		Kind:  HaltItem,
		Cause: HaltMachine,
		Title: "Agents cannot work: " + text.Line(message, maxCauseInTitle),
		Detail: message + "\n\nThis is the machine's fault and no agent's, and costs no attempt. " +
			"No more tasks start meanwhile. Mend the cause, then retry.",
		Options: []Option{Retry, Abort},
	})
}

// waitingForMachine lists the agents that are halted only because of the machine.
func (o *outageRules) waitingForMachine() []*Agent {
	return filter(o.run.live, func(a *Agent) bool {
		return o.run.haltedByOutage(a) && o.run.Inbox.providerHalt(a.Backend.Provider) == nil
	})
}

func (o *outageRules) resumeMachine() { o.resume(o.waitingForMachine()) }

func (o *outageRules) resume(agents []*Agent) {
	for _, a := range agents {
		o.emitForAgent(a, AgentResumed{Backend: o.run.Moves.resolve(a.Backend)})
	}
}

// withdrawUnneeded withdraws each halt for a provider or the machine that no agent waits for any more.
func (o *outageRules) withdrawUnneeded() {
	unneeded := filter(o.run.Inbox, func(item *Item) bool {
		if item.Provider != "" {
			return len(o.run.AgentsWaitingFor(item.Provider)) == 0
		}
		return item.Cause == HaltMachine && len(o.waitingForMachine()) == 0
	})
	o.inbox.withdraw(unneeded)
}
