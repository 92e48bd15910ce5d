package view

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
)

// AgentState is what an agent is doing.
type AgentState string

// The states of an agent.
const (
	Working     AgentState = "working"
	YourTurn    AgentState = "your_turn" // It waits for the person's next message in a conversation.
	Waiting     AgentState = "waiting"
	HandedIn    AgentState = "handed_in"   // It has submitted its plan, report or review.
	BackingOff  AgentState = "backing_off" // It waits until its provider or a worker takes prompts again.
	Paused      AgentState = "paused"
	NeedsPerson AgentState = "needs_person"
	TakenOver   AgentState = "taken_over"
	Finished    AgentState = "finished"
	Unfinished  AgentState = "unfinished" // It is a reviewer or a guardian that was ended before it gave a review.
	Rejected    AgentState = "rejected"   // It is a reviewer that has finished, and has rejected the work.
)

// Agent is one agent of a run. Its id names its transcript.
type Agent struct {
	ID core.AgentID `json:"id"`
	// Label is the agent's name for people, such as "executor" or "reviewer #2". It does not name the task.
	Label   string       `json:"label"`
	Profile string       `json:"profile"`
	Role    core.Role    `json:"role"`
	Task    core.TaskID  `json:"task,omitempty"`
	Parent  core.AgentID `json:"parent,omitempty"`
	// Backend has the model and effort that the provider reports, or else those that are configured.
	Backend core.Backend `json:"backend"`
	Worker  string       `json:"worker,omitempty"` // Worker is empty if the agent runs on this machine.
	State   AgentState   `json:"state"`
	// Address is the recipient to name in a message to the agent. For an executor that is its task's id, and for any
	// other agent its own id. It is empty if the agent cannot take a message.
	Address string `json:"address,omitempty"`
	// Queued are the person's messages that the agent has not read yet.
	Queued []string `json:"queued,omitempty"`
	// Steers says that the agent's provider can take a message in the middle of a turn.
	Steers bool `json:"steers,omitempty"`

	Turns          int           `json:"turns,omitempty"`
	Worked         time.Duration `json:"worked,omitempty"` // Its finished turns took this long together.
	Spent          core.Spent    `json:"spent,omitzero"`
	ContextPercent int           `json:"context_percent,omitempty"` // This much of its context window is in use.
}

// Ended reports whether the agent's part in the run is over.
func (a *Agent) Ended() bool {
	return a.State == Finished || a.State == Unfinished || a.State == Rejected
}

func agentOf(r *core.Run, a *core.Agent, inbox []Item) *Agent {
	v := &Agent{
		ID:             a.ID,
		Label:          agentLabel(a.ID, a.Name, a.Role),
		Profile:        a.Name,
		Role:           a.Role,
		Task:           a.Task,
		Parent:         a.Parent,
		Backend:        a.Backend,
		Worker:         a.Host,
		State:          agentState(r, a, inbox),
		Steers:         a.Steers,
		Turns:          a.Turns,
		Worked:         a.Worked,
		Spent:          core.SpentBy(a),
		ContextPercent: a.Context.Percent(),
	}
	v.Backend.Model = cmp.Or(a.ReportedModel, a.Backend.Model)
	v.Backend.Effort = cmp.Or(a.ReportedEffort, a.Backend.Effort)
	for _, mail := range a.Mail.Waiting {
		if mail.Said != "" {
			v.Queued = append(v.Queued, mail.Said)
		}
	}
	address := string(a.ID)
	if a.Role.Writes() {
		address = string(a.Task)
	}
	if a.Live() && core.CanSteer(r, address) == nil {
		v.Address = address
	}
	return v
}

// agentLabel returns an agent's name for people. An agent that replaces an earlier one gets a number: if its id ends
// in "+1", its label ends in "#2".
func agentLabel(id core.AgentID, name string, role core.Role) string {
	if name == "exec_code" { // The default executor's role says more than its name.
		name = string(role)
	}
	_, suffix, _ := strings.Cut(string(id), "+")
	if predecessors, err := strconv.Atoi(suffix); err == nil {
		return name + " #" + strconv.Itoa(predecessors+1)
	}
	return name
}

// agentState returns the first state that applies to an agent, so the order of the cases matters.
func agentState(r *core.Run, a *core.Agent, inbox []Item) AgentState {
	task := r.Task(a.Task)
	isReviewer := a.Role == core.Reviewer || a.Role == core.Guardian
	needsPrompt := a.Turn == nil && !a.MadeClosingCall
	isAboutAgent := func(item Item) bool { return item.Agent == a.ID }
	switch {
	case !a.Live() && task != nil && hasRejected(a.ID, task):
		return Rejected
	case !a.Live() && !a.MadeClosingCall && isReviewer:
		return Unfinished
	case !a.Live():
		return Finished
	case task != nil && task.TakenOver:
		return TakenOver
	case a.Halted() || slices.ContainsFunc(inbox, isAboutAgent):
		return NeedsPerson
	case r.Paused != "":
		return Paused
	case a.Backoffs > 0 || (needsPrompt && waitsForProvider(r, a)):
		return BackingOff
	case a.Turn != nil:
		return Working
	case r.State == core.Waiting:
		return YourTurn
	case a.MadeClosingCall:
		return HandedIn
	}
	return Waiting
}

func waitsForProvider(r *core.Run, a *core.Agent) bool {
	isItsProvider := func(wait core.ProviderWait) bool { return wait.Provider == a.Backend.Provider }
	return slices.ContainsFunc(r.ProviderWaits(), isItsProvider)
}

func hasRejected(reviewer core.AgentID, task *core.Task) bool {
	for _, attempt := range task.Attempts {
		for _, review := range attempt.Reviews {
			if review.Agent == reviewer && review.Verdict == core.Rejected {
				return true
			}
		}
	}
	return false
}
