package acp

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

// defaultCancelGrace is how long an agent has to end a turn that was cancelled.
const defaultCancelGrace = 5 * time.Second

// cancelAttempts is how many times a cancellation is sent while the agent has time to end its turn.
const cancelAttempts = 5

// Stop is the reason that an agent gives for ending a turn. No reason proves that the work was done.
type Stop string

// These are the usual reasons. Agents may give others, such as max_tokens and refusal.
const (
	EndTurn   Stop = "end_turn"
	Cancelled Stop = "cancelled" // Codex also gives this reason after a denied request.
)

// stopNotices explain the unusual reasons to a person.
var stopNotices = map[Stop]Notice{
	"refusal":           "The agent refused to go on, and forgets this turn.",
	"max_tokens":        "The agent stopped at its limit of tokens.",
	"max_turn_requests": "The agent stopped at its limit of model calls in a turn.",
}

// Turn is the result of a prompt.
type Turn struct{ Stop Stop }

// openTurn is a turn in progress.
type openTurn struct {
	ctx     context.Context // ctx ends with the turn.
	session sdk.SessionId
	// steering holds the messages that wait for the agent to poll for them. It is guarded by reader.mu.
	steering []*steeringMessage
}

// Prompt sends text and attachments. It returns when the turn has ended and all its updates have been delivered.
// Only one prompt may be open at a time.
//
// When ctx ends, the agent's open requests are withdrawn and the turn is cancelled. Prompt then returns
// [Cancelled] and no error. If the agent does not stop within a few seconds, the connection is ended and Prompt
// returns an error.
//
// The turn is also cancelled if the agent keeps retrying a failed model call. Prompt then returns that failure.
func (c *Conn) Prompt(ctx context.Context, text string, attachments ...Attachment) (Turn, error) {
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
	if !strings.HasPrefix(text, "/") { // Agents recognise a slash command only at the very start of a prompt.
		text = c.preface + text
		c.preface = ""
	}
	turnCtx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	c.beginTurn(turnCtx, abort)
	reply, err := c.sendPrompt(turnCtx, c.contentBlocks(text, attachments))
	wasCancelled := turnCtx.Err() != nil
	reportedFailure := c.endTurn(reply, wasCancelled)

	result := Turn{Stop: Stop(reply.Get("stopReason").Str)}
	switch {
	case errors.Is(err, ErrEnded):
		return result, err
	case ctx.Err() != nil:
		return Turn{Stop: Cancelled}, nil
	case turnCtx.Err() != nil: // muster aborted the turn, because the agent's model calls were failing.
		return result, context.Cause(turnCtx)
	case err != nil:
		return result, err
	}
	return result, reportedFailure
}

// beginTurn resets the reader for a new turn. The reader calls abort if the agent's model calls keep failing.
func (c *Conn) beginTurn(ctx context.Context, abort func(error)) {
	c.drain() // The rest of a loaded session's history must not count as this turn's output.
	r := &c.reader
	r.mu.Lock()
	defer r.mu.Unlock()
	c.turn = &openTurn{ctx: ctx, session: c.session}
	r.replaying = false
	r.usage.sawTokensInTurn = false
	r.failures = failureWatch{abort: abort}
	r.out.lastChunkKind = notText
	r.calls.reset()
}

// endTurn delivers the turn's last updates. If the turn was cancelled, it reports the open tool calls as abandoned. It
// returns a failure that the agent reported outside its reply.
func (c *Conn) endTurn(reply gjson.Result, cancelled bool) error {
	r := &c.reader
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.usage.sawTokensInTurn { // Some agents have reported their tokens already, after each model call.
		r.readTokens(reply.Get("usage"))
	}
	stop := Stop(reply.Get("stopReason").Str)
	if cancelled || stop == Cancelled {
		for len(r.calls.open) > 0 {
			r.abandonOldestCall()
		}
	}
	if notice, unusual := stopNotices[stop]; unusual {
		r.out.add(notice)
	}
	if r.quirks.errorsAreText && strings.HasPrefix(r.failures.lastChunk, "Error: ") {
		r.failures.failed = true
	}
	err := r.failures.result()
	r.out.deliver()
	c.turn = nil
	r.failures = failureWatch{}
	r.calls.reset()
	return err
}

// sendPrompt sends the prompt and waits for its reply. If ctx ends first, it asks the agent to cancel the turn.
func (c *Conn) sendPrompt(ctx context.Context, blocks []sdk.ContentBlock) (gjson.Result, error) {
	replied, cancelDone := make(chan struct{}), make(chan struct{})
	preventCancel := context.AfterFunc(ctx, func() {
		defer close(cancelDone)
		c.cancelTurn(replied)
	})
	request := sdk.PromptRequest{SessionId: c.session, Prompt: blocks}
	// The call outlives ctx, because the agent also replies to a prompt that is cancelled.
	reply, err := c.rpc.call(context.Background(), sdk.AgentMethodSessionPrompt, request)
	close(replied)
	if prevented := preventCancel(); !prevented {
		<-cancelDone // A late cancellation would hit the next turn.
	}
	return reply, err
}

// cancelTurn asks the agent to stop, and returns when replied is closed. If that takes longer than cancelGrace, it ends
// the connection. It asks more than once, because an agent ignores a cancellation that it handles before the turn has
// started.
func (c *Conn) cancelTurn(replied <-chan struct{}) {
	giveUp := time.AfterFunc(c.cancelGrace, func() {
		c.rpc.end(fmt.Errorf("it did not stop within %s of being cancelled", c.cancelGrace))
	})
	defer giveUp.Stop()
	for {
		c.rpc.notify(sdk.AgentMethodSessionCancel, sdk.CancelNotification{SessionId: c.session})
		select {
		case <-replied:
			return
		case <-time.After(c.cancelGrace / cancelAttempts):
		}
	}
}
