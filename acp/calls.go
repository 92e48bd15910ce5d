package acp

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"
)

// keptCalls is how many ended calls are remembered, for updates that come late.
const keptCalls = 16

// call is a tool call as the agent has described it so far.
type call struct {
	id, title, kind, name string
	firstTitle            string // if it was announced with one, and as being of no kind
	status                Status
	input, output         gjson.Result
	locations             gjson.Result
	diffs                 []Diff
	text                  string
	printed               strings.Builder // by its command, from an agent that sends this in pieces
	meta                  string          // the marks of an MCP call in every update's _meta
}

func (c *call) open() bool { return c.status == Pending || c.status == InProgress }

// calls are the tool calls of a turn.
type calls struct {
	byID  map[string]*call
	ended []string
	open  atomic.Int64
}

func (cs *calls) reset() {
	cs.byID, cs.ended = nil, nil
	cs.open.Store(0)
}

// abandon marks the calls that are open, and returns them.
func (cs *calls) abandon() (open []*call) {
	for _, id := range slices.Sorted(maps.Keys(cs.byID)) {
		if c := cs.byID[id]; c.open() {
			c.status, open = Abandoned, append(open, c)
		}
	}
	return open
}

// merge lays an update over what is known of its call.
func (cs *calls) merge(u gjson.Result) *call {
	id := u.Get("toolCallId").Str
	c, known := cs.byID[id]
	if known && c.open() {
		cs.open.Add(-1)
	}
	if announced := u.Get("sessionUpdate").Str == "tool_call"; !known || (announced && !c.open()) {
		c = &call{id: id, meta: "{}"}
		if announced {
			c.status = Pending
			if u.Get("kind").Str == "other" {
				c.firstTitle = u.Get("title").Str
			}
		}
		if cs.byID == nil {
			cs.byID = map[string]*call{}
		}
		cs.byID[id] = c
	}
	c.apply(u)
	if c.open() {
		cs.open.Add(1)
	} else {
		cs.retire(id)
	}
	return c
}

func (cs *calls) retire(id string) {
	cs.ended = append(cs.ended, id)
	if len(cs.ended) <= keptCalls {
		return
	}
	if oldest, ok := cs.byID[cs.ended[0]]; ok && !oldest.open() && oldest.id != id {
		delete(cs.byID, oldest.id)
	}
	cs.ended = cs.ended[1:]
}

func (c *call) apply(u gjson.Result) {
	for key, value := range u.ForEach {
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
			c.meta = overlay(c.meta, value.Get("{gemini-cli,is_mcp_tool_call,toolName,\"claude\":claudeCode.toolName}").Raw)
			c.printed.WriteString(firstString(value, "terminal_output_delta.data", "terminal_output.data"))
		}
	}
}

// setContent keeps the diffs if there are no new ones: agents follow an edit's
// diff with a line that says it was made.
func (c *call) setContent(content gjson.Result) {
	var diffs []Diff
	var text []byte
	for _, item := range content.Array() {
		if item.Get("type").Str == "diff" {
			diffs = append(diffs, Diff{item.Get("path").Str, item.Get("oldText").Str, item.Get("newText").Str})
		} else if s := item.Get("content.text").Str; s != "" {
			if text != nil {
				text = append(text, '\n')
			}
			text = append(text, s...)
		}
	}
	c.text = string(text)
	if diffs != nil {
		c.diffs = diffs
	}
}
