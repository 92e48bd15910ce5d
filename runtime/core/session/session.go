// Package session is the state machine of one agent's session with its provider.
//
// A [Session] knows whether a turn is in progress, which process the turn runs in, and how often the agent has had to
// be retried. It knows nothing of tasks, plans or roles. Like the rest of the core it is pure: its methods are called
// while events are applied, and [Session.Recovery] tells the rules what to do after a turn has failed.
//
//	Starting ──▶ InTurn ──▶ Waiting ──▶ InTurn ──▶ …
//	   ▲           │ └────▶ BackingOff ──▶ InTurn
//	   └───────────┘ the process was replaced
//
// A session in any of these states can become Halted, until it is resumed, or Ended, which is final.
package session

import "time"

// State is what a session is doing.
type State string

// The states of a session.
const (
	// Starting means that the agent's process is new and has not been prompted yet.
	Starting State = "starting"
	// InTurn means that the agent is answering a prompt.
	InTurn State = "in_turn"
	// Waiting means that the agent has answered its last prompt and can take another.
	Waiting State = "waiting"
	// BackingOff means that the provider refused the last prompt, or that the worker was gone before it was sent. The
	// next prompt is sent after a wait.
	BackingOff State = "backing_off"
	// Halted means that the agent keeps no process and does no work until it is resumed. It may still take an aside,
	// which is a turn that only answers a person's question.
	Halted State = "halted"
	// Ended means that the agent will never be prompted again.
	Ended State = "ended"
)

// Session is one agent's session with its provider. It can outlive several processes.
type Session struct {
	State State `json:"state"`
	// Turn is the turn in progress. A halted or ended session keeps its cancelled turn until that has stopped.
	Turn *Turn `json:"turn,omitempty"`
	// Turns counts the turns that have started.
	Turns int `json:"turns,omitempty"`
	// Due is the reason for a prompt that the agent must get even if it has no mail.
	Due Reason `json:"due,omitempty"`

	// Launch numbers the agent's processes, from 0.
	Launch int `json:"launch,omitempty"`
	// ProcessReplaced says that the current process has not seen the agent's earlier prompts.
	ProcessReplaced bool `json:"lost,omitempty"`
	// SessionID is the provider's id for the session, with which a new process can load it.
	SessionID string `json:"session,omitempty"`
	// SessionCost is the cost in dollars that the provider has reported for SessionID.
	SessionCost float64 `json:"session_cost,omitempty"`
	// LeftProvider says that the agent's history is with another provider, so its next prompt must recount it.
	LeftProvider bool `json:"left_provider,omitempty"`
	// Steers says that the provider can take a message in the middle of a turn.
	Steers bool `json:"steers,omitempty"`
	// Host is the worker that the process runs on. It is empty for this machine.
	Host string `json:"host,omitempty"`

	// LastMessage is the agent's last text in its latest turn, or the error that ended the turn.
	LastMessage string `json:"last_words,omitempty"`
	// Worked is the time that the agent has spent in turns, not counting time spent waiting for a person.
	Worked time.Duration `json:"worked,omitempty"`
	// Context says how full the model's context window is.
	Context Window `json:"context,omitzero"`
	// Summary stands in for the agent's earlier history, once that has been compacted.
	Summary string `json:"summary,omitempty"`

	Retries
}

// New returns the session of an agent that has just been created.
func New() Session { return Session{State: Starting} }

// Live reports whether the session has not ended.
func (s *Session) Live() bool { return s.State != Ended }

// Halted reports whether the session waits to be resumed.
func (s *Session) Halted() bool { return s.State == Halted }

// Active reports whether the session has neither halted nor ended.
func (s *Session) Active() bool { return s.State != Halted && s.State != Ended }

// IsLocal reports whether the process runs on this machine, and not on a worker.
func (s *Session) IsLocal() bool { return s.Host == "" }

// Ready reports whether the session can start a turn.
func (s *Session) Ready() bool { return s.Active() && s.State != InTurn }

// Attach records the provider's session that the current process uses, and the worker that it runs on.
func (s *Session) Attach(sessionID, host string) {
	if s.SessionID != sessionID {
		s.SessionCost = 0
	}
	s.SessionID, s.Host, s.LeftProvider = sessionID, host, false
}

// LeaveProvider records that the agent goes on with another provider, which cannot load its session.
func (s *Session) LeaveProvider() {
	if s.SessionID != "" {
		s.LeftProvider = true // Without a session, there is no history to recount.
	}
	s.SessionID, s.SessionCost, s.Context = "", 0, Window{}
}

// Continue makes a new agent's session carry on the history of previous, which has ended.
func (s *Session) Continue(previous *Session) {
	s.SessionID, s.SessionCost = previous.SessionID, previous.SessionCost
	s.Context, s.Summary = previous.Context, previous.Summary
	// muster may have started a process for this agent in advance. That process has opened a session of its own, so it
	// must not be used.
	s.ReplaceProcess()
}

// Forget drops the agent's history, so that its next turn starts a new session with the provider.
func (s *Session) Forget() {
	s.SessionID, s.Summary, s.Context = "", "", Window{}
	s.SessionCost, s.LeftProvider = 0, false
	s.ReplaceProcess()
}

// ReplaceProcess records that the current process is to end, and that the next prompt goes to a new one.
func (s *Session) ReplaceProcess() {
	s.Launch++
	s.ProcessReplaced = s.Turns > 0
	s.updateState()
}

// Halt stops the session from being prompted until Resume is called.
func (s *Session) Halt() {
	if s.Live() {
		s.State = Halted
	}
}

// Resume ends a halt. It has no effect on a session that is not halted.
func (s *Session) Resume() {
	if s.Halted() {
		s.State = s.activeState()
	}
}

// End ends the session permanently.
func (s *Session) End() { s.State, s.Due = Ended, "" }

// Compact replaces the agent's history with a summary, so that its next turn starts a new session with the provider.
// With an empty summary, the agent keeps its history. Context is cleared either way, so that compaction is not tried
// again at once.
func (s *Session) Compact(summary string) {
	s.Context = Window{}
	if summary == "" {
		return
	}
	s.Summary, s.SessionID = summary, ""
	if s.Due != "" {
		// The new session has not seen the assignment, and a prompt for this reason carries all of it.
		s.Due = Resumption
	}
	s.ReplaceProcess()
}

// updateState moves an active session to the state that its turn, process and retries call for.
func (s *Session) updateState() {
	if s.Active() {
		s.State = s.activeState()
	}
}

func (s *Session) activeState() State {
	switch {
	case s.Turn != nil:
		return InTurn
	case s.Refused || s.Backoffs > 0:
		return BackingOff
	case s.ProcessIsNew():
		return Starting
	}
	return Waiting
}

// ProcessIsNew reports whether the current process has had no prompt.
func (s *Session) ProcessIsNew() bool { return s.ProcessReplaced || s.Turns == 0 }
