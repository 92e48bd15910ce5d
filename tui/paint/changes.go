package paint

import (
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/muster/muster/tui/draw"
)

const (
	reset        = "\x1b[m"
	resetMargins = "\x1b[r"
	// Scrolling is used if it saves painting at least this many rows.
	minScrolled = 3
	// A run of this many spaces or more is erased, which takes fewer bytes than writing it.
	minErased = 12
)

// appendChanges appends what turns a screen that shows the old rows into one that shows the new ones.
func appendChanges(out []byte, old, rows []string) []byte {
	if len(old) != len(rows) { // Every row must be painted.
		// If the terminal takes some character to be wider than it was measured, the row must not run into the next.
		out = append(out, ansi.ResetModeAutoWrap...)
		old = make([]string, len(rows))
	} else if found := findScroll(old, rows); found.saved >= minScrolled {
		out, old = found.appendTo(out), found.apply(old)
	}
	for y, row := range rows {
		if row != old[y] {
			out = appendRow(out, y, old[y], row)
		}
	}
	return out
}

// scroll moves the rows from top to bottom, inclusive, up by a number of rows. A negative number moves them down.
type scroll struct {
	top, bottom, by int
	saved           int // The scroll saves painting this many rows.
}

// findScroll looks for the run of rows whose move saves the most painting.
func findScroll(old, rows []string) scroll {
	first, last, changed := len(rows), 0, 0
	for y := range rows {
		if rows[y] != old[y] {
			first, last = min(first, y), y
			changed++
		}
	}
	var best scroll
	// A longer move leaves fewer rows to save, so the search ends when it cannot do better.
	for distance := 1; changed >= minScrolled && last-first+1-distance > best.saved; distance++ {
		for _, by := range []int{distance, -distance} {
			start, saved := first+max(-by, 0), 0
			for y := start; y <= last-max(by, 0); y++ {
				if rows[y] != old[y+by] {
					start, saved = y+1, 0
					continue
				}
				if rows[y] != old[y] {
					saved++
				}
				if saved > best.saved {
					best = scroll{top: start + min(by, 0), bottom: y + max(by, 0), by: by, saved: saved}
				}
			}
		}
	}
	return best
}

// appendTo scrolls within margins, by line feeds and reverse line feeds, which every terminal has.
func (s scroll) appendTo(out []byte) []byte {
	out = append(out, ansi.SetTopBottomMargins(s.top+1, s.bottom+1)...)
	if s.by > 0 {
		out = append(appendMove(out, 0, s.bottom), strings.Repeat("\n", s.by)...)
	} else {
		out = append(appendMove(out, 0, s.top), strings.Repeat(ansi.ReverseIndex, -s.by)...)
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
	return appendText(appendMove(out, draw.Width(row[:from]), y), row[from:to], to == len(row))
}

// appendText writes a part of a row, and erases its long runs of unstyled spaces in place of writing them. The
// argument toEnd says that the part reaches the end of the row.
func appendText(out []byte, text string, toEnd bool) []byte {
	for styled := false; text != ""; {
		spaces := len(text) - len(strings.TrimLeft(text, " "))
		switch {
		case !styled && toEnd && spaces == len(text):
			return append(out, ansi.EraseLineRight...)
		case !styled && spaces >= minErased:
			out, text = append(out, ansi.EraseCharacter(spaces)+ansi.CursorForward(spaces)...), text[spaces:]
			continue
		case text[0] == ansi.ESC:
			styled = !strings.HasPrefix(text, reset)
		}
		n := max(spaces, 1)
		out, text = append(out, text[:n]...), text[n:]
	}
	return out
}

// appendMove moves the cursor to a column and a row, which are counted from 0.
func appendMove(out []byte, x, y int) []byte {
	out = strconv.AppendInt(append(out, "\x1b["...), int64(y+1), 10)
	return append(strconv.AppendInt(append(out, ';'), int64(x+1), 10), 'H')
}
