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

// maxRetries is how many times in a row an agent may retry a model call before muster ends the turn with an error.
// Otherwise the retries could go on for hours. They would use up the turn's time, and muster would not know to hold
// back the provider's other agents.
const maxRetries = 4

// failureWatch collects the signs of a failure during one turn. It is needed because some agents do not report a failed
// model call as an error in their reply to the prompt. They retry the call, or print the error as ordinary text.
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
	// Only a short message can be a provider's notice, so it is enough to keep as much as shows that a message is longer.
	if kind == messageText && len(w.lastMessage) <= failure.MaxNotice {
		length := min(len(text), failure.MaxNotice+1)
		w.lastMessage = append(w.lastMessage, text[:length]...)
	}
}

func (w *failureWatch) sawToolCall() {
	w.lastChunk = ""
	w.lastMessage = w.lastMessage[:0]
	w.retries = 0
}

// sawRetry notes that the agent is about to repeat a model call. It ends the turn if there have been too many retries
// in a row for that class of failure. It may change the class of cause.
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

// result is called at the end of a turn. It returns the failure that the signs point to, or nil if there is none.
func (w *failureWatch) result() error {
	now := time.Now()
	if w.failed {
		return failure.FromText(cmp.Or(w.lastChunk, "the agent reported that its turn failed"), now)
	}
	if notice := failure.FromLastMessage(string(w.lastMessage), now); notice != nil {
		return notice
	}
	return nil
}

// noteRetry tells the person that the agent will repeat a model call, and counts the retry.
func (r *reader) noteRetry(cause *failure.Error) {
	r.out.add(Notice("Retrying a model call: " + cause.Message))
	r.failures.sawRetry(cause)
}

// readCodexStatus reads the status of Codex's session, which Codex calls a thread. Codex prints a failed model call as
// a message and then ends the turn as usual, so only this status shows that the turn failed.
func (r *reader) readCodexStatus(status gjson.Result) {
	if status.Get("threadStatus.type").Str == "systemError" {
		r.failures.failed = true
	}
	if problem := status.Get("error"); problem.Get("willRetry").Bool() {
		text := firstString(problem, "additionalDetails", "message")
		r.noteRetry(failure.FromText(text, time.Now()))
	}
}

// claudeMessage is the notification in which Claude's adapter passes on one of Claude's own messages.
const claudeMessage = "_claude/sdkMessage"

// readClaudeRetry reads Claude's announcement that it will repeat a model call.
func (r *reader) readClaudeRetry(message gjson.Result) {
	if message.Get("subtype").Str != "api_retry" {
		return
	}
	kind := message.Get("error")
	status := message.Get("error_status").Int() // This is the HTTP status, or 0 if no response came.
	text := "the connection failed"
	if status != 0 {
		text = fmt.Sprintf("%s (HTTP %d)", strings.ReplaceAll(kind.Str, "_", " "), status)
	}
	now := time.Now()
	// The kind is put where Claude has it in the data of an error reply, so that both are classified in the same way.
	data := `{"errorKind":` + cmp.Or(kind.Raw, `""`) + `}`
	cause := failure.FromReply(int(status), text, []byte(data), now)
	delay := time.Duration(message.Get("retry_delay_ms").Int()) * time.Millisecond
	// Claude pauses before every retry, so a short delay does not show that a billing error is temporary.
	staysOutOfCredit := errors.Is(cause, failure.ErrOutOfCredit) && delay <= failure.LongestBurst
	if delay > 0 && !staysOutOfCredit {
		cause.SetRetryDelay(delay, now)
	}
	r.noteRetry(cause)
}
