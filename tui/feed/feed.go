// Package feed draws a transcript. The part of the transcript that is loaded is called the window. Only the rows in
// view are drawn, so a frame costs the same however long the transcript is.
package feed

import (
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/runtime/transcript"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/draw"
)

const (
	// Tail is how many bytes of a transcript a feed starts with.
	Tail = 64 << 10
	// MaxWindow is how many bytes it loads at most when the person scrolls back.
	MaxWindow = 128 << 20

	trimAt       = 512 << 10 // A feed that follows its transcript holds at most this many bytes.
	longestLine  = 4 << 10   // A longer line is drawn in pieces.
	longestBlock = 64 << 10  // A thought of more bytes goes on in a new item.

	// aside is the kind of an item that comes from the run's log. No entry of a transcript has this kind.
	aside transcript.Kind = 0
)

// Feed is the loaded part of a transcript, with a scroll position.
type Feed struct {
	check  bool // The feed is a check's, so it shows the terminal's output.
	parts  []api.Part
	size   int // size is the number of bytes in the parts.
	asides []view.Aside
	placed int // This many asides have been placed among the items.

	items []*item
	open  *item            // The next entry of the same kind continues this item.
	fence draw.Fence       // fence is the code block that the next line is in.
	tools map[string]*item // tools holds the item of each tool call by its id, so that an update can replace it.
	plan  *item            // plan is the item of the agent's latest plan.
	// message is the agent's latest message, if nothing else has followed it. Streaming says that it may still grow.
	message   *message
	streaming bool

	renderer renderer
	height   int // height is the number of rows that View was last given.
	top      place
	scrolled bool   // The feed stays at top, and does not follow the end.
	query    string // query is in lower case.
	match    int    // match is the index of the item that the search found last.
}

// item is a line of text, or a block that can be folded.
type item struct {
	kind  transcript.Kind
	text  []byte
	aside *view.Aside
	fence draw.Fence
	tool  *transcript.ToolCall
	plan  []transcript.PlanStep
	// message is the message that a line belongs to.
	message *message

	drawn renderer // The rows were drawn with this renderer. It is zero once the item has changed.
	rows  []string
}

// message is consecutive lines that the agent has said. While it streams, each line is drawn alone.
// Once it is finished, its first line stands for all of it, and is drawn as one Markdown document.
type message struct {
	first *item
	text  []byte // text is nil if the message is too long to be drawn as one document, or if its start is not loaded.
}

// finished returns the whole text of the message that an item belongs to, if that is to be drawn as one.
func (f *Feed) finished(it *item) (text []byte, ok bool) {
	m := it.message
	if m == nil || m.text == nil || (m == f.message && f.streaming) {
		return nil, false
	}
	return m.text, true
}

// SetStreaming says whether the agent is still speaking.
func (f *Feed) SetStreaming(streaming bool) { f.streaming = streaming }

// New returns an empty feed of an agent, or of a check.
func New(check bool) *Feed { return &Feed{check: check, tools: map[string]*item{}} }

// Start returns the offset in the transcript at which the window starts.
func (f *Feed) Start() int64 {
	if len(f.parts) == 0 {
		return 0
	}
	return f.parts[0].Start
}

// End returns the offset in the transcript at which the window ends.
func (f *Feed) End() int64 {
	if len(f.parts) == 0 {
		return 0
	}
	return f.parts[len(f.parts)-1].End
}

// Size returns the number of bytes in the window.
func (f *Feed) Size() int { return f.size }

// Reset replaces the window.
func (f *Feed) Reset(part api.Part) {
	f.parts, f.size, f.scrolled = []api.Part{part}, len(part.Data), false
	f.rebuild()
}

// Append adds output to the end of the window. If the window has grown too large, it drops the oldest parts, and
// follows the end. A feed that is scrolled back may grow much larger before that happens.
func (f *Feed) Append(part api.Part) {
	f.parts, f.size = append(f.parts, part), f.size+len(part.Data)
	if f.size <= trimAt || (f.scrolled && f.size <= 2*MaxWindow) {
		if f.precedesPlacedAside(part) {
			f.rebuild()
		} else {
			f.read(part)
		}
		return
	}
	firstKept := len(f.parts)
	for f.size = 0; firstKept > 0 && f.size < Tail; firstKept-- {
		f.size += len(f.parts[firstKept-1].Data)
	}
	f.parts, f.scrolled = slices.Clone(f.parts[firstKept:]), false
	f.rebuild()
}

// precedesPlacedAside reports whether a part begins before an aside that is already placed. That happens because events
// reach the UI sooner than output does.
func (f *Feed) precedesPlacedAside(part api.Part) bool {
	if f.placed == 0 {
		return false
	}
	for first := range transcript.Entries(part.Data) {
		return first.Time.Before(f.asides[f.placed-1].At.Truncate(time.Millisecond))
	}
	return false
}

// Prepend adds output to the start of the window, and keeps the scroll position.
func (f *Feed) Prepend(part api.Part) {
	before := len(f.items)
	f.parts, f.size = slices.Insert(f.parts, 0, part), f.size+len(part.Data)
	f.rebuild()
	f.top.item += len(f.items) - before
	f.match += len(f.items) - before
}

