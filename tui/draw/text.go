package draw

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/muster/muster/runtime/text"
)

const longestLine = 400 // A label is cut to this many characters, because no screen is much wider.

// Clean makes untrusted text safe to draw, and keeps its line breaks. Each tab becomes four spaces.
func Clean(s string) string { return strings.ReplaceAll(text.Clean(s), "\t", "    ") }

// Line makes untrusted text safe to draw, and puts it on one line with single spaces. It cuts a text of more than
// longestLine characters.
func Line[S ~string](s S) string {
	// Only the start of a long text is cleaned. Eight bytes for each character leave room for what cleaning removes.
	start := text.Head(string(s), 8*longestLine)
	return text.Line(start, longestLine)
}

// FitsLine reports whether a text is short enough that [Line] is sure not to cut it.
func FitsLine(s string) bool { return utf8.RuneCountInString(s) <= longestLine }

// ShowInvisible makes untrusted text safe to draw. It shows control characters instead of dropping them.
func ShowInvisible(s string) string { return text.ShowInvisible(s) }

// Spaces returns n spaces, or none if n is negative.
func Spaces(n int) string {
	if n <= len(spaces) {
		return spaces[:max(n, 0)]
	}
	return strings.Repeat(" ", n)
}

// spaces lets [Spaces] return a part of it, which needs no allocation.
var spaces = strings.Repeat(" ", longestLine)

// Cut shortens a row to at most w columns. A row that it shortens ends with an ellipsis.
func Cut(row string, w int) string {
	// Truncate leaves a row alone if it fits when measured by graphemes, even if the method measures in another way. The
	// added spaces make the row too wide by either measure, so that it is always cut. If the result is still too wide, it
	// is cut again with a smaller limit.
	for limit := w; row != "" && Width(row) > w; limit-- {
		row = methodFor(row).Truncate(row+Spaces(w+1), limit, "…")
	}
	return row
}

// Fit makes a row exactly w columns wide.
func Fit(row string, w int) string {
	fitted, padding := fit(row, w)
	return fitted + padding
}

// fit returns the two parts of what [Fit] returns, so that a caller can join them with others in one step.
func fit(row string, w int) (fitted, padding string) {
	n := Width(row)
	if n > w {
		row = Cut(row, w)
		n = Width(row)
	}
	return row, Spaces(w - n)
}

// Spread puts left and right at the two ends of a row. If they do not fit, left is shortened first.
func Spread(left, right string, w int) string {
	if right == "" {
		return Fit(left, w)
	}
	left = Fit(left, w-Width(right)-1)
	return Fit(left+" "+right, w)
}

// Join joins the parts that are not empty.
func Join(sep string, parts ...string) string {
	var nonEmpty []string
	for _, part := range parts {
		if part != "" {
			nonEmpty = append(nonEmpty, part)
		}
	}
	return strings.Join(nonEmpty, sep)
}

// preserveSpaces tells Hardwrap to keep the spaces at the start of a row.
const preserveSpaces = true

// Wrap breaks text between words. The first row starts with lead, and the others line up under it.
func Wrap(lead, s string, w int) []string {
	return hangingIndent(lead, s, w, func(line string, room int) string {
		method := methodFor(line)
		wrapped := method.Wrap(line, room, "")
		return method.Hardwrap(wrapped, room, preserveSpaces) // This breaks any row that is still too wide.
	})
}

// Break is [Wrap] for code: it breaks anywhere, and keeps every space.
func Break(lead, s string, w int) []string {
	return hangingIndent(lead, s, w, func(line string, room int) string {
		return methodFor(line).Hardwrap(line, room, preserveSpaces)
	})
}

// hangingIndent breaks each line of s with wrap, and indents the rows after the first by the width of lead. A style
// that spans several rows is reset at the end of each, and set again at the start of the next.
func hangingIndent(lead, s string, w int, wrap func(string, int) string) (rows []string) {
	indent := Width(lead)
	room := max(w-indent, 2) // A wide character needs two columns.
	var open string          // open holds the styles that the previous row left in force.
	for line := range strings.SplitSeq(s, "\n") {
		if Width(line) > room {
			line = wrap(line, room)
		}
		for row := range strings.SplitSeq(line, "\n") {
			row = open + row
			open = openStyles(row)
			if open != "" {
				row += reset
			}
			rows = append(rows, lead+row)
			lead = Spaces(indent)
		}
	}
	return rows
}

// openStyles returns the escape sequences that are still in force at the end of a row.
func openStyles(row string) (open string) {
	if i := strings.LastIndex(row, reset); i >= 0 {
		row = row[i+len(reset):]
	}
	// Each sequence starts with an escape and ends with an "m".
	for _, after := range strings.Split(row, "\x1b")[1:] {
		open += "\x1b" + after[:strings.IndexByte(after, 'm')+1]
	}
	return open
}

// Took formats the duration of something that has finished.
func Took(d time.Duration) string {
	switch {
	case d < 10*time.Second:
		return fmt.Sprintf("%.1fs", max(d, 0).Seconds())
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	}
	return Age(d)
}

// Age formats a duration that is still growing. It counts whole minutes, so that the screen seldom changes.
func Age(d time.Duration) string {
	switch {
	case d < time.Minute:
		return "<1m"
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%dd", d/(24*time.Hour))
}

// Size formats a number of bytes.
func Size(n int64) string {
	switch {
	case n < 1<<10:
		return text.Count(int(n), "byte")
	case n < 1<<20:
		return fmt.Sprintf("%d KiB", n>>10)
	}
	return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20))
}

// DiffStat shows how many lines were added and removed.
func DiffStat(added, removed int) string {
	var plus, minus string
	if added > 0 {
		plus = Green.Paint(fmt.Sprint("+", added))
	}
	if removed > 0 {
		minus = Red.Paint(fmt.Sprint("−", removed))
	}
	return Join(" ", plus, minus)
}

// CutStart is like [Cut], but removes the start. It is for a path, whose end matters most.
func CutStart(row string, w int) string {
	if over := Width(row) - w; over > 0 {
		return methodFor(row).TruncateLeft(row, over+1, "…") // The ellipsis takes a column too.
	}
	return row
}

// Dot separates the parts of a label.
var Dot = Faint.Paint(" · ")

// Lines counts the lines of a text, without any empty ones at its end. An empty text counts as one line.
func Lines(text string) int { return strings.Count(strings.TrimRight(text, "\n"), "\n") + 1 }

// Flow puts cells side by side, and starts a new row when the next cell does not fit.
func Flow(cells []string, w int) []string {
	const gap = "   "
	var rows []string
	for _, cell := range cells {
		last := len(rows) - 1
		if last >= 0 && Width(rows[last]+gap+cell) <= w {
			rows[last] += gap + cell
		} else {
			rows = append(rows, cell)
		}
	}
	return rows
}

// List joins untrusted texts with commas, on one safe line.
func List[S ~string](items []S) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = Line(item)
	}
	return strings.Join(parts, ", ")
}

// Highlight shows the matches of a lower-case query in reverse video. A row that has a match loses its other styles.
func Highlight(row, query string) string {
	if query == "" {
		return row
	}
	plain := ansi.Strip(row)
	lower := strings.ToLower(plain)
	at := strings.Index(lower, query)
	switch {
	case at < 0:
		return row
	case len(lower) != len(plain): // A position in the lower-case text is then not the same in the row.
		return Reverse.Paint(plain)
	}
	end := at + len(query)
	return plain[:at] + Reverse.Paint(plain[at:end]) + Highlight(plain[end:], query)
}
