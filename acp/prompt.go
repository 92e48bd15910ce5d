package acp

import (
	"context"
	"errors"
	"fmt"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

// cancelGrace is how long an agent has to end a turn that was cancelled.
const cancelGrace = 5 * time.Second

// Stop is why a turn ended. No reason proves that the work was done.
type Stop string

// The usual reasons. Agents may give others, such as max_tokens and refusal.
const (
	EndTurn   Stop = "end_turn"
	Cancelled Stop = "cancelled" // also how Codex ends a turn on a denial
)

// stopNotices tell a person what the end of a turn would not otherwise show.
var stopNotices = map[Stop]Notice{
	"refusal":           "The agent refused to go on, and forgets this turn.",
	"max_tokens":        "The agent stopped at its limit of tokens.",
	"max_turn_requests": "The agent stopped at its limit of model calls in a turn.",
}

// Turn is how a prompt was answered.
type Turn struct{ Stop Stop }

// Prompt sends text and returns when the turn has ended and all its updates are
// delivered. One prompt may be open at a time.
//
// When ctx ends, the agent's open requests are withdrawn and the turn is
// cancelled: Prompt returns [Cancelled] and no error. An agent that does not
// stop within a few seconds loses the connection, and Prompt says so.
func (c *Conn) Prompt(ctx context.Context, text string) (Turn, error) {
	if !c.busy.TryLock() {
		return Turn{}, errBusy
	}
	defer c.busy.Unlock()
	if c.session == "" {
		return Turn{}, errors.New("no session is open")
	}
	if ctx.Err() != nil {
		return Turn{Stop: Cancelled}, nil
	}
	turn, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	c.beginTurn(turn, abandon)
	reply, err := c.exchange(turn, text)
	trouble := c.endTurn(reply, turn.Err() != nil)

	result := Turn{Stop: Stop(reply.Get("stopReason").Str)}
	switch {
	case errors.Is(err, ErrEnded):
		return result, err
	case ctx.Err() != nil:
		result.Stop = Cancelled
		return result, nil
	case turn.Err() != nil:
		return result, context.Cause(turn)
	case err != nil:
		return result, err
	}
	return result, trouble
}

func (c *Conn) beginTurn(turn context.Context, abandon func(error)) {
	c.drain() // what is left of a replay
	r := &c.reader
	r.mu.Lock()
	defer r.mu.Unlock()
	c.turn, r.replaying, r.meter.counted, r.trouble = turn, false, false, trouble{abandon: abandon}
	r.out.lastKind = none
	r.calls.reset()
}

func (c *Conn) endTurn(reply gjson.Result, cancelled bool) error {
	r := &c.reader
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.meter.counted { // call by call
		r.callUsage(reply.Get("usage"))
	}
	stop := Stop(reply.Get("stopReason").Str)
	if cancelled || stop == Cancelled {
		for _, call := range r.calls.abandon() {
			r.out.add(r.describe(call))
		}
	}
	if notice, unusual := stopNotices[stop]; unusual {
		r.out.add(notice)
	}
	err := r.trouble.err()
	r.out.deliver()
	c.turn, r.trouble = nil, trouble{}
	r.calls.reset()
	return err
}

// exchange sends the prompt and waits for its reply, cancelling when turn ends.
func (c *Conn) exchange(turn context.Context, text string) (gjson.Result, error) {
	session, replied, cancelled := c.session, make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(turn, func() {
		defer close(cancelled)
		c.cancel(session, replied)
	})
	reply, err := c.call(context.Background(), sdk.AgentMethodSessionPrompt, promptRequest(session, text))
	close(replied)
	if !stop() { // a cancellation must not be left to hit the next turn
		select {
		case <-cancelled:
		case <-c.done:
		}
	}
	return reply, err
}

func promptRequest(session sdk.SessionId, text string) sdk.PromptRequest {
	return sdk.PromptRequest{SessionId: session, Prompt: []sdk.ContentBlock{sdk.TextBlock(text)}}
}

// cancel asks the agent to stop until it has replied. It asks more than once,
// since an agent ignores a cancellation that overtakes the start of the turn.
func (c *Conn) cancel(session sdk.SessionId, replied <-chan struct{}) {
	giveUp := time.AfterFunc(c.grace, func() {
		c.end(fmt.Errorf("it did not stop within %s of being cancelled", c.grace))
	})
	defer giveUp.Stop()
	for {
		// A failure to write ends the connection, and with it the wait.
		_ = c.link.rpc.SendNotification(
			context.Background(),
			sdk.AgentMethodSessionCancel,
			sdk.CancelNotification{SessionId: session},
		)
		select {
		case <-replied:
			return
		case <-time.After(c.grace / 5):
		}
	}
}