// SetAsides sets the asides, in order. An aside comes from the run's log and not from the transcript, such as a message
// from the person.
func (f *Feed) SetAsides(asides []view.Aside) {
	if len(asides) != len(f.asides) {
		f.asides = asides
		f.rebuild()
	}
}

// rebuild makes all items again from the parts and the asides.
func (f *Feed) rebuild() {
	f.items, f.open, f.plan, f.message, f.fence, f.placed = nil, nil, nil, nil, draw.Fence{}, 0
	clear(f.tools)
	for _, part := range f.parts {
		f.read(part)
	}
	for _, a := range f.asides[f.placed:] {
		f.place(a)
	}
}

// read adds a part's entries as items, with each aside before the first entry that is not older than it.
func (f *Feed) read(part api.Part) {
	for e := range transcript.Entries(part.Data) {
		for f.placed < len(f.asides) && !f.asides[f.placed].At.Truncate(time.Millisecond).After(e.Time) {
			if len(f.items) > 0 || f.Start() == 0 {
				f.place(f.asides[f.placed])
			} else {
				f.placed++ // The aside lies before the window.
			}
		}
		f.add(e)
	}
}

func (f *Feed) place(a view.Aside) {
	f.push(&item{kind: aside, aside: &a, text: []byte(a.Text)})
	f.placed++
}

// push appends an item, makes it the open one, and returns it. An item of speech joins the current message or starts
// one.
func (f *Feed) push(it *item) *item {
	if it.kind != transcript.Say && it.kind != aside {
		f.fence = draw.Fence{}
	}
	switch {
	case it.kind != transcript.Say:
		f.message = nil
	case f.message == nil:
		f.message = &message{first: it}
		// The text is collected only if the message starts inside the window, and outside a code block.
		if (len(f.items) > 0 || f.Start() == 0) && it.fence == (draw.Fence{}) {
			f.message.text = []byte{}
		}
	}
	it.message = f.message
	f.items, f.open = append(f.items, it), it
	return it
}

func (f *Feed) add(e transcript.Entry) {
	switch e.Kind {
	case transcript.Tool:
		if f.tools[e.Tool.ID] == nil {
			f.tools[e.Tool.ID] = f.push(&item{kind: e.Kind})
		}
		*f.tools[e.Tool.ID] = item{kind: e.Kind, tool: e.Tool}
	case transcript.Plan:
		if f.plan != nil {
			*f.plan = item{kind: e.Kind} // The earlier plan loses its steps, so that only the latest shows.
		}
		f.plan = f.push(&item{kind: e.Kind, plan: e.Plan})
	case transcript.Say:
		f.addLines(e)
		f.extendMessage(e.Text)
	case transcript.Terminal:
		if f.check {
			f.addLines(e)
		}
	default:
		if f.open == nil || !e.Continues(f.open.kind) || (e.Kind == transcript.Thought && len(f.open.text) > longestBlock) {
			f.push(&item{kind: e.Kind})
		}
		f.open.text, f.open.drawn = append(f.open.text, e.Text...), renderer{}
		if e.Kind == transcript.Prompt {
			clear(f.tools) // A new process may use the same ids again.
		}
	}
}

func (f *Feed) extendMessage(text string) {
	m := f.message
	if m == nil || m.text == nil {
		return
	}
	m.text, m.first.drawn = append(m.text, text...), renderer{}
	if len(m.text) > draw.LongestDocument {
		m.text = nil
	}
}

func (f *Feed) addLines(e transcript.Entry) {
	for rest := e.Text; rest != ""; {
		if f.open == nil || f.open.kind != e.Kind || len(f.open.text) >= longestLine {
			f.push(&item{kind: e.Kind, fence: f.fence})
		}
		line, after, ended := strings.Cut(rest, "\n")
		if len(line) > longestLine {
			line = text.Head(line, longestLine)
			after, ended = rest[len(line):], false
		}
		f.open.text, f.open.drawn, rest = append(f.open.text, line...), renderer{}, after
		if ended {
			f.endLine()
		}
	}
}

// endLine closes the open line. A row of a table is joined to the item before it, because a table is drawn as a whole.
func (f *Feed) endLine() {
	line, n := f.open, len(f.items)
	f.open = nil
	if line.kind != transcript.Say {
		return
	}
	if before := f.items[max(n-2, 0)]; n > 1 && before.kind == line.kind &&
		f.fence.Joins(string(before.text), string(line.text)) {
		before.text, before.drawn = slices.Concat(before.text, []byte("\n"), line.text), renderer{}
		f.items = f.items[:n-1]
	}
	f.fence = f.fence.After(string(line.text))
}

// Progress returns how many steps of its own plan the agent has done, and how many there are.
func (f *Feed) Progress() (done, steps int) {
	if f.plan == nil {
		return 0, 0
	}
	for _, step := range f.plan.plan {
		if step.Status == "completed" {
			done++
		}
	}
	return done, len(f.plan.plan)
}

// Terminal returns what was written to the terminal from an offset on, as far as the window has it.
func (f *Feed) Terminal(from int64) (output []byte) {
	first, _ := slices.BinarySearchFunc(f.parts, from, func(p api.Part, from int64) int { return int(p.Start - from) })
	for _, part := range f.parts[first:] {
		for e := range transcript.Entries(part.Data) {
			if e.Kind == transcript.Terminal {
				output = append(output, e.Text...)
			}
		}
	}
	return output
}
