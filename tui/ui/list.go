package ui

import (
	"fmt"
	"strings"

	"github.com/muster/muster/tui/draw"
)

// List is a cursor in a list, and the window of that list that shows in a box.
type List struct {
	Cursor int // Cursor is the index of the selected row.
	// Lines says how many lines a row takes. If it is nil, each row takes one. Scrolling assumes one line for each row,
	// so a row may take more only while the whole list fits in the box.
	Lines func(row int) int

	area  Rect
	top   int // top is the index of the first row in view.
	count int
}

// SetCount says how many rows there are, and keeps the cursor on one of them.
func (l *List) SetCount(count int) {
	l.count = count
	l.Move(0)
}

// Layout places the list's box. The window moves only as far as it must to show the cursor.
func (l *List) Layout(count int, area Rect) {
	l.area = area
	l.SetCount(count)
	l.top = ScrollToShow(l.top, l.Cursor, l.Cursor+1, count, l.visibleHeight())
}

// ScrollToShow returns the first row of a window of some height, over count rows. The window now starts at top, and
// moves as little as it must to show the rows from first up to end, exclusive.
func ScrollToShow(top, first, end, count, height int) int {
	top = min(top, count-height) // No room is left empty below the last row.
	top = min(top, first)
	top = max(top, end-height)
	return max(top, 0)
}

// Cycle returns the index after (1) or before (-1) another, among count of them. It wraps around at both ends.
func Cycle(index, by, count int) int { return (index + by + count) % count }

// Area returns the area of the list's box.
func (l *List) Area() Rect { return l.area }

// visibleHeight returns how many lines fit in the box.
func (l *List) visibleHeight() int { return max(l.area.H-draw.EdgeRows, 0) }

// Window returns the range of rows that is in view, from first up to end, exclusive.
func (l *List) Window() (first, end int) { return l.top, min(l.top+l.visibleHeight(), l.count) }

// Move moves the cursor by a number of rows, but not beyond either end.
func (l *List) Move(by int) { l.Cursor = max(min(l.Cursor+by, l.count-1), 0) }

// scroll moves the window together with the cursor.
func (l *List) scroll(by int) {
	l.Move(by)
	l.top += by
}

// Update moves the cursor for a key, the wheel or a click on a row.
func (l *List) Update(msg Message) {
	switch msg := msg.(type) {
	case Move:
		l.Move(msg.By(l.visibleHeight() - 1)) // One row stays in view after a move by a page.
	case Wheel:
		l.scroll(msg.Rows)
	case Click:
		if l.area.Has(msg.X, msg.Y) {
			l.selectLine(l.area.RowInBox(msg.Y))
		}
	}
}

// selectLine puts the cursor on the row that is drawn at a line of the window, counted from 0.
func (l *List) selectLine(line int) {
	from, to := l.Window()
	for row := from; row < to && line >= 0; row++ {
		if l.Lines == nil {
			line--
		} else {
			line -= l.Lines(row)
		}
		if line < 0 {
			l.Cursor = row
		}
	}
}

// Draw draws the window in a box. The function row draws the i-th row at a width. The cursor shows if the box is
// focused.
func (l *List) Draw(box draw.Box, tints draw.Tints, row func(i, width int) string) []string {
	box.List = true
	width, _ := box.Inside(l.area.W, l.area.H)
	var lines []string
	from, to := l.Window()
	for i := from; i < to; i++ {
		drawn := row(i, width-draw.CursorWidth)
		for line := range strings.SplitSeq(drawn, "\n") {
			lines = append(lines, tints.Row(line, width, i == l.Cursor && box.Focused))
		}
	}
	if l.count > l.visibleHeight() {
		box.BottomRight = draw.Join("  ", box.BottomRight, draw.Faint.Paint(fmt.Sprintf("%d of %d", l.Cursor+1, l.count)))
	}
	return box.Draw(lines, l.area.W, l.area.H)
}
