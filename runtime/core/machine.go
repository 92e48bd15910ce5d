package core

import "github.com/muster/muster/runtime/text"

// breakdown is the halt for a machine on which agents cannot work, or nil.
func (r *Run) breakdown() *Item {
	return find(r.Inbox, func(item *Item) bool { return item.Cause == HaltMachine })
}

// haltMachine parks an agent for a fault of the machine's, which no restart
// would mend. It tends to strike many at once, and the person is asked once.
func (d *decision) haltMachine(a *Agent, words string) {
	d.stop(a, AgentStopped{Why: "the machine failed it", Park: true})
	if d.breakdown() == nil {
		d.raise(Item{
			Kind:    HaltItem,
			Cause:   HaltMachine,
			Options: []Option{Retry, Abort},
			Title:   "Agents cannot work: " + text.Line(words, 120),
			Detail:  words + "\n\nThis is the machine's fault and no agent's, and costs no attempt. No more tasks start meanwhile. Mend the cause, then retry.",
		})
	}
}

// obstructed lists the agents that are parked for no other reason than the machine.
func (r *Run) obstructed() []*Agent {
	return filter(r.stranded(), func(a *Agent) bool { return r.outage(a.Backend.Provider) == nil })
}

func (d *decision) restoreMachine() {
	for _, a := range d.obstructed() {
		d.onAgent(a, AgentResumed{d.moved(a.Backend)})
	}
}
