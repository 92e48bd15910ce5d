package acp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

// maxMessage is the size in bytes of the longest message that an agent may send.
const maxMessage = 64 << 20

// maxMessageSearches limits the search for messages in a line that is not JSON. It is the number of opening braces that
// are tried as the start of a message.
const maxMessageSearches = 32

var errTooLong = fmt.Errorf("it sent a message of more than %d MiB, which is the limit", maxMessage>>20)

// reader parses an agent's output. It turns notifications into updates, and passes replies and requests to
// dispatch once the updates before them have been delivered. Output that is not ACP is delivered as [Noise].
type reader struct {
	// mu must be held to use any field except calls.anyOpen, and to call any method except beginSession.
	mu       sync.Mutex
	quirks   quirks
	dispatch func(message gjson.Result)
	out      batch

	// partial is the start of a line whose end has not arrived.
	partial []byte
	// envelope is the JSON around the text of the last line, if that line was a chunk. A chunk is a piece of a message or
	// of a thought.
	envelope chunkEnvelope

	paths       pathMap
	servers     []string // servers are the names of the session's MCP servers.
	toolCommand string   // toolCommand is the script with which the agent calls muster's tools, if it has one.
	replaying   bool     // A loaded session's history is arriving. It is dropped.
	calls       toolCalls
	usage       usageTotals
	failures    failureWatch
}

// feed takes the next bytes of the agent's output. It keeps no reference to them.
func (r *reader) feed(data []byte) error {
	defer r.out.deliver()
	for len(data) > 0 {
		line, afterLine, hasNewline := bytes.Cut(data, []byte("\n"))
		if len(r.partial)+len(line) > maxMessage {
			r.partial = nil
			return errTooLong
		}
		if !hasNewline {
			r.partial = append(r.partial, line...)
			break
		}
		if r.partial != nil {
			r.partial = append(r.partial, line...)
			line = r.partial
			r.partial = nil
		}
		r.readLine(line)
		data = afterLine
	}
	return nil
}

// finish reads a last line that has no newline.
func (r *reader) finish() {
	_ = r.feed([]byte("\n")) // A newline does not add to a line's length, so this cannot fail.
}

func (r *reader) readLine(raw []byte) {
	trimmed := bytes.TrimSpace(raw)
	if len(trimmed) == 0 {
		return
	}
	if wasChunk := r.readChunk(trimmed); wasChunk {
		return
	}
	valid := bytes.ToValidUTF8(raw, []byte(replacementCharacter))
	line := string(valid)
	if trimmed[0] != '{' || !json.Valid(valid) {
		r.readNoisyLine(line)
		return
	}
	if wasMessage := r.readMessage(gjson.Parse(line)); !wasMessage {
		r.out.addText(noiseText, line+"\n")
	}
}

// readNoisyLine reads a line that is not JSON. It may still contain messages, because a wrapper script or a
// shell's start-up file can print a terminal title or a progress note with no newline after it.
func (r *reader) readNoisyLine(line string) {
	searched := 0 // No message starts in line[:searched].
	for range maxMessageSearches {
		brace := strings.IndexByte(line[searched:], '{')
		if brace < 0 {
			break
		}
		start := searched + brace
		var raw json.RawMessage
		err := json.NewDecoder(strings.NewReader(line[start:])).Decode(&raw)
		if err != nil || gjson.GetBytes(raw, "jsonrpc").Str != "2.0" {
			searched = start + 1
			continue
		}
		r.addNoise(line[:start])
		r.readMessage(gjson.ParseBytes(raw))
		line = line[start+len(raw):]
		searched = 0
	}
	r.addNoise(line)
}

func (r *reader) addNoise(text string) {
	if strings.TrimSpace(text) != "" {
		r.out.addText(noiseText, text+"\n")
	}
}

// readMessage handles a JSON object, and reports whether it was a JSON-RPC message.
func (r *reader) readMessage(message gjson.Result) bool {
	method := message.Get("method").Str
	isRequestOrReply := message.Get("id").Exists() // A notification has no id.
	switch {
	case method == sdk.ClientMethodSessionUpdate:
		r.readUpdate(message.Get("params.update"))
	case method == "" && !isReply(message):
		return false
	case isRequestOrReply || method == sdk.ProtocolMethodCancelRequest:
		r.out.deliver()
		r.dispatch(message)
	default:
		r.readVendorNotification(method, message.Get("params"))
	}
	return true
}

