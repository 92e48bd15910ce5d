package diff

import (
	"fmt"
	"slices"

	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/patch"
	"github.com/muster/muster/tui/ui"
)

// minDigits is the least width of the line numbers.
const minDigits = 3

// fileView is a cursor in the lines of one file's diff. A line can take several rows.
type fileView struct {
	path  string
	lines []patch.Line
	// digits is the width of the line numbers.
	digits      int
	cursor, top int // These are indexes in lines. The line at top is the first in view.

	area ui.Rect
	rows []string
	// lineOf gives, for each row, the index in lines of the line that it shows.
	lineOf []int
}

// setLines replaces the lines, and puts the cursor on the first that was added or removed.
func (f *fileView) setLines(lines []patch.Line) {
	highest := 0
	for _, line := range lines {
		highest = max(highest, line.Number)
	}
	f.lines = lines
	f.digits = max(len(fmt.Sprint(highest)), minDigits)
	changed := func(line patch.Line) bool { return line.Kind == patch.Added || line.Kind == patch.Removed }
	f.cursor = max(slices.IndexFunc(lines, changed), 0)
}

func (f *fileView) move(by int) { f.cursor = max(min(f.cursor+by, len(f.lines)-1), 0) }

// nextHunk moves the cursor down (1) or up (-1) to the header of a hunk, and scrolls that to the top. If there is no
// further hunk, the cursor goes to the last or the first line.
func (f *fileView) nextHunk(direction int) {
	f.move(direction)
	for f.cursor > 0 && f.cursor < len(f.lines)-1 && f.lines[f.cursor].Kind != patch.Hunk {
		f.move(direction)
	}
	f.top = f.cursor
}

func (f *fileView) click(at ui.Click) {
	row := f.area.RowInBox(at.Y)
	if f.area.Has(at.X, at.Y) && row >= 0 && row < len(f.lineOf) {
		f.cursor = f.lineOf[row]
	}
}

// layout works out the rows in view. The window moves down until all rows of the cursor's line show.
func (f *fileView) layout(area ui.Rect, drawLine func(line patch.Line, width int) []string) {
	width, height := draw.Box{List: true}.Inside(area.W, area.H)
	f.area = area
	f.rows, f.lineOf = nil, nil
	// This assumes one row for each line. The loop below corrects it for lines that take more.
	f.top = ui.ScrollToShow(f.top, f.cursor, f.cursor+1, len(f.lines), height)
	for i := f.top; i < len(f.lines) && (len(f.rows) < height || i <= f.cursor); i++ {
		gutter := " "
		if i == f.cursor {
			gutter = draw.Blue.Paint("▌")
		}
		for _, row := range drawLine(f.lines[i], width-draw.CursorWidth) {
			f.rows = append(f.rows, gutter+row)
			f.lineOf = append(f.lineOf, i)
		}
		// Lines are dropped from the top until the cursor's line fits.
		for i == f.cursor && len(f.rows) > height && f.top < i {
			f.top++
			first := slices.Index(f.lineOf, f.top)
			f.rows, f.lineOf = f.rows[first:], f.lineOf[first:]
		}
	}
}

// position says where the cursor is, if a part of the diff is out of view.
func (f *fileView) position() string {
	reachesEnd := len(f.lines) == 0 || slices.Contains(f.lineOf, len(f.lines)-1)
	if f.top == 0 && reachesEnd && len(f.rows) <= f.area.H-draw.EdgeRows {
		return ""
	}
	return draw.Faint.Paint(fmt.Sprintf("%d of %d", f.cursor+1, len(f.lines)))
}
