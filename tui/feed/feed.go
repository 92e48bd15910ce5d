// Package feed draws a transcript. The part of the transcript that is loaded is called the window. Only the rows in
// view are drawn, so a frame costs the same however long the transcript is.
package feed

import (
	"maps"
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
	// MaxWindow is the size in bytes from which no older output is loaded. The last load can take the window past it.
	MaxWindow = 128 << 20

	trimAt         = 512 << 10 // A feed that follows its transcript is trimmed when it grows past this many bytes.
	longestLine    = 4 << 10   // A longer line is drawn in pieces.
	longestThought = 64 << 10  // A thought of more bytes goes on in a new item.

	// aside is the kind of an item that comes from the run's log. No entry of a transcript has this kind.
	aside transcript.Kind = 0
)

// Feed is the loaded part of a transcript, with a scroll position.
type Feed struct {
	showsTerminal bool       // The feed shows the terminal's output, as that of a check does.
	parts         []api.Part // parts are the pieces of the transcript that make up the window, in order.
	size          int        // size is the number of bytes in the parts.
	asides        []view.Aside
	placed        int // This many asides have been placed among the items, or skipped because they lie before the window.

	items []*item
	open  *item            // The next entry of the same kind may continue this item.
	fence draw.Fence       // fence is the code block that the next line is in.
	tools map[string]*item // tools holds the item of each tool call by its id, so that an update can replace it.
	plan  *item            // plan is the item of the agent's latest plan.
	// message is the agent's latest message. It is nil if something else has followed that.
	message   *message
	streaming bool // The message may still grow.

	renderer renderer
	height   int      // height is the number of rows that View was last given.
	top      position // top is the first row in view.
	scrolled bool     // The feed stays at top, and does not follow the end.
	query    string   // query is in lower case.
	match    int      // match is the index of the item that the search found last.
}

// item is a line of text, or a block that can be folded.
type item struct {
	kind  transcript.Kind
	text  []byte
	aside *view.Aside
	fence draw.Fence // fence is the code block that a line is in.
	tool  *transcript.ToolCall
	plan  []transcript.PlanStep
	// message is the message that a line belongs to.
	message *message

	// rows caches the drawing of the item, which was made with the renderer drawnWith.
	rows      []string
	drawnWith renderer
}

// invalidate makes the feed draw the item again.
func (it *item) invalidate() { it.drawnWith = renderer{} }

// message is a series of lines that the agent has said. While it streams, each line is drawn alone. Once it is
// finished, the item of its first line draws all of it as one Markdown document, and the other items draw nothing.
type message struct {
	first *item
	// text is nil if the message cannot be drawn as one document. That is so if it is too long, if its start is not
	// loaded, or if it starts inside a code block.
	text []byte
}

// finished returns the whole text of the message that an item belongs to. The result ok is false unless that message
// is finished and can be drawn as one document.
func (f *Feed) finished(it *item) (text []byte, ok bool) {
	m := it.message
	if m == nil || m.text == nil || (m == f.message && f.streaming) {
		return nil, false
	}
	return m.text, true
}

// SetStreaming says whether the agent is still speaking.
func (f *Feed) SetStreaming(streaming bool) { f.streaming = streaming }

// New returns an empty feed. A check's feed shows the terminal's output, and an agent's leaves it out.
func New(isCheck bool) *Feed { return &Feed{showsTerminal: isCheck, tools: map[string]*item{}} }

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
	f.parts = []api.Part{part}
	f.size = len(part.Data)
	f.scrolled = false
	f.rebuild()
}

// Append adds output to the end of the window. If the window has grown too large, it drops the oldest parts, and
// follows the end. A feed that is scrolled back may grow much larger before that happens.
func (f *Feed) Append(part api.Part) {
	f.parts = append(f.parts, part)
	f.size += len(part.Data)
	limit := trimAt
	if f.scrolled {
		limit = 2 * MaxWindow
	}
	switch {
	case f.size > limit:
		f.trimToTail()
	case f.precedesPlacedAside(part):
		f.rebuild()
	default:
		f.read(part)
	}
}

// trimToTail keeps only the newest parts, as many as it takes to have Tail bytes, and follows the end.
func (f *Feed) trimToTail() {
	firstKept := len(f.parts)
	f.size = 0
	for firstKept > 0 && f.size < Tail {
		firstKept--
		f.size += len(f.parts[firstKept].Data)
	}
	f.parts = slices.Clone(f.parts[firstKept:])
	f.scrolled = false
	f.rebuild()
}

// timeOf returns an aside's time, at the precision with which a transcript stores times.
func timeOf(a view.Aside) time.Time { return a.At.Truncate(time.Millisecond) }

// followsUnloadedOutput reports whether the next item comes straight after output that is not loaded.
func (f *Feed) followsUnloadedOutput() bool { return len(f.items) == 0 && f.Start() != 0 }

