package core

import (
	"cmp"
	"maps"
	"slices"

	"github.com/muster/muster/runtime/text"
)

// outage is the halt for a provider that cannot be used, or nil.
func (r *Run) outage(provider string) *Item {
	return find(r.Inbox, func(item *Item) bool { return item.Provider == provider })
}

// haltProvider parks an agent whose provider will not serve it. However many
// are parked so, the person is asked once.
func (d *decision) haltProvider(a *Agent, words string) {
	d.stop(a, AgentStopped{Why: "its provider is unavailable", Park: true})
	if name := a.Backend.Provider; d.outage(name) == nil {
		d.raise(Item{
			Kind:     HaltItem,
			Cause:    HaltProvider,
			Provider: name,
			Options:  []Option{Retry, Abort},
			Title: name + " is unavailable: " + text.Line(
				words,
				120,
			),
			Detail: cmp.Or(words, "It gave no reason. `muster doctor` says whether it works."),
		})
	}
}

// stranded lists the parked agents that neither a halt of their own or their task's, nor a
// take-over, accounts for. They wait on their provider's outage or, without one, on the machine.
func (r *Run) stranded() []*Agent {
	return filter(r.live, func(a *Agent) bool {
		halted := func(item *Item) bool { return item.Kind == HaltItem && item.Cause != HaltJob }
		t := r.Task(a.Task)
		held := slices.ContainsFunc(a.items, halted) ||
			(t != nil && a.Role.Writes() && (t.TakenOver || slices.ContainsFunc(t.items, func(i *Item) bool { return i.Cause == HaltRejected })))
		return a.Live() && a.Parked && !held
	})
}

// AgentsWaitingFor lists the agents that wait for a provider.
func (r *Run) AgentsWaitingFor(provider string) []*Agent {
	return filter(r.stranded(), func(a *Agent) bool { return a.Backend.Provider == provider })
}

// withdrawOutages drops the halts, of a provider or the machine, that nobody waits on any more.
func (d *decision) withdrawOutages() {
	d.withdraw(filter(d.Inbox, func(item *Item) bool {
		return (item.Provider != "" && len(d.AgentsWaitingFor(item.Provider)) == 0) ||
			(item.Cause == HaltMachine && len(d.obstructed()) == 0)
	}))
}

// ProviderMoved records that the agents of one provider run elsewhere from now on.
type ProviderMoved struct {
	From string  `json:"from"`
	To   Backend `json:"to"`
}

func (f ProviderMoved) apply(r *Run, _ Event) {
	for from, to := range r.Moves {
		if to.Provider == f.From {
			r.Moves[from] = f.To
		}
	}
	put(&r.Moves, f.From, f.To)
	delete(r.Moves, f.To.Provider)
}

// moved is where agents meant for a backend now run.
func (r *Run) moved(b Backend) Backend {
	if to, ok := r.Moves[b.Provider]; ok {
		return to
	}
	return b
}

// SettingsInForce are the run's settings, with its agents on the providers that a person has moved them to.
func (r *Run) SettingsInForce() Settings {
	s := r.Settings
	s.Profiles = maps.Clone(s.Profiles)
	for name, p := range s.Profiles {
		p.Backend = r.moved(p.Backend)
		if p.Escalated != nil {
			p.Escalated = new(r.moved(*p.Escalated))
		}
		s.Profiles[name] = p
	}
	return s
}

func (d *decision) restoreProvider(name string, to *Backend) {
	if to != nil {
		d.onRun(ProviderMoved{name, *to})
	}
	for _, a := range d.AgentsWaitingFor(name) {
		d.onAgent(a, AgentResumed{d.moved(a.Backend)})
	}
}

// choice is what a person picked to go on with. The zero choice changes nothing.
type choice struct {
	executor string
	backend  *Backend
}

// choose reads the name of an agent or a provider.
func (r *Run) choose(spelled string) (choice, error) {
	name := spelled
	if _, provider := r.Settings.Providers[name]; !provider {
		name = AgentNamed(name)
	}
	if profile, ok := r.Settings.Profiles[name]; ok {
		c := choice{backend: &profile.Backend}
		if profile.Role.Writes() {
			c.executor = name
		}
		return c, nil
	}
	if _, ok := r.Settings.Providers[name]; ok {
		return choice{backend: &Backend{Provider: name}}, nil
	}
	if name == "" {
		return choice{}, nil
	}
	return choice{}, Invalidf("%q is neither an agent (%s) nor a provider (%s)", spelled,
		join(slices.Sorted(maps.Keys(r.Settings.Profiles))), join(slices.Sorted(maps.Keys(r.Settings.Providers))))
}
