package acp

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"
)

// These limits bound the memory that an agent's tool calls can take.
const (
	maxOpenCalls     = 256
	maxOpenCallBytes = 64 << 20
	maxEndedCalls    = 16      // Ended calls are kept because an update can arrive late.
	maxStreamedBytes = 1 << 20 // Only the end of a command's streamed output is kept.
)

// toolCallState is a tool call as the agent has described it so far.
type toolCallState struct {
	id    string
	title string
	kind  string // kind is one of ACP's kinds of tool, such as "search". [reader.describe] turns it into a [Kind].
	name  string // name is the name of the tool. It is empty if the agent does not give it.
	// firstTitle is the title in the call's first update, if that gave the kind "other". For some agents, only this
	// title names the MCP tool that is called. It is empty if the title may be forged. See [newToolCallState].
	firstTitle    string
	status        Status
	input, output gjson.Result
	locations     gjson.Result
	diffs         []Diff
	// text is the text in the latest "content" field.
	text string
	// streamed collects a command's output, if the agent sends that in pieces.
	streamed strings.Builder
	// meta is a JSON object. It collects those fields of each update's _meta that identify an MCP call. Claude's field
	// claudeCode.toolName is stored under the key "claude".
	meta string
	// size is the length in bytes of the largest update. It is an estimate of the memory that the call takes.
	size int
}

func (c *toolCallState) isOpen() bool { return c.status == Pending || c.status == InProgress }

// toolCalls are the tool calls of a turn. Each list starts with the call that was updated longest ago.
type toolCalls struct {
	open    []*toolCallState
	ended   []*toolCallState
	anyOpen atomic.Bool // anyOpen says that open is not empty. It can be read without the reader's lock.
}

func (t *toolCalls) reset() {
	t.open, t.ended = nil, nil
	t.anyOpen.Store(false)
}

// merge applies an update to its call, and returns the call.
func (t *toolCalls) merge(update gjson.Result) *toolCallState {
	id := update.Get("toolCallId").Str
	isAnnouncement := update.Get("sessionUpdate").Str == "tool_call"
	call := t.remove(id)
	reusesID := call != nil && isAnnouncement && !call.isOpen() // Some agents give a new call the id of an ended one.
	if call == nil || reusesID {
		call = newToolCallState(id, update, isAnnouncement)
	}
	call.apply(update)
	t.add(call)
	return call
}

// newToolCallState returns the state of a call before its first update is applied. isAnnouncement says that the update
// is the "tool_call" notification, with which an agent usually begins a call.
func newToolCallState(id string, firstUpdate gjson.Result, isAnnouncement bool) *toolCallState {
	call := &toolCallState{id: id, meta: "{}"}
	if isAnnouncement {
		call.status = Pending
	}
	// Kilo asks for permission before it announces a call. The model may have chosen the title of such a request. So
	// that title must never name muster's own tools, which are allowed without asking.
	title := firstUpdate.Get("title").Str
	mayBeForged := !isAnnouncement && strings.HasPrefix(title, Muster)
	if firstUpdate.Get("kind").Str == "other" && !mayBeForged {
		call.firstTitle = title
	}
	return call
}

// remove takes a call out of its list. It returns nil if the call is unknown.
func (t *toolCalls) remove(id string) *toolCallState {
	for _, list := range []*[]*toolCallState{&t.open, &t.ended} {
		i := slices.IndexFunc(*list, func(call *toolCallState) bool { return call.id == id })
		if i >= 0 {
			call := (*list)[i]
			*list = slices.Delete(*list, i, i+1)
			return call
		}
	}
	return nil
}

func (t *toolCalls) add(call *toolCallState) {
	if call.isOpen() {
		t.open = append(t.open, call)
	} else {
		t.ended = append(t.ended, call)
		if excess := len(t.ended) - maxEndedCalls; excess > 0 {
			t.ended = slices.Delete(t.ended, 0, excess)
		}
	}
	t.anyOpen.Store(len(t.open) > 0)
}

// overLimit reports whether the open calls are too many, or take too much memory. A single call is never too large.
func (t *toolCalls) overLimit() bool {
	size := 0
	for _, call := range t.open {
		size += call.size + call.streamed.Len()
	}
	return len(t.open) > maxOpenCalls || (len(t.open) > 1 && size > maxOpenCallBytes)
}

// abandonOldest ends the open call that was updated longest ago, and returns it. There must be an open call.
func (t *toolCalls) abandonOldest() *toolCallState {
	call := t.remove(t.open[0].id)
	call.status = Abandoned
	t.add(call)
	return call
}

// apply copies the fields that an update has. A field that is absent or null keeps its value.
func (c *toolCallState) apply(update gjson.Result) {
	c.size = max(c.size, len(update.Raw))
	for key, value := range update.ForEach {
		if value.Type == gjson.Null {
			continue
		}
		switch key.Str {
		case "title":
			c.title = value.Str
		case "kind":
			c.kind = value.Str
		case "name":
			c.name = value.Str
		case "status":
			c.status = Status(value.Str)
		case "rawInput":
			c.input = value
		case "rawOutput":
			c.output = value
		case "locations":
			c.locations = value
		case "content":
			c.setContent(value)
		case "_meta":
			// This gjson path makes an object of the fields by which [reader.mcpTool] recognises an MCP call.
			const mcpFields = `{gemini-cli,is_mcp_tool_call,toolName,"claude":claudeCode.toolName}`
			c.meta = mergeJSON(c.meta, value.Get(mcpFields).Raw)
			c.addStreamed(firstString(value, "terminal_output_delta.data", "terminal_output.data"))
		}
	}
}

func (c *toolCallState) addStreamed(output string) {
	c.streamed.WriteString(output)
	if all := c.streamed.String(); len(all) > maxStreamedBytes {
		// Only half of the limit is kept, so that the next piece does not cause another copy.
		tail := all[len(all)-maxStreamedBytes/2:]
		c.streamed.Reset()
		c.streamed.WriteString(strings.ToValidUTF8(tail, "")) // The tail may start in the middle of a character.
	}
}

// setContent takes the text and the diffs from an update's content. It keeps the earlier diffs if there are no new
// ones, because agents follow an edit's diff with a line that only says the edit was made.
func (c *toolCallState) setContent(content gjson.Result) {
	var diffs []Diff
	var texts []string
	for _, item := range content.Array() {
		if item.Get("type").Str == "diff" {
			diff := Diff{Path: item.Get("path").Str, Old: item.Get("oldText").Str, New: item.Get("newText").Str}
			diffs = append(diffs, diff)
		} else if text := item.Get("content.text").Str; text != "" {
			texts = append(texts, text)
		}
	}
	c.text = strings.Join(texts, "\n")
	if diffs != nil {
		c.diffs = diffs
	}
}
