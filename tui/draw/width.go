package draw

import (
	"sync/atomic"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// byGraphemes says that widths are measured by graphemes. [MeasureGraphemes] sets it.
var byGraphemes atomic.Bool

// MeasureGraphemes says that the terminal draws a grapheme, such as several emoji that are joined, as one character.
// Widths must be counted as the terminal counts them, or borders do not line up.
func MeasureGraphemes() { byGraphemes.Store(true) }

// Width returns how many columns a row takes.
func Width(row string) int {
	if width, narrow := narrowWidth(row); narrow {
		return width
	}
	return methodFor(row).StringWidth(row)
}

// methodFor returns the way to measure a row: by graphemes, or by code points as wcwidth does. The two agree on narrow
// text. That is measured by graphemes, because WcWidth builds a table of a megabyte when it is first used.
func methodFor(row string) ansi.Method {
	if _, narrow := narrowWidth(row); narrow || byGraphemes.Load() {
		return ansi.GraphemeWidth
	}
	return ansi.WcWidth
}

// narrowRunes take one column in every terminal. They are Latin letters, punctuation, arrows, mathematical signs,
// the lines of boxes, shapes and check marks.
var narrowRunes = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x00a0, Hi: 0x00ac, Stride: 1},
	{Lo: 0x00ae, Hi: 0x02ff, Stride: 1},
	{Lo: 0x2010, Hi: 0x2027, Stride: 1},
	{Lo: 0x2030, Hi: 0x205e, Stride: 1},
	{Lo: 0x2190, Hi: 0x22ff, Stride: 1},
	{Lo: 0x2500, Hi: 0x25fc, Stride: 1},
	{Lo: 0x2713, Hi: 0x2718, Stride: 1},
}}

// narrowWidth returns the width of a row that has only styles, printable ASCII and [narrowRunes], as most rows do.
// For any other row, narrow is false.
func narrowWidth(row string) (width int, narrow bool) {
	inStyle := false
	for _, r := range row {
		switch {
		case r == ansi.ESC:
			inStyle = true
		case inStyle && (r == '[' || (r >= '0' && r <= ';')): // These are a style's digits and separators.
		case inStyle && r == 'm':
			inStyle = false
		case !inStyle && ((r >= ' ' && r <= '~') || unicode.Is(narrowRunes, r)):
			width++
		default:
			return 0, false
		}
	}
	return width, true
}
