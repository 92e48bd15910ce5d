package worker

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/prompts"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/transcript"
)

// steeringGate lets messages join a session's turn only while that turn is in progress. It also makes the turn's end
// wait until the run has been told what became of each message. Otherwise the run could send one a second time.
type steeringGate struct {
	mu   sync.Mutex
	turn int // turn is the number of the latest turn that has started.
	// conn is nil between turns.
	conn *acp.Conn
	// opened is closed when the next turn starts.
	opened chan struct{}
	// inFlight counts the messages that have entered the turn, and whose result the run has not been told yet.
	inFlight sync.WaitGroup
}

// open lets messages into a turn, until the function that it returns is called.
func (g *steeringGate) open(turn int, conn *acp.Conn) (shut func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.turn, g.conn = turn, conn
	if g.opened != nil {
		close(g.opened)
		g.opened = nil
	}
	return func() {
		g.mu.Lock()
		g.conn = nil
		g.mu.Unlock()
		g.inFlight.Wait()
	}
}

// enter waits for a turn to start, and returns its connection. It returns nil if the turn is over or ctx ends.
// Otherwise the caller must call inFlight.Done.
func (g *steeringGate) enter(ctx context.Context, turn int) *acp.Conn {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.turn < turn && ctx.Err() == nil {
		if g.opened == nil {
			g.opened = make(chan struct{})
		}
		opened := g.opened
		g.mu.Unlock()
		select {
		case <-opened:
		case <-ctx.Done():
		}
		g.mu.Lock()
	}
	if g.turn != turn || g.conn == nil {
		return nil
	}
	g.inFlight.Add(1)
	return g.conn
}

// steer offers a message to the agent in the middle of its turn.
func (s *session) steer(ctx context.Context, e request) core.SteeringEnded {
	mail := e.Steering.Mail
	result := core.SteeringEnded{Turn: e.Steering.Turn, Mail: mail.Seq}
	conn := s.steering.enter(ctx, result.Turn)
	if conn == nil {
		return result
	}
	defer s.steering.inFlight.Done()
	message := prompts.Steering(mail, e.Process.Talking)
	attachments, err := s.loadAttachments(mail.Attachments)
	if err == nil {
		result.Taken, err = conn.Steer(ctx, message, attachments...)
	}
	if err != nil {
		slog.Warn("a message could not join the turn, and waits for the next", "agent", s.spec.Agent, "err", err)
	}
	if result.Taken {
		s.rec.add(transcript.Entry{Kind: transcript.Prompt, Text: message})
	}
	s.report(result)
	return result
}

// slashCommands holds a provider's list of commands until the run knows of the agent. A process that was started early
// sends its list before that.
type slashCommands struct {
	mu        sync.Mutex
	list      []core.SlashCommand
	announced bool // announced says that the run knows of the agent, so a new list goes to it at once.
	// received is closed when the first list has come.
	received chan struct{}
}

// await returns the provider's list once it has come. It returns nil if that takes longer than timeout.
func (c *slashCommands) await(ctx context.Context, timeout time.Duration) []core.SlashCommand {
	select {
	case <-c.received:
	case <-ctx.Done():
	case <-time.After(timeout):
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return core.ValidSlashCommands(c.list)
}

// setCommands takes a new list from the provider.
func (s *session) setCommands(offered acp.SlashCommands) {
	list := make([]core.SlashCommand, len(offered))
	for i, command := range offered {
		list[i] = core.SlashCommand(command)
	}
	s.commands.mu.Lock()
	changed := s.commands.announced && !slices.Equal(list, s.commands.list)
	if s.commands.list == nil {
		close(s.commands.received)
	}
	s.commands.list = list
	s.commands.mu.Unlock()
	if changed {
		s.report(core.CommandsOffered{Commands: list})
	}
}

// announceCommands gives the run the list that the provider has sent so far, if any. Later lists go to it directly.
func (s *session) announceCommands() {
	s.commands.mu.Lock()
	defer s.commands.mu.Unlock()
	if !s.commands.announced && s.commands.list != nil {
		s.report(core.CommandsOffered{Commands: s.commands.list})
	}
	s.commands.announced = true
}
