package core

import (
	"slices"
	"strconv"
)

// Roster is a run's agents, in the order in which they were created.
type Roster struct {
	Agents []*Agent `json:"agents,omitempty"`

	agentsByID map[AgentID]*Agent
	// created counts the agents that have had each BaseID.
	created map[string]int
	// live are the agents that have not ended, and those whose last turn is still stopping.
	live []*Agent
}

// Agent returns the agent with this id, or nil.
func (r *Roster) Agent(id AgentID) *Agent { return r.agentsByID[id] }

// LiveAgents returns a new list of the agents that have not ended, or whose last turn is still stopping.
func (r *Roster) LiveAgents() []*Agent { return slices.Clone(r.live) }

// planner returns the live planner, or nil.
func (r *Roster) planner() *Agent {
	return find(r.live, func(a *Agent) bool { return a.Role.plans() && a.Live() })
}

// lastInSession follows an agent's session to the last agent that has continued it. It returns nil if a is nil.
func (r *Roster) lastInSession(a *Agent) *Agent {
	if a == nil {
		return nil
	}
	for _, later := range r.Agents {
		if later.Predecessor == a.ID {
			a = later
		}
	}
	return a
}

// helperOf returns the agent that is summarizing a's history, or nil.
func (r *Roster) helperOf(a *Agent) *Agent {
	if !a.Context.NeedsCompaction() {
		return nil // Only an agent whose context is nearly full has a summarizer.
	}
	return find(r.live, func(b *Agent) bool { return b.Role.isHelper() && b.Parent == a.ID && b.Live() })
}

// canPrompt reports whether an agent is between turns and free to take another.
func (r *Roster) canPrompt(a *Agent) bool { return a.Ready() && r.helperOf(a) == nil }

// nextID returns the BaseID and the id that the next agent with this name gets on a task. The task's number is 0 for an
// agent that works on the run as a whole.
func (r *Roster) nextID(name string, taskNumber int) (baseID string, id AgentID) {
	baseID = name
	if taskNumber > 0 {
		baseID += "-" + strconv.Itoa(taskNumber)
	}
	if n := r.created[baseID]; n > 0 {
		return baseID, AgentID(baseID + "+" + strconv.Itoa(n))
	}
	return baseID, AgentID(baseID)
}

// indexAgent adds an agent to the derived fields of the roster and of its task, which may be nil.
func (r *Roster) indexAgent(a *Agent, t *Task) {
	r.agentsByID[a.ID] = a
	r.created[a.BaseID]++
	if a.Live() || a.Turn != nil {
		r.live = append(r.live, a)
		if t != nil {
			t.agents = append(t.agents, a)
		}
	}
}

// unlistIfStopped removes an agent from the lists of live agents once both it and its last turn have ended.
func (r *Roster) unlistIfStopped(a *Agent, t *Task) {
	if a.Live() || a.Turn != nil {
		return
	}
	r.live = without(r.live, a)
	if t != nil {
		t.agents = without(t.agents, a)
	}
}
