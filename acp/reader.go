package acp

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

// MaxMessage is the most bytes that one message of an agent's may have.
const MaxMessage = 64 << 20

var errTooLong = fmt.Errorf("it sent a message of more than %d MiB, which is the limit", MaxMessage>>20)

// reader stands in front of the SDK, which hangs up on a burst or a long line.
// It turns notifications into updates itself, as fast as they are taken, and
// passes every other message on once the updates before it are delivered.
type reader struct {
	mu     sync.Mutex // held to feed it, and to touch what follows
	quirks quirks
	pass   func(message gjson.Result)
	out    batch

	partial     []string // the pieces of a line whose end has not come
	partialSize int

	dir       string   // the session's
	servers   []string // the names of its MCP servers
	replaying bool     // a loaded session's history is arriving, and is dropped
	calls     calls
	meter     meter
	trouble   trouble
}

// feed takes the next bytes of the agent's output.
func (r *reader) feed(data string) error {
	defer r.out.deliver()
	for data != "" {
		piece, rest, whole := strings.Cut(data, "\n")
		r.partialSize += len(piece)
		if r.partialSize > MaxMessage {
			r.partial = nil
			return errTooLong
		}
		if !whole {
			r.partial = append(r.partial, piece)
			break
		}
		if r.partial != nil {
			piece = strings.Join(append(r.partial, piece), "")
		}
		r.partial, r.partialSize, data = nil, 0, rest
		r.line(piece)
	}
	return nil
}

// finish takes a last line that has no end.
func (r *reader) finish() {
	_ = r.feed("\n") // adds nothing to a line's length, so it cannot fail
}

func (r *reader) line(line string) {
	text := strings.TrimSpace(line)
	if text == "" || r.chunk(text) {
		return
	}
	// A copy, since a part of it that is kept would pin all that was read with it.
	valid := []byte(strings.ToValidUTF8(text, replacement))
	var message gjson.Result
	if text[0] == '{' && json.Valid(valid) {
		message = gjson.Parse(string(valid))
	}
	switch method, id := message.Get("method").Str, message.Get("id"); {
	case method == sdk.ClientMethodSessionUpdate:
		r.update(message.Get("params.update"))
	case method == claudeMessage && r.replaying:
		r.cost(message.Get("params.message.total_cost_usd"))
	case method == claudeMessage:
		r.claudeRetry(message.Get("params.message"))
	case method == sdk.ProtocolMethodCancelRequest,
		id.Exists() && (method != "" || message.Get("result").Exists() || message.Get("error").Exists()):
		r.out.deliver()
		r.pass(message)
	case method == "":
		r.out.addText(noise, line+"\n")
	}
}

// chunk takes the line if it is a piece of a message or a thought. Nearly all
// lines are, so they are spared the validation and copying that others get.
func (r *reader) chunk(line string) bool {
	if line[0] != '{' || line[len(line)-1] != '}' {
		return false
	}
	update := gjson.Get(line, "params.update").Raw
	kind := textKindOf(gjson.Get(update, "sessionUpdate").Str)
	if kind == none {
		return false
	}
	text := gjson.Get(update, "content.text").Str
	if text == "" || gjson.Get(line, "method").Str != sdk.ClientMethodSessionUpdate {
		return false
	}
	if !r.replaying {
		r.out.addChunk(kind, gjson.Get(update, "messageId").Str, text)
		r.trouble.lastWords = text
	}
	return true
}

// update takes a session update other than a chunk of text.
func (r *reader) update(u gjson.Result) {
	kind := u.Get("sessionUpdate").Str
	if r.replaying && kind != "usage_update" {
		return
	}
	switch kind {
	case "tool_call", "tool_call_update":
		r.out.add(r.describe(r.calls.merge(u)))
	case "plan":
		plan := Plan{}
		for _, entry := range u.Get("entries").Array() {
			plan = append(plan, PlanEntry{entry.Get("content").Str, Status(entry.Get("status").Str)})
		}
		r.out.add(plan)
	case "usage_update":
		r.usage(u)
	case "agent_message_chunk":
		r.callUsage(u.Get("_meta.usage"))
	case "session_info_update":
		r.codexStatus(u.Get("_meta.codex"))
	}
}
