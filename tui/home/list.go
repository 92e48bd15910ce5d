package home

import (
	"slices"

	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/ui"
)

// list is a cursor over entries that take one or more lines each, under the headings of their sections.
type list struct {
	entries []entry
	lines   []line
	columns columns
	cursor  int // cursor is an index in entries.
	top     int // top is an index in lines.
	area    ui.Rect
	// moved says that the person has moved the cursor. Until then it stays on the first entry, which is the most urgent.
	moved bool
}

// line is one line of an entry, or the heading above that entry.
type line struct {
	entry int
	// part counts the entry's lines from 0. It is headingPart for the heading.
	part int
}

const headingPart = -1

// setEntries replaces the entries. The cursor stays on its entry, if that is still listed.
func (l *list) setEntries(entries []entry, area ui.Rect) {
	if old, has := l.selected(); has && l.moved {
		if at := slices.IndexFunc(entries, old.sameAs); at >= 0 {
			l.cursor = at
		}
	} else {
		l.cursor, l.top = 0, 0
	}
	width, _ := draw.Box{List: true}.Inside(area.W, area.H)
	l.entries, l.lines, l.columns = entries, l.lines[:0], measureColumns(entries, width-1)
	for i, e := range entries {
		if i == 0 || e.section != entries[i-1].section {
			l.lines = append(l.lines, line{entry: i, part: headingPart})
		}
		for part := range l.columns.height(e) {
			l.lines = append(l.lines, line{entry: i, part: part})
		}
	}
	l.cursor = max(min(l.cursor, len(entries)-1), 0)
}

func (l *list) selected() (e entry, has bool) {
	if l.cursor >= len(l.entries) {
		return e, false
	}
	return l.entries[l.cursor], true
}

func (l *list) height() int { return max(l.area.H-draw.EdgeRows, 0) }

// layout scrolls as little as it must to show the selected entry, with its heading if it is the first under one.
func (l *list) layout(area ui.Rect) {
	l.area = area
	first, end := l.firstLineOf(l.cursor), l.firstLineOf(l.cursor+1)
	l.top = max(min(l.top, first, len(l.lines)-l.height()), end-l.height(), 0)
}

// firstLineOf returns the index in lines at which an entry starts, counting the heading above it.
func (l *list) firstLineOf(entry int) int {
	at, _ := slices.BinarySearchFunc(
		l.lines,
		entry,
		func(candidate line, entry int) int { return candidate.entry - entry },
	)
	return at
}

func (l *list) inView() []line {
	return l.lines[min(l.top, len(l.lines)):min(l.top+l.height(), len(l.lines))]
}

func (l *list) update(msg ui.Message) {
	view := l.inView()
	if len(view) == 0 {
		return
	}
	switch msg := msg.(type) {
	case ui.Move:
		l.selectEntry(l.cursor + msg.By(view[len(view)-1].entry-view[0].entry))
	case ui.Wheel:
		l.selectEntry(l.cursor + msg.Rows)
	case ui.Click:
		if row := msg.Y - l.area.Y - 1; l.area.Has(msg.X, msg.Y) && row >= 0 && row < len(view) {
			l.selectEntry(view[row].entry)
		}
	}
}

func (l *list) selectEntry(at int) {
	l.cursor, l.moved = max(min(at, len(l.entries)-1), 0), true
}
