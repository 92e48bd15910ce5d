package core

import (
	"cmp"
	"slices"
	"time"
)

const maxReminders = 2

// Reason is why an agent is prompted. It ends the last line of the prompt.
type Reason string

// The reasons for a prompt.
const (
	Assignment Reason = "assignment"
	Resumption Reason = "resume"
	Reminder   Reason = "reminder"
	ForAnswer  Reason = "answer"
	ForMessage Reason = "message"
	ForEvent   Reason = "event"
)

// Whole reports whether a prompt for this reason carries the whole assignment.
func (r Reason) Whole() bool { return r == Assignment || r == Resumption }

// Turn is a prompt that an agent has not finished answering.
type Turn struct {
	N         int       `json:"n"`
	Reason    Reason    `json:"reason"`
	Started   time.Time `json:"started"`
	Mail      []Mail    `json:"mail,omitempty"`
	Fresh     bool      `json:"fresh,omitempty"` // the process has had no prompt before
	Launch    int       `json:"launch,omitempty"`
	Epoch     int       `json:"epoch,omitempty"` // of its task's workspace
	Cancelled bool      `json:"cancelled,omitempty"`
	Denials   []string  `json:"denials,omitempty"`
}

// AgentDue records that an agent is owed a prompt.
type AgentDue struct {
	Reason Reason `json:"reason"`
}

func (f AgentDue) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	a.Due, a.Closed = f.Reason, false
	a.Reminders += count(f.Reason == Reminder)
}

// TurnStarted records a prompt, which takes all the agent's mail.
type TurnStarted struct {
	Turn   int    `json:"turn"`
	Reason Reason `json:"reason"`
}

func (f TurnStarted) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	a.Turn = &Turn{
		N:       f.Turn,
		Reason:  f.Reason,
		Started: e.Time,
		Mail:    a.Mail,
		Fresh:   a.Lost || a.Turns == 0,
		Launch:  a.Launch,
	}
	if a.Due != "" {
		a.Closed = false
	}
	if f.Reason != Reminder && f.Reason != Resumption {
		a.Reminders = 0
	}
	a.Turns, a.Mail, a.Due, a.Lost = f.Turn, nil, "", false
	r.charge(a, 1)
	if t := r.Task(a.Task); a.Role.Writes() {
		a.Turn.Epoch, t.Work = t.Epoch, nil
	}
	r.markDelivered(a)
}

// charge counts turns against limits.turns.
func (r *Run) charge(a *Agent, turns int) {
	if t := r.Task(a.Task); t != nil && a.Role != Summarizer {
		t.Turns += turns
	} else {
		a.Allowance += turns
	}
}

// outOfTurns reports whether another prompt would pass limits.turns. A
// coordinator is woken by each task's end, so each task gives it one more.
func (r *Run) outOfTurns(a *Agent) bool {
	if t := r.Task(a.Task); t != nil && a.Role != Summarizer {
		return t.Turns >= r.Settings.Limits.Turns
	}
	return a.Allowance >= r.Settings.Limits.Turns+len(r.Tasks)-r.unfinished
}

// TurnCancelled records that the turn in progress is to be cut short.
type TurnCancelled struct{}

func (TurnCancelled) apply(r *Run, e Event) { r.Agent(e.Agent).Turn.Cancelled = true }

func (d *decision) cancelTurn(a *Agent) {
	if a.Turn != nil && !a.Turn.Cancelled {
		d.onAgent(a, TurnCancelled{})
	}
}

// idle reports whether an agent is between turns and free to take another.
func (r *Run) idle(a *Agent) bool {
	return a.Live() && a.Turn == nil && !a.Parked && r.summarizerOf(a) == nil
}

// settleAgents acts on each agent that has nothing more to hear: on its
// closing call if it made one, and otherwise with a reminder.
func (d *decision) settleAgents() {
	for _, a := range slices.Clone(d.live) {
		if a.Due != "" || len(a.Mail) > 0 || len(a.items) > 0 || !d.idle(a) || d.awaitsAck(a) {
			continue
		}
		switch t := d.Task(a.Task); {
		case a.Role == Planner && d.Proposal != nil:
			d.propose(a)
		case !a.Closed && (d.subscribed(a) || d.hasSent(a)):
		case !a.Closed && d.coordinates(a) && d.follow(a):
		case !a.Closed:
			d.remind(a)
		case a.Role == Planner:
			d.closePlanner(a)
		case a.Role == Summarizer:
			d.compact(a)
		case a.Role.Writes():
			d.closeExecutor(a, t)
		default:
			d.closeReviewer(a, t)
		}
	}
}

func (d *decision) remind(a *Agent) {
	if a.Reminders < maxReminders {
		d.onAgent(a, AgentDue{Reminder})
		return
	}
	d.haltAgent(a, HaltSilent, string(a.ID)+" stopped without finishing, after two reminders", a.LastMessage)
}

// promptAgents starts a turn for each agent that has something to hear.
func (d *decision) promptAgents() {
	for _, a := range slices.Clone(d.live) {
		reason := a.nextReason()
		if reason == "" || !d.idle(a) || !d.maySpend() || !d.mayTurn(a) {
			continue
		}
		switch {
		case d.outage(a.Backend.Provider) != nil:
			d.stop(a, AgentStopped{Why: "its provider is unavailable", Park: true})
		case d.overBudget():
			d.exhaustBudget()
		case d.outOfTurns(a):
			d.haltAgent(a, HaltTurns, "Out of turns: limits.turns is "+plural(d.Settings.Limits.Turns, "prompt"), a.LastMessage)
		case a.Context.crowded() && a.Role != Summarizer:
			d.onAgent(d.startAgent(string(Summarizer), d.Task(a.Task), a.ID), AgentDue{Assignment})
		default:
			d.onAgent(a, TurnStarted{a.Turns + 1, reason})
			for _, m := range d.unheard(a) {
				d.dropTimer(m) // it timed an earlier send; awaitAcks starts the next
			}
		}
	}
}

// nextReason is why the agent should be prompted now, if it should. Answers
// wait until all its questions have one; a message does not.
func (a *Agent) nextReason() Reason {
	has := func(reason Reason) bool {
		return slices.ContainsFunc(a.Mail, func(m Mail) bool { return m.Reason == reason })
	}
	switch {
	case a.Due == "" && len(a.Mail) == 0, len(a.items) > 0 && !has(ForMessage):
		return ""
	case a.Due.Whole():
		return a.Due
	case a.Lost:
		return Resumption
	}
	for _, reason := range []Reason{ForAnswer, ForMessage, ForEvent} {
		if has(reason) {
			return reason
		}
	}
	return cmp.Or(a.Due, Reminder)
}
