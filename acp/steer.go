package acp

import (
	"context"
	"encoding/json"
	"slices"

	sdk "github.com/coder/acp-go-sdk"
)

// ACP has no method for a message in the middle of a turn, so agents have their own. Claude and Codex accept a
// request. Qwen asks the client for waiting messages between its model calls.
const (
	steeringRequest  = "_session/steering"
	qwenSteeringPoll = "craft/drainMidTurnQueue"
)

// maxPolledMessages is how many messages Qwen takes from one answer. It drops any more.
const maxPolledMessages = 10

// steeringMessage is a message that waits for Qwen to ask for it. Its JSON form is the one that Qwen expects.
type steeringMessage struct {
	Content     []sdk.ContentBlock `json:"content"`
	DisplayText string             `json:"displayText"`
	taken       chan struct{}      // taken is closed when the message is handed to Qwen.
}

// steeringMessages is the answer to Qwen's poll.
type steeringMessages struct {
	Items []*steeringMessage `json:"items"`
}

// Steer adds a message to the turn in progress, and reports whether the agent took it. If the agent did not,
// because it cannot be steered or the turn has ended, the caller should send the message as the next prompt.
// Steer may block until the agent's next model call.
func (c *Conn) Steer(ctx context.Context, text string, attachments ...Attachment) (bool, error) {
	c.reader.mu.Lock()
	turn := c.turn
	c.reader.mu.Unlock()
	if turn == nil || !c.agent.Steers {
		return false, nil
	}
	blocks := c.contentBlocks(text, attachments)
	if c.launch.quirks.pollsForSteering {
		message := &steeringMessage{Content: blocks, DisplayText: text}
		return c.awaitSteeringPoll(ctx, turn, message), nil
	}
	reply, err := c.rpc.call(ctx, steeringRequest, sdk.PromptRequest{
		SessionId: turn.session,
		Prompt:    blocks,
		// Without this, an agent whose turn has just ended would start a turn that no prompt waits for.
		Meta: sdk.Meta{"steering": json.RawMessage(`{"idleBehavior":"promptRequired"}`)},
	})
	// If the agent starts a new turn despite that setting, it has taken the message, which must not be sent again.
	outcome := reply.Get("outcome").Str
	return outcome == "injected" || outcome == "startedNewTurn", err
}

// awaitSteeringPoll queues a message until Qwen takes it. If the turn or ctx ends first, the message is withdrawn.
func (c *Conn) awaitSteeringPoll(ctx context.Context, turn *openTurn, message *steeringMessage) (taken bool) {
	message.taken = make(chan struct{})
	c.reader.mu.Lock()
	turn.steering = append(turn.steering, message)
	c.reader.mu.Unlock()
	select {
	case <-message.taken:
	case <-turn.ctx.Done():
	case <-ctx.Done():
	}
	c.reader.mu.Lock()
	defer c.reader.mu.Unlock()
	i := slices.Index(turn.steering, message)
	if i < 0 { // Only a poll can have removed the message from the queue.
		return true
	}
	turn.steering = slices.Delete(turn.steering, i, i+1)
	return false
}

// takeSteeringMessages removes the oldest messages from the turn's queue, and returns them as the answer to a poll. The
// turn may be nil. The caller must hold the reader's lock.
func (t *openTurn) takeSteeringMessages() steeringMessages {
	taken := steeringMessages{Items: []*steeringMessage{}} // A nil list would be encoded as null.
	if t == nil || t.ctx.Err() != nil {
		return taken
	}
	count := min(len(t.steering), maxPolledMessages)
	taken.Items = append(taken.Items, t.steering[:count]...)
	t.steering = t.steering[count:]
	for _, message := range taken.Items {
		close(message.taken)
	}
	return taken
}
