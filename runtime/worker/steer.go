package worker

import (
	"context"
	"log/slog"
	"sync"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/prompts"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/transcript"
)

// To steer an agent is to give it a message in the middle of its turn.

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
	g.turn = turn
	g.conn = conn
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

// enter waits for a turn to start, and returns its connection. It returns nil if the turn is over, or if ctx ends
// before the turn starts. Otherwise the caller must call inFlight.Done.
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

// steer offers a message to the agent in the middle of its turn. The result says whether the agent took it.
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
	s.report(result) // The run must know this before the turn ends, which the effect's own result does not ensure.
	return result
}
