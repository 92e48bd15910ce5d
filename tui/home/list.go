package home

import (
	"slices"

	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/ui"
)

// list is a cursor over entries, under the headings of their sections. It is like [ui.List], but can scroll entries
// that take several lines each.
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
	entry int // entry is an index in the list's entries.
	// part counts the entry's lines from 0. It is headingPart for the heading.
	part int
}

const headingPart = -1

// setEntries replaces the entries. If the person has moved the cursor, it stays on its entry while that is listed. If
// they have not, it goes to the first entry.
func (l *list) setEntries(entries []entry, area ui.Rect) {
	if old, ok := l.selected(); ok && l.moved {
		if at := slices.IndexFunc(entries, old.sameAs); at >= 0 {
			l.cursor = at
		}
	} else {
		l.cursor, l.top = 0, 0
	}
	width, _ := draw.Box{List: true}.Inside(area.W, area.H)
	l.entries = entries
	l.columns = measureColumns(entries, width-draw.CursorWidth)
	l.lines = l.lines[:0]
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

func (l *list) selected() (e entry, ok bool) {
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
	l.top = ui.ScrollToShow(l.top, first, end, len(l.lines), l.height())
}

// firstLineOf returns the index in lines at which an entry starts, counting the heading above it.
func (l *list) firstLineOf(entry int) int {
	byEntry := func(candidate line, entry int) int { return candidate.entry - entry }
	at, _ := slices.BinarySearchFunc(l.lines, entry, byEntry)
	return at
}

func (l *list) inView() []line {
	from := min(l.top, len(l.lines))
	to := min(l.top+l.height(), len(l.lines))
	return l.lines[from:to]
}

func (l *list) update(msg ui.Message) {
	visible := l.inView()
	if len(visible) == 0 {
		return
	}
	switch msg := msg.(type) {
	case ui.Move:
		entriesPerPage := visible[len(visible)-1].entry - visible[0].entry
		l.selectEntry(l.cursor + msg.By(entriesPerPage))
	case ui.Wheel:
		l.selectEntry(l.cursor + msg.Rows)
	case ui.Click:
		row := l.area.RowInBox(msg.Y)
		if l.area.Has(msg.X, msg.Y) && row >= 0 && row < len(visible) {
			l.selectEntry(visible[row].entry)
		}
	}
}

func (l *list) selectEntry(at int) {
	l.cursor, l.moved = max(min(at, len(l.entries)-1), 0), true
}
