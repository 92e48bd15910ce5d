package engine_test

import (
	"slices"

	"github.com/muster/muster/runtime/core"
)

// chatChecker judges conversations, and agents that continue another agent's session.
type chatChecker struct {
	*sim
	// unanswered holds the person's messages that no agent has read and that the person has not taken back.
	unanswered []string
}

// checkEvent judges an event against the run as it was just before.
func (s *chatChecker) checkEvent(e core.Event) {
	chatAgent := core.ChatAgent(s.run)
	isChatAgent := chatAgent != nil && chatAgent.ID == e.Agent
	switch fact := e.Data.(type) {
	case core.ChatMessageSent:
		s.unanswered = append(s.unanswered, fact.Said)
	case core.ChatInterrupted:
		s.forgetMessages(s.run.Agent(e.Agent).Mail.InTurn)
	case core.MailWithdrawn:
		s.forgetMessages(s.run.Agent(e.Agent).Mail.Waiting)
	case core.TurnEnded:
		// After these outcomes, the turn's messages are not sent again.
		final := []core.Outcome{core.Finished, core.Interrupted, core.TimedOut, core.OverAllowance}
		if isChatAgent && !fact.Unsent && slices.Contains(final, fact.Outcome) {
			s.forgetMessages(s.run.Agent(e.Agent).Mail.InTurn)
		}
	case core.AgentDue:
		s.require(!isChatAgent || fact.Reason != core.Reminder, "chat", "%s is reminded in a conversation", e.Agent)
	case core.ChatClosed:
		s.reached[string(fact.Phase)]++
		s.unanswered = nil
	case core.ChatRewound:
		s.reached["rewound"]++
	case core.AgentCreated:
		s.checkContinues(fact)
	}
}

// forgetMessages removes the messages in mail from those that are unanswered.
func (s *chatChecker) forgetMessages(mail []core.Mail) {
	for _, m := range mail {
		if i := slices.Index(s.unanswered, m.Said); i >= 0 {
			s.unanswered = slices.Delete(s.unanswered, i, i+1)
		}
	}
}

// checkContinues requires that a session is used by one agent at a time, and never by one that judges the work.
// The session must also stay with its provider.
func (s *chatChecker) checkContinues(created core.AgentCreated) {
	previous := s.run.Agent(created.Continues)
	if previous == nil {
		return
	}
	s.reached["continued"]++
	s.require(created.Role != core.Reviewer && created.Role != core.Guardian, "fresh", "a reviewer continues a session")
	s.require(created.Backend.Provider == previous.Backend.Provider, "fresh", "a session moves to another provider")
	sharers := count(s.run.LiveAgents(), func(a *core.Agent) bool { return a.SessionID == previous.SessionID })
	s.require(sharers == 0, "fresh", "the session of %s is still in use", previous.ID)
}

// checkWaiting judges a conversation in which it is the person's turn.
func (s *chatChecker) checkWaiting() {
	processes := s.worker.processCount()
	running := count(s.worker.pending(), func(c *call) bool { return !c.cancelled() })
	s.require(processes+running == 0, "chat", "a waiting conversation holds a process")
	s.require(len(s.run.Inbox) == 0, "chat", "a waiting conversation has an inbox item")
	s.require(len(s.unanswered) == 0, "chat", "the agent never read %q", s.unanswered)
	chat := s.run.Chat
	_, workspace := s.run.Workspace(s.run.Task(chat.Task))
	files := s.git.point(workspace.Files).Tree
	if files == s.git.point(workspace.Head).Tree {
		return
	}
	s.require(s.git.commits[workspace.Files].parent == workspace.Head, "chat", "the files are on another turn's base")
	// The workspace has changes. Either the current turn holds them, or the person must not be able to go back.
	turnHoldsFiles := chat.Current > chat.Merged && files == s.git.point(chat.Turns[chat.Current-1].Files).Tree
	canGoBack := core.CanGoBack(s.run) == nil
	s.require(turnHoldsFiles || !canGoBack, "chat", "going back would lose changes since turn %d", chat.Current)
}
