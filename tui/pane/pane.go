// Package pane shows the transcript of one agent or check, or an artifact, in a box.
package pane

import (
	"context"
	"fmt"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/feed"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/label"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// ScrolledBack is the note on a box that does not show its newest rows.
var ScrolledBack = draw.Yellow.Paint("▼ scrolled back")

// Pane is a screen for one source. It reads the source only while it is in view.
type Pane struct {
	// The owner sets these three before a layout.
	Bare  bool   // Bare leaves out the sides of the box.
	Title string // Title replaces the source's name, unless it is empty.
	Foot  string // Foot is a note in the bottom edge.

	host     *ui.Host
	run      *watch.Run
	source   watch.Source
	feed     *feed.Feed
	terminal terminal
	layout   ui.Layout
	rows     []string

	ctx         context.Context // ctx is nil while the pane is out of view.
	cancel      context.CancelFunc
	connection  int       // connection is the number of the daemon's connection that the feed was loaded from.
	loaded      bool      // The feed holds the artifact, or the end of the transcript.
	readBlocked bool      // No read may start, because one is under way, has failed or has found nothing more.
	loadedAt    time.Time // In a replay, loadedAt is the moment that is loaded.
	// retryAfterLoad is a search or a jump to the start that needs older output. It is called after each load of older
	// output, and returns true when it needs no more. It is nil if nothing is waiting.
	retryAfterLoad func() bool
}

// New returns a pane for a stream of a run.
func New(host *ui.Host, run *watch.Run, stream string) *Pane {
	source := run.Source(stream)
	return &Pane{host: host, run: run, source: source, feed: feed.New(source.Check != nil)}
}

// Area returns the pane's area on the screen.
func (p *Pane) Area() ui.Rect { return p.layout.Area }

// Following reports whether the pane stays at the end of its transcript.
func (p *Pane) Following() bool { return p.feed.Following() }

// Keys implements [ui.Screen].
func (p *Pane) Keys() []keys.Binding {
	searching, isAgent := p.feed.Query() != "", p.source.Agent != nil
	return []keys.Binding{
		keys.Back.Does(func() { p.feed.Search("") }).If(searching),
		keys.NextMatch.Does(func() { p.find(older) }).If(searching).WithHint("older match"),
		keys.PreviousMatch.Does(func() { p.find(newer) }).If(searching).WithHint("newer match"),
		keys.Follow.Does(func() { p.scroll(ui.Far) }).If(p.source.Artifact == nil && !p.Following()),
		keys.Unfold.Does(func() { p.feed.Unfold(!p.feed.Unfolded()) }).If(isAgent),
		keys.Search.Does(p.askSearch),
		keys.Terminal.Does(func() { p.terminal.shown = !p.terminal.shown }).If(isAgent),
		keys.Copy.Does(func() { p.host.Copy(p.feed.VisibleText()) }),
		keys.CopyAll.Does(func() { p.host.Copy(p.feed.Text()) }),
	}
}

// Update implements [ui.Screen].
func (p *Pane) Update(msg ui.Message) {
	switch msg := msg.(type) {
	case ui.Layout:
		p.layout = msg
		p.source = p.run.Source(p.source.Stream)
		p.rows = p.visibleRows()
		p.load()
	case ui.Hide:
		p.stop()
	case ui.Move:
		p.scroll(msg.By(p.layout.Area.H - draw.EdgeRows - 1)) // One row stays in view after a move by a page.
	case ui.Wheel:
		p.scroll(msg.Rows)
	}
}

func (p *Pane) visibleRows() []string {
	width, height := draw.Box{Bare: p.Bare}.Inside(p.layout.Area.W, p.layout.Area.H)
	if agent := p.source.Agent; agent != nil {
		p.feed.SetStyle(p.host.Tints, p.run.History.Dir(agent.ID))
		p.feed.SetConversation(p.run.Talking() && p.run.Chat.Agent == agent.ID)
		p.feed.SetAsides(p.run.History.Asides(agent.ID, p.run.Updated))
	}
	p.feed.SetStreaming(p.source.Agent != nil && p.source.Agent.State == view.Working)
	if p.terminal.shown {
		return p.terminal.rows(p.feed, width, height)
	}
	p.terminal.close()
	rows := p.feed.View(width, height)
	if len(rows) == 0 && p.loaded {
		return []string{draw.Faint.Paint("Nothing yet.")}
	}
	return rows
}

func (p *Pane) scroll(by int) {
	p.retryAfterLoad = nil
	switch {
	case p.terminal.shown: // The terminal does not scroll.
	case by == ui.Far:
		p.feed.Follow()
	case by == -ui.Far:
		p.withOlderPages(func() bool {
			p.feed.Rewind()
			return p.feed.Start() == 0
		})
	default:
		p.feed.Scroll(by)
	}
}

// withOlderPages tries something, and tries it again after loading each older page until it succeeds. It gives up
// if the person scrolls, or if the feed can hold no more.
func (p *Pane) withOlderPages(attempt func() bool) {
	p.retryAfterLoad = nil
	succeeded := attempt()
	if !succeeded {
		p.retryAfterLoad = attempt
	}
}

func (p *Pane) askSearch() {
	p.host.Ask("Search the pane", "Text to find, from the end back", "find", func(query string) {
		p.terminal.shown = false
		p.feed.Search(query)
		p.find(older)
	})
}

// These are the directions of a search.
const older, newer = -1, 1

// find goes to the next older or newer match. It loads older output if what is loaded has no older match.
func (p *Pane) find(direction int) {
	p.withOlderPages(func() bool {
		found := p.feed.Find(direction)
		if found {
			return true
		}
		exhausted := direction == newer || p.feed.Start() == 0
		if exhausted {
			p.host.ShowNotice(fmt.Sprintf("No further match for %q.", p.feed.Query()))
		}
		return exhausted
	})
}

// Draw implements [ui.Screen]. What the top edge has no room for goes into the bottom edge.
func (p *Pane) Draw(*ui.Frame) []string {
	mark, state := label.SourceState(p.source)
	name := p.Title
	if name == "" {
		name = draw.Join(draw.Dot, draw.Bold.Paint(draw.Line(p.source.Task)), label.SourceName(p.source))
	}
	name = mark + " " + name
	var runsOn, usage string
	if agent := p.source.Agent; agent != nil {
		runsOn, usage = draw.Faint.Paint(label.RunsOn(agent)), usageOf(agent)
	}
	box := draw.Box{
		Title:       draw.Join(draw.Dot, name, runsOn),
		Note:        draw.Join(draw.Dot, state, usage),
		BottomRight: draw.Join(draw.Dot, p.statusNotes(), draw.Faint.Paint(p.Foot)),
		Focused:     p.layout.Focused,
		Alert:       mark == label.TaskMark(core.TaskBlocked), // The agent needs the person, or has been taken over.
		Bare:        p.Bare,
	}
	// The corners, the spaces around the two texts and one column of line between them take seven columns.
	tooWide := func() bool { return draw.Width(box.Title+box.Note)+7 > p.layout.Area.W }
	if tooWide() {
		box.Title, box.BottomLeft = name, runsOn
	}
	if tooWide() && state != "" {
		box.Note, box.BottomLeft = state, draw.Join(draw.Dot, runsOn, usage)
	}
	return box.Draw(p.rows, p.layout.Area.W, p.layout.Area.H)
}

func usageOf(agent *view.Agent) string {
	var context string
	if agent.ContextPercent > 0 {
		context = fmt.Sprintf("context %d%%", agent.ContextPercent)
	}
	return draw.Faint.Paint(draw.Join(" · ", context, label.Cost(agent.Spent)))
}

// statusNotes returns the notes for the bottom edge: the search, the scroll position, the queued messages and the
// progress of the agent's plan.
func (p *Pane) statusNotes() string {
	if p.terminal.shown {
		return draw.Cyan.Paint("terminal")
	}
	var query, scrollNote, steps, queued string
	if agent := p.source.Agent; agent != nil && len(agent.Queued) > 0 {
		queued = draw.Yellow.Paint(text.Count(len(agent.Queued), "message") + " queued")
	}
	if p.feed.Query() != "" {
		query = draw.Cyan.Paint("/" + draw.Line(p.feed.Query()))
	}
	switch {
	case p.source.Artifact != nil && p.feed.More():
		scrollNote = draw.Attention.Paint("▼ more")
	case p.source.Artifact == nil && !p.Following():
		scrollNote = ScrolledBack
	}
	if done, all := p.feed.Progress(); all > 0 {
		steps = draw.Faint.Paint(fmt.Sprintf("%d of %d steps", done, all))
	}
	return draw.Join(draw.Dot, query, scrollNote, queued, steps)
}
