package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
)

// timeline is a lane for each task, over the list of events.
type timeline struct {
	list
	moved  bool // off the newest event
	filter string
	all    bool // not only what is notable
	lanes  list

	matched []core.Seq
	of      eventQuery // that matched is for
	scanned int
}

type eventQuery struct {
	filter string
	all    bool
}

// An activity shows by its height as well as its colour.
var activities = [...]struct {
	name, block string
	style       draw.Style
}{
	idle:     {"", " ", draw.Plain},
	working:  {"work", "▆", draw.Blue},
	checking: {"checks", "▂", draw.Cyan},
	reviewing: {
		"review",
		"▄",
		draw.Magenta,
	},
	merging: {"merge", "▁", draw.Green},
	waiting: {"needs a person", "▒", draw.Yellow},
}

func (t *timeline) move(by int) {
	t.list.move(by)
	t.moved = t.cursor < t.n-1
}

// match returns the events to list. It looks at each event once for as long as the filter stays.
func (t *timeline) match(events []core.Event, until core.Seq) []core.Seq {
	if q := (eventQuery{strings.ToLower(t.filter), t.all}); q != t.of {
		t.of, t.matched, t.scanned, t.moved = q, nil, 0, false
	}
	for _, e := range events[t.scanned:] {
		if t.of.accepts(e) {
			t.matched = append(t.matched, e.Seq)
		}
	}
	t.scanned = len(events)
	n, _ := slices.BinarySearch(t.matched, until+1)
	return t.matched[:n]
}

func (q eventQuery) accepts(e core.Event) bool {
	if q.filter == "" {
		return q.all || e.Notable()
	}
	line := strings.ToLower(fmt.Sprintln(e.Type, e.Actor, e.Task, e.Agent, e.Describe()))
	return !slices.ContainsFunc(strings.Fields(q.filter), func(word string) bool { return !strings.Contains(line, word) })
}

func (m *model) askFilter() {
	m.dialog = &dialog{
		title:  "Filter the events",
		verb:   "filter",
		input:  newInput("Words that an event must have: a task, a type, an actor", m.timeline.filter),
		submit: func(text string, _ int) { m.timeline.filter = text },
	}
}

// event is the one under the cursor, if any.
func (m *model) event() *core.Event {
	if seqs := m.timeline.match(m.log.events, m.run.Seq); m.timeline.cursor < len(seqs) {
		return &m.log.events[seqs[m.timeline.cursor]-1]
	}
	return nil
}

func (m *model) replayEvent() {
	at := m.event().Time
	if m.player == nil {
		m.replayThisRun()
	}
	if m.player != nil {
		m.seekTime(at)
		m.goTo(onOverview)
	}
}

type timelineScreen struct{}

var onTimeline screen = timelineScreen{}

func (timelineScreen) move(m *model, by int) { m.timeline.move(by) }

func (timelineScreen) draw(m *model, r rect) []string {
	t := &m.timeline
	seqs := t.match(m.log.events, m.run.Seq)
	if !t.moved {
		t.cursor = len(seqs) - 1
	}
	top, rest := r.cutTop(min(len(m.run.Tasks)+4, r.h/2))
	box := draw.Box{Title: draw.Bold.Paint("Events"), Note: draw.Faint.Paint("the main ones"), Focused: m.dialog == nil}
	if t.filter != "" {
		box.Note = draw.Cyan.Paint("/" + draw.Line(t.filter))
	} else if t.all {
		box.Note = draw.Faint.Paint("all")
	}
	m.frame.page = max(rest.h-3, 1)
	events := m.drawList(
		&t.list,
		len(seqs),
		box,
		rest,
		func(i, w int) string { return m.drawEvent(m.log.events[seqs[i]-1], w) },
		func() { t.move(0) },
	)
	return append(m.drawLanes(top), events...)
}

