package core

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/text"
)

const (
	maxRestarts  = 2
	maxBackoffs  = 12 // about half an hour in all
	firstBackoff = time.Second
	longBackoff  = 5 * time.Minute
)

// Outcome is how a turn ended. None of them is success: only a closing call is.
type Outcome string

// The outcomes of a turn.
const (
	Finished      Outcome = "finished"    // the agent ended it
	Interrupted   Outcome = "interrupted" // muster cancelled it, or was not there
	TimedOut      Outcome = "timed_out"
	Stalled       Outcome = "stalled"
	Crashed       Outcome = "crashed"     // the process ended, or answered with an error
	Throttled     Outcome = "throttled"   // the provider is rate-limited or overloaded
	Unavailable   Outcome = "unavailable" // the provider is logged out, out of credit or cannot be run
	MachineFailed Outcome = "obstructed"  // the machine failed it, as with a full disk
	WorkerLost    Outcome = "displaced"   // the worker that it ran on is gone
)

// TurnEnded is the end of a turn, as a worker reports it and as the log records it.
type TurnEnded struct {
	Turn    int     `json:"turn"`
	Outcome Outcome `json:"outcome"`
	// Message are the agent's last, or the provider's own account of a failure.
	Message string `json:"words,omitempty"`
	// Unsent says that the prompt never reached the agent.
	Unsent bool `json:"unsent,omitempty"`
	// Worked leaves out the time spent waiting for a person.
	Worked time.Duration `json:"worked,omitempty"`
	// Context is how full the window is, reported or estimated.
	Context Window `json:"context,omitzero"`
	// Snapshot is the workspace of an agent that writes, unless it could not be committed.
	Snapshot *Snapshot `json:"snapshot,omitempty"`
}

func (f TurnEnded) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	turn := a.Turn
	a.Turn, a.LastMessage = nil, f.Message
	a.AssignmentTime += f.Worked
	a.Worked += f.Worked
	if f.Context.Size > 0 {
		a.Context = f.Context
	}
	if f.Outcome == Throttled || (f.Outcome == WorkerLost && f.Unsent) {
		a.Backoffs++
	} else {
		a.Backoffs = 0
	}
	if f.Unsent || f.Outcome == Throttled || f.Outcome == Unavailable || f.Outcome == MachineFailed {
		r.charge(a, -1)
	}
	if t := r.Task(a.Task); a.Role.Writes() && turn.Epoch == t.Epoch && !t.TakenOver {
		t.keep(f.Snapshot)
	}
	if a.Live() && f.lost(turn, a) {
		a.Mail = slices.Concat(turn.Mail, a.Mail)
		a.Lost = a.Lost || (f.Unsent && turn.Fresh)
		if f.Unsent && turn.Reason.Whole() && a.Due == "" && !a.Closed {
			a.Due = turn.Reason
		}
	}
	r.retire(a)
}

// lost reports whether the agent may never have read the turn's mail.
func (f TurnEnded) lost(turn *Turn, a *Agent) bool {
	heard := f.Outcome == Finished || f.Outcome == TimedOut || (f.Outcome == Interrupted && turn.Launch == a.Launch)
	return f.Unsent || !heard
}

// decide ignores the end of a turn that is not in progress: it is late, or a repeat.
func (f TurnEnded) decide(d *decision) error {
	if a := d.caller; a != nil && a.Turn != nil && a.Turn.N == f.Turn {
		d.endTurn(a, f)
	}
	return nil
}

func (d *decision) endTurn(a *Agent, end TurnEnded) {
	turn := a.Turn
	if !end.Unsent {
		d.awaitAcks(a) // in case the worker's word that it was prompted got lost
	}
	// A request outlives a pause, so that the inbox is the same afterwards.
	if d.Paused == "" {
		d.withdraw(filter(a.items, a.hears))
	}
	d.onAgent(a, end)
	d.closeMessages(a, false)
	if !a.Live() {
		return
	}
	if end.Outcome != Finished && turn.Launch == a.Launch {
		d.recoverFrom(a, end)
	}
	switch {
	case a.Live() && a.Due == "" && d.workLeftBehind(a, end):
		d.onAgent(a, AgentDue{Resumption})
	case !a.Live() || a.Closed || a.Due != "":
	case end.Outcome == Finished && len(turn.Denials) > 0:
		d.post(
			a,
			Mail{Reason: ForAnswer, Text: strings.Join(turn.Denials, "\n") + "\nFind another way, or say that there is none."},
		)
	case end.Outcome == Finished && !turn.Cancelled, end.Outcome == Interrupted && len(a.Mail) > 0:
	case len(a.Mail) == 0 || end.Outcome != Finished:
		d.onAgent(a, AgentDue{Resumption})
	}
}

// workLeftBehind reports whether an executor's closing call speaks of edits that never left its worker.
func (r *Run) workLeftBehind(a *Agent, end TurnEnded) bool {
	cut := end.Outcome == WorkerLost || (end.Outcome == Interrupted && a.Host != "")
	return cut && end.Snapshot == nil && a.Closed && a.Role.Writes() && r.Task(a.Task).Stage == TaskRunning
}

// recoverFrom deals with a turn that went wrong in the agent's present process.
func (d *decision) recoverFrom(a *Agent, end TurnEnded) {
	switch t := d.Task(a.Task); {
	case end.Outcome == Interrupted:
	case end.Outcome == WorkerLost && a.Backoffs > maxBackoffs:
		d.haltProvider(a, end.Message)
	case end.Outcome == WorkerLost, a.Closed && len(a.Mail) == 0:
		d.stop(a, AgentStopped{Why: string(end.Outcome)})
	case end.Outcome == Throttled && a.Backoffs <= maxBackoffs:
	case end.Outcome == Throttled, end.Outcome == Unavailable:
		d.haltProvider(a, end.Message)
	case end.Outcome == MachineFailed:
		d.haltMachine(a, end.Message)
	case end.Outcome == TimedOut && a.Role.Writes() && t.Stage == TaskRunning && a.Due == "":
		d.submit(t, AttemptSubmitted{TimedOut: true})
	default:
		d.restart(a, strings.ReplaceAll(string(end.Outcome), "_", " "))
	}
}

// restart gives an agent a new process, or halts it if it has had enough of them.
func (d *decision) restart(a *Agent, why string) {
	if a.Restarts < maxRestarts {
		d.stop(a, AgentStopped{Why: why, Restart: true})
		return
	}
	title := fmt.Sprintf("%s %s, after two restarts", a.ID, why)
	if a.LastMessage != "" {
		title += ": " + text.Line(a.LastMessage, 100)
	}
	d.haltAgent(a, HaltCrashed, title, a.LastMessage)
}

// backoff is how long to wait before prompting an agent whose provider was busy.
func (a *Agent) backoff() time.Duration {
	if a.Backoffs == 0 {
		return 0
	}
	return min(firstBackoff<<(a.Backoffs-1), longBackoff)
}