// precedesPlacedAside reports whether a part begins before an aside that is already placed. That happens because events
// reach the UI sooner than output does.
func (f *Feed) precedesPlacedAside(part api.Part) bool {
	if f.placed == 0 {
		return false
	}
	for first := range transcript.Entries(part.Data) {
		return first.Time.Before(timeOf(f.asides[f.placed-1]))
	}
	return false
}

// Prepend adds output to the start of the window, and keeps the scroll position.
func (f *Feed) Prepend(part api.Part) {
	itemsBefore := len(f.items)
	f.parts = slices.Insert(f.parts, 0, part)
	f.size += len(part.Data)
	f.rebuild()
	added := len(f.items) - itemsBefore
	f.top.item += added
	f.match += added
}

// SetAsides sets the asides, in order. An aside comes from the run's log and not from the transcript, such as a message
// from the person.
func (f *Feed) SetAsides(asides []view.Aside) {
	if len(asides) != len(f.asides) { // An aside never changes, so the same count means the same asides.
		f.asides = asides
		f.rebuild()
	}
}

// rebuild makes all items again from the parts and the asides.
func (f *Feed) rebuild() {
	f.items = nil
	f.open, f.plan, f.message = nil, nil, nil
	f.fence = draw.Fence{}
	f.placed = 0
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
		for f.placed < len(f.asides) && !timeOf(f.asides[f.placed]).After(e.Time) {
			if f.followsUnloadedOutput() {
				f.placed++ // The aside lies before the window.
			} else {
				f.place(f.asides[f.placed])
			}
		}
		f.add(e)
	}
}

// place appends the next aside as an item.
func (f *Feed) place(a view.Aside) {
	f.push(&item{kind: aside, aside: &a, text: []byte(a.Text)})
	f.placed++
}

// push appends an item, makes it the open one, and returns it. An item of speech joins the current message or starts
// one.
func (f *Feed) push(it *item) *item {
	// Anything else that the agent does ends a code block that it has left open.
	if it.kind != transcript.Say && it.kind != aside {
		f.fence = draw.Fence{}
	}
	switch {
	case it.kind != transcript.Say:
		f.message = nil
	case f.message == nil:
		f.message = &message{first: it}
		// The text is collected only if the message starts inside the window, and outside a code block.
		if !f.followsUnloadedOutput() && !it.fence.InCode() {
			f.message.text = []byte{}
		}
	}
	it.message = f.message
	f.items = append(f.items, it)
	f.open = it
	return it
}

// add turns an entry of the transcript into new items, or into a change of an existing one.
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
		if f.showsTerminal {
			f.addLines(e)
		}
	default:
		f.addToBlock(e)
	}
}

// addToBlock adds the text of a thought, a prompt or a notice. It starts an item unless the open one can take the text.
func (f *Feed) addToBlock(e transcript.Entry) {
	continues := f.open != nil && e.Continues(f.open.kind)
	isFull := continues && e.Kind == transcript.Thought && len(f.open.text) > longestThought
	if !continues || isFull {
		f.push(&item{kind: e.Kind})
	}
	f.open.text = append(f.open.text, e.Text...)
	f.open.invalidate()
	if e.Kind == transcript.Prompt {
		// A new process may use the ids of earlier calls again. A call that is still running keeps its id, because the
		// prompt may be a message that has joined its turn.
		maps.DeleteFunc(f.tools, func(_ string, call *item) bool { return call.tool.HasEnded() })
	}
}

// extendMessage adds to the text of the current message, until that is too long to be drawn as one document.
func (f *Feed) extendMessage(text string) {
	m := f.message
	if m == nil || m.text == nil {
		return
	}
	m.text = append(m.text, text...)
	m.first.invalidate()
	if len(m.text) > draw.LongestDocument {
		m.text = nil
	}
}

// addLines adds an entry's text with an item for each line. A line that has not ended stays open for the next entry.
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
		f.open.text = append(f.open.text, line...)
		f.open.invalidate()
		rest = after
		if ended {
			f.endLine()
		}
	}
}

// endLine closes the open line. A row of a table is joined to the item before it, because a table is drawn as a whole.
func (f *Feed) endLine() {
	line := f.open
	f.open = nil
	if line.kind != transcript.Say {
		return
	}
	if last := len(f.items) - 1; last > 0 {
		before := f.items[last-1]
		if before.kind == line.kind && f.fence.ContinuesTable(string(before.text), string(line.text)) {
			before.text = slices.Concat(before.text, []byte("\n"), line.text)
			before.invalidate()
			f.items = f.items[:last]
		}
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

// Terminal returns what was written to the terminal in those parts of the window that start at or after an offset.
func (f *Feed) Terminal(from int64) (output []byte) {
	byStart := func(part api.Part, offset int64) int { return int(part.Start - offset) }
	first, _ := slices.BinarySearchFunc(f.parts, from, byStart)
	for _, part := range f.parts[first:] {
		for e := range transcript.Entries(part.Data) {
			if e.Kind == transcript.Terminal {
				output = append(output, e.Text...)
			}
		}
	}
	return output
}
