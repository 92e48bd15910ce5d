package session

import "time"

// Reason is why an agent is prompted. The last line of every prompt names it.
type Reason string

// The reasons for a prompt.
const (
	Assignment Reason = "assignment" // The agent is given new work.
	Resumption Reason = "resume"     // The agent is to continue work that was interrupted.
	Reminder   Reason = "reminder"   // The agent ended its turn without finishing.
	ForAnswer  Reason = "answer"     // A person has answered the agent.
	ForMessage Reason = "message"    // A person or another agent has sent a message.
	ForEvent   Reason = "event"      // Something has happened that the agent was waiting for.
)

// IncludesAssignment reports whether a prompt for this reason carries the whole assignment, and not just what is new.
func (r Reason) IncludesAssignment() bool { return r == Assignment || r == Resumption }

// Turn is a prompt that an agent has not finished answering.
type Turn struct {
	// N numbers the agent's turns, from 1.
	N       int       `json:"n"`
	Reason  Reason    `json:"reason"`
	Started time.Time `json:"started"`
	// Fresh says that this is the first prompt to its process.
	Fresh bool `json:"fresh,omitempty"`
	// Launch is the number of the process that the turn runs in.
	Launch int `json:"launch,omitempty"`
	// Cancelled says that muster has asked for the turn to stop.
	Cancelled bool `json:"cancelled,omitempty"`
	// Aside says that the turn only answers a person's question, and is no part of the agent's work.
	Aside bool `json:"aside,omitempty"`
	// Denials describe the permission requests that were denied during the turn.
	Denials []string `json:"denials,omitempty"`
	// AwaitedHosts are the network hosts that the turn waits for permission to reach. They have no inbox item of this
	// turn's, because another turn has already asked a person about them.
	AwaitedHosts []string `json:"awaited_hosts,omitempty"`
}

// Outcome is how a turn ended. It does not say whether the agent's work succeeded.
type Outcome string

// The outcomes of a turn.
const (
	Finished      Outcome = "finished"       // The agent ended the turn.
	Interrupted   Outcome = "interrupted"    // muster cancelled the turn, or was killed during it.
	TimedOut      Outcome = "timed_out"      // The agent used up its time.
	Stalled       Outcome = "stalled"        // The agent was silent for too long.
	Crashed       Outcome = "crashed"        // The process ended, or answered with an error.
	Throttled     Outcome = "throttled"      // The provider is rate-limited, failing or out of reach.
	UsageLimited  Outcome = "usage_limited"  // The user's subscription with the provider is used up for now.
	OverAllowance Outcome = "over_allowance" // The agent used up its share of the budget.
	Unavailable   Outcome = "unavailable"    // The provider is logged out, out of credit, or cannot be run.
	MachineFailed Outcome = "obstructed"     // The machine was at fault, for example because its disk is full.
	Evicted       Outcome = "evicted"        // The idle process was stopped before the prompt, to make room for another.
	WorkerLost    Outcome = "displaced"      // The worker that the turn ran on is gone.
)

// Result is what a session needs to know about the end of a turn.
type Result struct {
	Outcome Outcome
	// Message is the agent's last text, or the provider's description of a failure.
	Message string
	// Unsent says that the prompt never reached the agent.
	Unsent  bool
	Worked  time.Duration
	Context Window
}

// Window is how much of a model's context is in use, in tokens.
type Window struct {
	Used int64 `json:"used"`
	Size int64 `json:"size"`
	// Estimated says that the provider did not report the figures, so muster has guessed them.
	Estimated bool `json:"estimated,omitempty"`
}

// compactAtPercent is how full the context may get before the history is summarized.
const compactAtPercent = 70

// Percent returns the share of the context that is in use, or 0 if that is unknown.
func (w Window) Percent() int {
	if w.Size <= 0 {
		return 0
	}
	return int(w.Used * 100 / w.Size)
}

// NeedsCompaction reports whether the history should be summarized before the next turn.
func (w Window) NeedsCompaction() bool { return w.Percent() >= compactAtPercent }

// RequestPrompt records that the agent must be prompted for a reason.
func (s *Session) RequestPrompt(reason Reason) {
	s.Due = reason
	if reason == Reminder {
		s.Reminders++
	}
}

// StartTurn records that turn number n has started.
func (s *Session) StartTurn(n int, reason Reason, now time.Time) {
	s.Turn = &Turn{N: n, Reason: reason, Started: now, Fresh: s.ProcessIsNew(), Launch: s.Launch}
	s.Turns, s.Due, s.ProcessReplaced = n, "", false
	if reason != Reminder && reason != Resumption {
		s.Reminders = 0
	}
	s.updateState()
}

// StartAside is like StartTurn for a turn that only answers a question. A prompt that is due stays due, and a halted
// session stays halted. A new process still counts as new, because an aside does not give it the assignment.
func (s *Session) StartAside(n int, now time.Time) {
	s.Turn = &Turn{N: n, Reason: ForMessage, Started: now, Fresh: s.ProcessIsNew(), Launch: s.Launch, Aside: true}
	s.Turns = n
	s.updateState()
}

// EndTurn records the end of the turn in progress. It reports whether the agent has certainly read the prompt. If it
// has not, the caller must send the prompt's content again.
func (s *Session) EndTurn(result Result) (read bool) {
	turn := s.Turn
	s.Turn, s.LastMessage = nil, result.Message
	s.Worked += result.Worked
	if result.Context.Size > 0 {
		s.Context = result.Context
	}
	s.countBackoff(result)
	if result.Unsent && turn.Fresh {
		s.ProcessReplaced = true // The process has still had no prompt.
	}
	s.updateState()

	switch result.Outcome {
	case Finished, TimedOut, OverAllowance:
		return !result.Unsent
	case Interrupted:
		// If the process is being replaced, the next one may not have the prompt in its history.
		keepsProcess := turn.Launch == s.Launch
		return !result.Unsent && keepsProcess
	}
	return false
}
