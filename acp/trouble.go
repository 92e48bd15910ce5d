package acp

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
)

// trouble is what an agent lets on, during a turn, of a failure that the turn's
// reply will not show. Only its own markers count, never what a model says.
type trouble struct {
	lastWords string      // the last chunk of text
	failed    bool        // the turn failed, and lastWords say why
	abandon   func(error) // ends the turn with an error; nil outside a turn
}

func (t *trouble) err() error {
	if !t.failed {
		return nil
	}
	return failure(0, cmp.Or(t.lastWords, "the agent reported that its turn failed"), gjson.Result{})
}

// codexStatus takes Codex's news of its thread. It reports a failed model call
// as a message and ends the turn as usual.
func (r *reader) codexStatus(status gjson.Result) {
	if status.Get("threadStatus.type").Str == "systemError" {
		r.trouble.failed = true
	}
	if problem := status.Get("error"); problem.Get("willRetry").Bool() {
		r.out.add(Notice("Retrying a model call: " + firstString(problem, "additionalDetails", "message")))
	}
}

const claudeMessage = "_claude/sdkMessage"

// claudeRetry takes Claude's news that it will repeat a model call. The first
// refusal of a login may be cured by a new token; a second will not be.
func (r *reader) claudeRetry(m gjson.Result) {
	if m.Get("subtype").Str != "api_retry" {
		return
	}
	words := m.Get("error").Str
	if status := m.Get("error_status").Int(); status != 0 {
		words = fmt.Sprintf("%s (HTTP %d)", words, status)
	}
	r.out.add(Notice("Retrying a model call: " + words))
	err := failure(0, words, gjson.Result{})
	hopeless := errors.Is(err, ErrLoggedOut) || errors.Is(err, ErrOutOfCredit)
	if hopeless && m.Get("attempt").Int() > 1 && r.trouble.abandon != nil {
		r.trouble.abandon(err)
	}
}