func isReply(message gjson.Result) bool {
	return message.Get("id").Exists() && (message.Get("result").Exists() || message.Get("error").Exists())
}

// readChunk handles the line if it is a piece of a message or of a thought, and reports whether it was. Nearly
// all lines are, so they skip the validation that other lines get.
func (r *reader) readChunk(line []byte) bool {
	text := r.envelope.textOf(line)
	if text == "" { // The line does not have the last line's envelope, so all of it must be parsed.
		r.envelope, text = parseChunk(string(line))
	}
	if text != "" {
		r.addChunk(r.envelope.kind, r.envelope.messageID, text)
	}
	return text != ""
}

func (r *reader) addChunk(kind textKind, messageID, text string) {
	if !r.replaying {
		r.out.addChunk(kind, messageID, text)
		r.failures.sawChunk(kind, text)
	}
}

// readUpdate handles the update in a session/update notification.
func (r *reader) readUpdate(update gjson.Result) {
	kind := update.Get("sessionUpdate").Str
	describesPresentState := kind == "usage_update" || kind == "available_commands_update"
	if r.replaying && !describesPresentState {
		return
	}
	switch kind {
	case "agent_message_chunk", "agent_thought_chunk":
		if text := update.Get("content.text").Str; text != "" {
			r.addChunk(textKindOf(kind), update.Get("messageId").Str, text)
		} else { // Qwen reports the tokens of each model call on a chunk that has no text.
			r.readTokens(update.Get("_meta.usage"))
		}
	case "tool_call", "tool_call_update":
		r.failures.sawToolCall()
		call := r.mergeToolCall(update)
		r.out.add(r.describe(call))
	case "plan":
		r.out.add(planOf(update))
	case "available_commands_update":
		r.out.add(slashCommandsOf(update))
	case "usage_update":
		r.readUsage(update)
	case "session_info_update":
		r.readCodexStatus(update.Get("_meta.codex"))
	}
}

// readVendorNotification handles a notification that is not part of ACP. Unknown ones are ignored.
func (r *reader) readVendorNotification(method string, params gjson.Result) {
	switch {
	case method == claudeMessage && r.replaying:
		r.readCost(params.Get("message.total_cost_usd")) // This is the answer to [Conn.probeCost].
	case method == claudeMessage:
		r.readClaudeRetry(params.Get("message"))
	case method == quotaNotification:
		r.out.add(quotaOf(params))
	}
}

// mergeToolCall applies an update to its tool call. If the agent now has too many unfinished calls, the oldest
// are reported as abandoned and forgotten.
func (r *reader) mergeToolCall(update gjson.Result) *toolCallState {
	call := r.calls.merge(update)
	for r.calls.overLimit() {
		r.abandonOldestCall()
	}
	return call
}

// abandonOldestCall ends the open tool call that was updated longest ago, and reports it as abandoned. There must be an
// open call.
func (r *reader) abandonOldestCall() {
	call := r.calls.abandonOldest()
	r.out.add(r.describe(call))
}

func planOf(update gjson.Result) Plan {
	plan := Plan{}
	for _, entry := range update.Get("entries").Array() {
		plan = append(plan, PlanEntry{Text: entry.Get("content").Str, Status: Status(entry.Get("status").Str)})
	}
	return plan
}

func slashCommandsOf(update gjson.Result) SlashCommands {
	commands := SlashCommands{}
	for _, entry := range update.Get("availableCommands").Array() {
		// A string that is not cloned would keep the whole notification in memory, and that can be more than 500 kB.
		commands = append(commands, SlashCommand{
			Name:        strings.Clone(strings.TrimPrefix(entry.Get("name").Str, "/")),
			Description: strings.Clone(entry.Get("description").Str),
			Hint:        strings.Clone(entry.Get("input.hint").Str),
		})
	}
	return commands
}
