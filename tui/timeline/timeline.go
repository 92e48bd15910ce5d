// Package timeline is the screen that shows what each task did when, above the list of a run's events.
package timeline

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/label"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// From this width on, an event's row shows its type and its actor.
const detailsWidth = 100

// These are the widths of the columns for an event's type and its actor.
const typeWidth, actorWidth = 21, 14

// query says which events to list.
type query struct {
	words string
	// all lists every event, and not only the main ones.
	all bool
}

// Screen is the timeline of one run.
type Screen struct {
	host *ui.Host
	run  *watch.Run
	// replayAt is called to replay the run at a moment.
	replayAt func(time.Time)

	query   query
	matches []core.Seq // matches are the events that match the query, including any after the moment in view.
	scanned int        // This many events have been compared with the query.
	listed  int        // This many of the matches are not after the moment in view, and so are listed.
	events  ui.List
	moved   bool    // The cursor has been moved off the newest event.
	chart   ui.List // The chart's first row is the run's own, and row n is that of task number n.
	idWidth int     // idWidth is the width of the column of task ids.
	// version is the run's version when idWidth was measured.
	version int
	hasKeys bool // The screen gets the keys, because no dialog is open.
}

// New returns the timeline of a run.
func New(host *ui.Host, run *watch.Run, replayAt func(time.Time)) *Screen {
	// No run has the version -1, so the first layout measures the ids.
	return &Screen{host: host, run: run, replayAt: replayAt, version: -1}
}

func (s *Screen) setQuery(q query) {
	s.query = q
	s.matches = nil
	s.scanned, s.listed = 0, 0
	s.moved = false
}

// selected returns the event under the cursor, or nil.
func (s *Screen) selected() *core.Event {
	if s.events.Cursor >= s.listed {
		return nil
	}
	seq := s.matches[s.events.Cursor]
	return &s.run.History.Events[seq-1]
}

// Keys implements [ui.Screen].
func (s *Screen) Keys() []keys.Binding {
	event := s.selected()
	filter := func(words string) { s.setQuery(query{words: words, all: s.query.all}) }
	askFilter := func() {
		const placeholder = "Words that an event must have: a task, a type, a name"
		s.host.AskFilter("Filter the events", placeholder, s.query.words, filter)
	}
	return []keys.Binding{
		keys.GoToEvent.Does(func() { s.replayAt(event.Time) }).If(event != nil),
		keys.Filter.Does(askFilter),
		keys.AllEvents.Does(func() { s.setQuery(query{words: s.query.words, all: !s.query.all}) }).
			HintIf(s.query.all, "main events"),
		keys.Back.Does(func() { filter("") }).If(s.query.words != ""),
	}
}

// Update implements [ui.Screen].
func (s *Screen) Update(msg ui.Message) {
	layout, ok := msg.(ui.Layout)
	if !ok {
		s.events.Update(msg)
		s.moved = s.events.Cursor < s.listed-1
		return
	}
	s.refresh()
	s.hasKeys = layout.Focused
	if !s.moved {
		s.events.Cursor = s.listed - 1
	}
	// Besides the tasks, the chart has a row for the run, a row for the axis and two edges.
	chartArea, eventsArea := layout.Area.CutTop(min(len(s.run.Tasks)+4, layout.Area.H/2))
	s.events.Layout(s.listed, eventsArea)
	if event := s.selected(); event != nil { // The chart scrolls to the task of the selected event.
		s.chart.Cursor = 0
		if task := s.run.Task(event.Task); task != nil {
			s.chart.Cursor = task.Number
		}
	}
	chartArea.H-- // The axis takes a row of the chart's box.
	s.chart.Layout(len(s.run.Tasks)+1, chartArea)
}

// refresh matches the new events against the query. It looks at each event only once, until the query changes.
func (s *Screen) refresh() {
	for i, event := range s.run.History.Events[s.scanned:] {
		if s.accepts(event) {
			s.matches = append(s.matches, core.Seq(s.scanned+i+1))
		}
	}
	s.scanned = len(s.run.History.Events)
	s.listed, _ = slices.BinarySearch(s.matches, s.run.Seq+1)
	if s.version != s.run.Version {
		s.version, s.idWidth = s.run.Version, len("run")
		for _, task := range s.run.Tasks {
			width := min(draw.Width(draw.Line(task.ID)), label.MaxIDWidth)
			s.idWidth = max(s.idWidth, width)
		}
	}
}

// accepts reports whether an event matches the query. Words are looked for in all events, and not only the main ones.
func (s *Screen) accepts(e core.Event) bool {
	if s.query.words == "" {
		return s.query.all || e.Notable()
	}
	return ui.Matches(s.query.words, fmt.Sprintln(e.Type, e.Actor, e.Task, e.Agent, s.run.History.Describe(e)))
}

// Draw implements [ui.Screen].
func (s *Screen) Draw(frame *ui.Frame) []string {
	box := draw.Box{Title: draw.Bold.Paint("Events"), Note: draw.Faint.Paint("the main ones"), Focused: s.hasKeys}
	if s.query.words != "" {
		box.Note = draw.Cyan.Paint("/" + draw.Line(s.query.words))
	} else if s.query.all {
		box.Note = draw.Faint.Paint("all")
	}
	return append(s.drawChart(frame), s.events.Draw(box, s.host.Tints, s.drawEvent)...)
}

func (s *Screen) drawEvent(i, width int) string {
	history := s.run.History
	event := history.Events[s.matches[i]-1]
	var row strings.Builder
	row.WriteString(draw.Faint.Paint(fmt.Sprintf("%4d %s ", event.Seq, event.Time.Local().Format(time.TimeOnly))))
	row.WriteString(draw.Fit(draw.Bold.Paint(draw.Line(event.Task)), s.idWidth+2))
	if width >= detailsWidth {
		actor := draw.Line(history.ActorName(event.Actor))
		row.WriteString(draw.Faint.Paint(draw.Fit(draw.Line(event.Type), typeWidth) + draw.Fit(actor, actorWidth) + " "))
	}
	return row.String() + eventStyle(event).Paint(draw.Line(history.Describe(event)))
}

func eventStyle(event core.Event) draw.Style {
	switch event.Data.(type) {
	case core.ItemOpened, core.ItemAnswered:
		return draw.Yellow
	case core.TaskRejected, core.FinalFailed, core.PlanRefused:
		return draw.Red
	case core.TaskMerged:
		return draw.Green
	}
	return draw.Plain
}
