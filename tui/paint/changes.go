package paint

import (
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/muster/muster/tui/draw"
)

const (
	reset        = "\x1b[m" // reset ends all styles.
	resetMargins = "\x1b[r"
	// Scrolling is used if it saves painting at least this many rows.
	minScrolled = 3
	// A run of this many spaces or more is erased, which takes fewer bytes than writing it.
	minErased = 12
)

// appendChanges appends the text and the escape sequences that turn the old rows on the screen into the new rows.
func appendChanges(out []byte, old, rows []string) []byte {
	if len(old) != len(rows) { // Every row must be painted.
		// Wrapping is turned off, so that a row does not run into the next if the terminal takes some character to be
		// wider than it was measured.
		out = append(out, ansi.ResetModeAutoWrap...)
		old = make([]string, len(rows))
	} else if found := findScroll(old, rows); found.saved >= minScrolled {
		out = found.appendTo(out)
		old = found.apply(old)
	}
	for y, row := range rows {
		if row != old[y] {
			out = appendRow(out, y, old[y], row)
		}
	}
	return out
}

// scroll is a move of a region of the screen, which the terminal makes by itself.
type scroll struct {
	top, bottom int // These are the first and the last row of the region.
	by          int // The rows move up by this many. A negative number moves them down.
	saved       int // The scroll saves painting this many rows.
}

// findScroll looks for the scroll that saves the most painting. If it finds none, the result saves 0 rows.
func findScroll(old, rows []string) scroll {
	// The rows that have changed all lie between first and last, inclusive.
	first, last, changed := len(rows), 0, 0
	for y := range rows {
		if rows[y] != old[y] {
			first, last = min(first, y), y
			changed++
		}
	}
	var best scroll
	if changed < minScrolled {
		return best
	}
	// A longer move leaves fewer rows to save, so the search ends when it cannot do better.
	height := last - first + 1
	for distance := 1; height-distance > best.saved; distance++ {
		for _, by := range []int{distance, -distance} {
			if found := bestScrollBy(old, rows, first, last, by); found.saved > best.saved {
				best = found
			}
		}
	}
	return best
}

// bestScrollBy returns the best scroll by one distance, within the rows from first to last. It looks for consecutive
// new rows that are each equal to the old row at that distance.
func bestScrollBy(old, rows []string, first, last, by int) scroll {
	up, down := max(by, 0), max(-by, 0)
	var best scroll
	start := first + down // The current series of equal rows starts here.
	saved := 0
	for y := start; y <= last-up; y++ {
		if rows[y] != old[y+by] {
			start, saved = y+1, 0
			continue
		}
		if rows[y] != old[y] {
			saved++
		}
		if saved > best.saved {
			// The region covers both where the rows were and where they will be.
			best = scroll{top: start - down, bottom: y + up, by: by, saved: saved}
		}
	}
	return best
}

// appendTo appends the escape sequences for the scroll. It sets the terminal's margins to the region, and scrolls that
// by line feeds or reverse line feeds, which every terminal has.
func (s scroll) appendTo(out []byte) []byte {
	out = append(out, ansi.SetTopBottomMargins(s.top+1, s.bottom+1)...)
	if s.by > 0 {
		out = appendMove(out, 0, s.bottom)
		out = append(out, strings.Repeat("\n", s.by)...)
	} else {
		out = appendMove(out, 0, s.top)
		out = append(out, strings.Repeat(ansi.ReverseIndex, -s.by)...)
	}
	return append(out, resetMargins...)
}

// apply returns what the screen shows after the scroll. An empty string stands for a row that must be painted.
func (s scroll) apply(old []string) []string {
	moved := append([]string(nil), old...)
	for y := s.top; y <= s.bottom; y++ {
		moved[y] = ""
		if from := y + s.by; from >= s.top && from <= s.bottom {
			moved[y] = old[from]
		}
	}
	return moved
}

// appendRow paints the part of a row that has changed. It cuts the row only after a reset, where no style is set.
func appendRow(out []byte, y int, old, row string) []byte {
	// The two rows have sameStart equal bytes at their starts, and sameEnd equal bytes at their ends.
	sameStart := 0
	for sameStart < min(len(old), len(row)) && old[sameStart] == row[sameStart] {
		sameStart++
	}
	from := 0
	if at := strings.LastIndex(row[:sameStart], reset); at >= 0 {
		from = at + len(reset)
	}
	sameEnd := 0
	for sameEnd < min(len(old), len(row))-from && old[len(old)-1-sameEnd] == row[len(row)-1-sameEnd] {
		sameEnd++
	}
	to := len(row)
	if at := strings.Index(row[to-sameEnd:], reset); at >= 0 {
		to = to - sameEnd + at + len(reset)
	}
	out = appendMove(out, draw.Width(row[:from]), y)
	return appendText(out, row[from:to], to == len(row))
}

// appendText writes a part of a row, and erases its long runs of unstyled spaces in place of writing them. The
// argument toEnd says that the part reaches the end of the row.
func appendText(out []byte, text string, toEnd bool) []byte {
	styled := false
	for text != "" {
		spaces := len(text) - len(strings.TrimLeft(text, " "))
		switch {
		case !styled && toEnd && spaces == len(text):
			return append(out, ansi.EraseLineRight...)
		case !styled && spaces >= minErased:
			out = append(out, ansi.EraseCharacter(spaces)+ansi.CursorForward(spaces)...)
			text = text[spaces:]
			continue
		case text[0] == ansi.ESC:
			styled = !strings.HasPrefix(text, reset)
		}
		n := max(spaces, 1) // The spaces are copied together, and anything else a byte at a time.
		out = append(out, text[:n]...)
		text = text[n:]
	}
	return out
}

// appendMove moves the cursor to a column and a row, which are counted from 0.
func appendMove(out []byte, x, y int) []byte {
	out = append(out, "\x1b["...)
	out = strconv.AppendInt(out, int64(y+1), 10)
	out = append(out, ';')
	out = strconv.AppendInt(out, int64(x+1), 10)
	return append(out, 'H')
}
