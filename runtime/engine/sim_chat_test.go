package engine_test

import (
	"slices"

	"github.com/muster/muster/runtime/core"
)

// converse takes the person's turn in a conversation. Once all is calm, the person brings it to an end.
func (s *sim) converse() {
	say := core.Steer{Text: s.fresh("please ")}
	if s.trouble == 0 {
		finish := pick[core.Command](s.world, core.SubmitChat{}, core.SubmitChat{}, core.PlanChat{})
		if s.command(finish) != nil {
			_ = s.command(say)
		}
		return
	}
	_ = s.command(pick[core.Command](s.world,
		say, say, say, say,
		core.Steer{Text: "/compact"},
		core.MarkRead{},
		core.GoBack{Turn: s.rng.IntN(len(s.run.Chat.Turns) + 1)},
		core.SwitchProvider{Provider: pick(s.world, "one", "two")},
		pick[core.Command](s.world, core.SubmitChat{}, core.PlanChat{Text: "and more"}, say),
	))
}

// interject does something in a conversation, whether or not it is the person's turn.
func (s *sim) interject() {
	_ = s.command(pick[core.Command](s.world,
		core.Steer{Text: s.fresh("also "), Now: s.chance(0.3)},
		core.Steer{Text: "/review"},
		core.Interrupt{},
		core.Unqueue{},
		core.GoBack{Turn: 1},
		core.SwitchProvider{Provider: "two"},
		core.SubmitChat{},
	))
}

// chatRecord is what the person has said in a conversation and has not taken back.
type chatRecord struct {
	unanswered []string
}

// checkChatEvent judges an event of a conversation, and any agent that continues another's session.
func (s *sim) checkChatEvent(e core.Event) {
	talking := core.ChatAgent(s.run) != nil && core.ChatAgent(s.run).ID == e.Agent
	switch f := e.Data.(type) {
	case core.ChatMessageSent:
		s.unanswered = append(s.unanswered, f.Said)
	case core.ChatInterrupted:
		s.forgetMessages(s.run.Agent(e.Agent).Mail.InTurn)
	case core.MailWithdrawn:
		s.forgetMessages(s.run.Agent(e.Agent).Mail.Waiting)
	case core.TurnEnded:
		if heard := f.Outcome == core.Finished || f.Outcome == core.Interrupted; talking && !f.Unsent &&
			(heard || f.Outcome == core.TimedOut || f.Outcome == core.OverAllowance) {
			s.forgetMessages(s.run.Agent(e.Agent).Mail.InTurn)
		}
	case core.AgentDue:
		s.require(!talking || f.Reason != core.Reminder, "chat", "%s is reminded in a conversation", e.Agent)
	case core.ChatClosed:
		s.answered[string(f.Phase)]++
		s.unanswered = nil
	case core.ChatRewound:
		s.answered["rewound"]++
	case core.AgentCreated:
		s.checkContinues(f)
	}
}

func (s *sim) forgetMessages(mail []core.Mail) {
	for _, m := range mail {
		if i := slices.Index(s.unanswered, m.Said); i >= 0 {
			s.unanswered = slices.Delete(s.unanswered, i, i+1)
		}
	}
}

// checkContinues requires that a session is used by one agent at a time, and never by one that judges the work.
func (s *sim) checkContinues(created core.AgentCreated) {
	previous := s.run.Agent(created.Continues)
	if previous == nil {
		return
	}
	s.answered["continued"]++
	s.require(created.Role != core.Reviewer && created.Role != core.Guardian, "fresh", "a reviewer continues a session")
	s.require(created.Backend.Provider == previous.Backend.Provider, "fresh", "a session moves to another provider")
	sharers := count(s.run.LiveAgents(), func(a *core.Agent) bool { return a.SessionID == previous.SessionID })
	s.require(sharers == 0, "fresh", "the session of %s is still in use", previous.ID)
}

// checkWaiting judges a conversation in which it is the person's turn.
func (s *sim) checkWaiting() {
	processes := 0
	s.worker.with(func() { processes = s.worker.sessions })
	running := count(s.worker.pending(), func(c *call) bool { return !c.cancelled() })
	s.require(processes+running == 0, "chat", "a waiting conversation holds a process")
	s.require(len(s.run.Inbox) == 0, "chat", "a waiting conversation has an inbox item")
	s.require(len(s.unanswered) == 0, "chat", "the agent never read %q", s.unanswered)
	chat := s.run.Chat
	if chat.Current > chat.Merged {
		_, workspace := s.run.Workspace(s.run.Task(chat.Task))
		kept, turn := s.git.point(workspace.Files).Tree, s.git.point(chat.Turns[chat.Current-1].Files).Tree
		s.require(kept == turn || s.asked, "chat", "the workspace does not hold turn %d", chat.Current)
	}
}

// steer has an agent take, or refuse, a message in the middle of its turn.
func (s *sim) steer(c *call) {
	begun := slices.ContainsFunc(s.worker.pending(), func(turn *call) bool {
		return turn.Prompt != nil && turn.Process.Key == c.Process.Key && turn.begun
	})
	taken := begun && !c.cancelled() && s.chance(0.7)
	if taken {
		s.answered["steered"]++
	}
	s.finish(c, core.SteeringEnded{Turn: c.Steering.Turn, Mail: c.Steering.Mail.Seq, Taken: taken})
}