func (m *model) drawEvent(e core.Event, w int) string {
	row := draw.Faint.Paint(
		fmt.Sprintf("%4d %s ", e.Seq, e.Time.Local().Format(time.TimeOnly)),
	) + draw.Fit(
		draw.Bold.Paint(draw.Line(e.Task)),
		m.tree.idWidth+1,
	) + " "
	if w >= 100 {
		row += draw.Faint.Paint(draw.Fit(draw.Line(e.Type), 21) + draw.Fit(draw.Line(e.Actor), 14) + " ")
	}
	style := draw.Plain
	switch e.Data.(type) {
	case core.ItemOpened, core.ItemAnswered:
		style = draw.Yellow
	case core.TaskRejected, core.FinalFailed, core.PlanRefused:
		style = draw.Red
	case core.TaskMerged:
		style = draw.Green
	}
	return row + style.Paint(e.Describe())
}

// scale maps the run's time to columns.
type scale struct {
	from, to time.Time
	columns  int
}

func (s scale) column(t time.Time) int {
	at := float64(t.Sub(s.from)) / float64(max(s.to.Sub(s.from), 1))
	return max(min(int(at*float64(s.columns)), s.columns-1), 0)
}

func (m *model) drawLanes(r rect) []string {
	box := draw.Box{Title: draw.Bold.Paint("Timeline")}
	for _, a := range []activity{working, checking, reviewing, merging, waiting} {
		box.Foot = draw.Join(
			"  ",
			box.Foot,
			activities[a].style.Paint(activities[a].block)+" "+draw.Faint.Paint(activities[a].name),
		)
	}
	w, h := box.Inside(r.w, r.h)
	label := max(m.tree.idWidth, 3) + 3
	s, lanes := scale{m.run.Started, m.now(), max(w-label, 1)}, &m.timeline.lanes
	length := m.age(s.from)
	if m.run.State.Ended() {
		s.to, length = m.run.Ended, draw.Took(m.run.Ended.Sub(s.from))
	}
	axis := strings.Repeat("─", s.columns)
	if e := m.event(); e != nil {
		at := s.column(e.Time)
		axis = strings.Repeat("─", at) + "▲" + strings.Repeat("─", s.columns-at-1)
		lanes.cursor = cmp.Or(m.run.Task(e.Task), &core.Task{}).Number
	}
	var rows []string
	for i, to := lanes.window(len(m.run.Tasks)+1, max(h-1, 0)); i < to; i++ {
		id, name := core.TaskID(""), draw.Faint.Paint("  run")
		if i > 0 {
			t := m.run.Tasks[i-1]
			id, name = t.ID, taskMark(t.Status())+" "+draw.Line(t.ID)
		}
		rows = append(rows, draw.Fit(name, label-1)+" "+m.drawLane(m.log.lanes[id], s))
	}
	box.Note = draw.Faint.Paint(length + " from " + s.from.Local().Format(time.TimeOnly))
	return box.Draw(append(rows, draw.Spaces(label)+draw.Faint.Paint(axis)), r.w, r.h)
}

func (m *model) drawLane(l *lane, s scale) string {
	cells, marks := make([]activity, s.columns), cmp.Or(l, &lane{}).marks
	for i, mark := range marks {
		end, last := s.to.Add(1), s.columns
		if mark.seq > m.run.Seq {
			break
		} else if i+1 < len(marks) && marks[i+1].seq <= m.run.Seq {
			end, last = marks[i+1].at, s.column(marks[i+1].at)
		}
		first := s.column(mark.at)
		for c := first; c < max(last, first+1) && end.After(mark.at); c++ {
			cells[c] = max(cells[c], mark.activity)
		}
	}
	var b strings.Builder
	for len(cells) > 0 {
		n := slices.IndexFunc(append(cells, -1), func(a activity) bool { return a != cells[0] })
		b.WriteString(activities[cells[0]].style.Paint(strings.Repeat(activities[cells[0]].block, n)))
		cells = cells[n:]
	}
	return b.String()
}
