package acp

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/muster/muster/acp/failure"
)

// maxRetries is how often in a row an agent may retry a model call before muster takes over. An agent's own retries
// can go on for hours. They use up its turn's time, and its provider's other agents would not learn of the outage.
const maxRetries = 4

// failureWatch collects the signs of a failure that the reply to a prompt will not show.
type failureWatch struct {
	lastChunk   string      // lastChunk is the last piece of a message or a thought, unless a tool call has followed it.
	logLine     string      // logLine holds an unfinished line of the agent's log.
	lastMessage []byte      // lastMessage holds the start of what the agent has said since its last tool call.
	failed      bool        // The agent marked the turn as failed, and lastChunk says why.
	retries     int         // retries counts the model calls that were retried since the agent last made progress.
	abort       func(error) // abort ends the turn with an error. It is nil outside a turn.
}

// sawChunk notes a piece of a message or of a thought.
func (w *failureWatch) sawChunk(kind textKind, text string) {
	w.lastChunk = text
	w.retries = 0
	if kind == messageText && len(w.lastMessage) <= failure.MaxNotice {
		w.lastMessage = append(w.lastMessage, text[:min(len(text), failure.MaxNotice+1)]...)
	}
}

func (w *failureWatch) sawToolCall() {
	w.lastChunk = ""
	w.lastMessage = w.lastMessage[:0]
	w.retries = 0
}

// sawRetry notes that the agent is about to repeat a model call, and ends the turn if that is pointless.
func (w *failureWatch) sawRetry(cause *failure.Error) {
	w.retries++
	allowedRetries := maxRetries
	switch {
	case errors.Is(cause, failure.ErrUsageLimit):
		allowedRetries = 0
	case errors.Is(cause, failure.ErrLoggedOut), errors.Is(cause, failure.ErrOutOfCredit):
		allowedRetries = 1 // A new token may cure the first refusal.
	default:
		cause.Class = failure.ErrBusy // An agent retries only a failure that it takes to be temporary.
	}
	if w.retries > allowedRetries && w.abort != nil {
		w.abort(cause)
	}
}

// result returns the failure of a turn that ended as usual, or nil.
func (w *failureWatch) result() error {
	now := time.Now()
	if w.failed {
		return failure.FromReply(0, cmp.Or(w.lastChunk, "the agent reported that its turn failed"), nil, now)
	}
	if notice := failure.FromLastMessage(string(w.lastMessage), now); notice != nil {
		return notice
	}
	return nil
}

func (r *reader) noteRetry(cause *failure.Error) {
	r.out.add(Notice("Retrying a model call: " + cause.Message))
	r.failures.sawRetry(cause)
}

// readCodexStatus reads what Codex says about its thread. It reports a failed model call as a message, and then ends
// the turn as usual.
func (r *reader) readCodexStatus(status gjson.Result) {
	if status.Get("threadStatus.type").Str == "systemError" {
		r.failures.failed = true
	}
	if problem := status.Get("error"); problem.Get("willRetry").Bool() {
		r.noteRetry(failure.FromReply(0, firstString(problem, "additionalDetails", "message"), nil, time.Now()))
	}
}

// claudeMessage is the notification in which Claude's adapter passes on one of Claude's own messages.
const claudeMessage = "_claude/sdkMessage"

// readClaudeRetry reads Claude's announcement that it will repeat a model call.
func (r *reader) readClaudeRetry(message gjson.Result) {
	if message.Get("subtype").Str != "api_retry" {
		return
	}
	kind, status := message.Get("error"), message.Get("error_status").Int()
	text := "the connection failed"
	if status != 0 {
		text = fmt.Sprintf("%s (HTTP %d)", strings.ReplaceAll(kind.Str, "_", " "), status)
	}
	now := time.Now()
	cause := failure.FromReply(int(status), text, []byte(`{"errorKind":`+cmp.Or(kind.Raw, `""`)+`}`), now)
	cause.SetRetryDelay(time.Duration(message.Get("retry_delay_ms").Int())*time.Millisecond, now)
	r.noteRetry(cause)
}
