// Package patch reads one file's unified diff and draws its lines.
package patch

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/tui/draw"
)

// Kind is what a line of a diff is. For code it is the line's sign.
type Kind byte

// The kinds of line.
const (
	Context Kind = ' '
	Added   Kind = '+'
	Removed Kind = '-'
	Hunk    Kind = '@'
	Remark  Kind = '\\' // A remark is a line that is not code, such as one that gives the file's mode.
)

// A line is cut to this many bytes before it is drawn.
const longestLine = 8 << 10

// Line is one line of a diff.
type Line struct {
	Kind   Kind
	Number int    // A removed line is numbered as in the old file, a remark 0, and any other as in the new file.
	Text   string // Text is untrusted.
}

// Parse reads a diff, leaving out the headers that only name the file or give the usual mode of a new one.
func Parse(diff string) (lines []Line) {
	var oldLine, newLine int
	inHunk := false
	for line := range strings.Lines(diff) {
		line = strings.TrimRight(line, "\r\n")
		switch {
		case strings.HasPrefix(line, "@@ "):
			oldLine = numberAfter(line, " -")
			newLine = numberAfter(line, " +")
			inHunk = true
			lines = append(lines, Line{Kind: Hunk, Number: newLine, Text: line})
		case strings.HasPrefix(line, "diff "):
			inHunk = false
		case !inHunk:
			word, _, _ := strings.Cut(line, " ")
			namesFile := word == "index" || word == "---" || word == "+++"
			isUsualMode := line == "new file mode 100644"
			if !namesFile && !isUsualMode {
				lines = append(lines, Line{Kind: Remark, Text: line})
			}
		case strings.HasPrefix(line, "+"):
			lines = append(lines, Line{Kind: Added, Number: newLine, Text: line[1:]})
			newLine++
		case strings.HasPrefix(line, "-"):
			lines = append(lines, Line{Kind: Removed, Number: oldLine, Text: line[1:]})
			oldLine++
		case strings.HasPrefix(line, `\`): // The line says that the file has no line break at its end.
			lines = append(lines, Line{Kind: Remark, Text: line})
		default:
			lines = append(lines, Line{Kind: Context, Number: newLine, Text: strings.TrimPrefix(line, " ")})
			oldLine, newLine = oldLine+1, newLine+1
		}
	}
	return lines
}

// numberAfter returns the line number that follows a sign in a hunk's header, such as "@@ -3,7 +3,8 @@".
func numberAfter(header, sign string) int {
	_, rest, _ := strings.Cut(header, sign)
	digits := len(rest) - len(strings.TrimLeft(rest, "0123456789"))
	n, _ := strconv.Atoi(rest[:digits]) // A header without a number gives 0.
	return n
}

// Renderer draws lines.
type Renderer struct {
	Syntax draw.Syntax
	Tints  draw.Tints
	// Digits is the width of the line numbers. If it is 0, none are drawn.
	Digits int
}

// Draw returns the rows of a line, each w columns wide.
func (r Renderer) Draw(l Line, w int) []string {
	code := draw.Clean(text.Shorten(l.Text, longestLine))
	var number string
	if r.Digits > 0 {
		number = fmt.Sprintf("%*d ", r.Digits, l.Number)
	}
	lead, tint := draw.Faint.Paint(number)+"  ", draw.Plain
	switch l.Kind {
	case Hunk, Remark:
		row := draw.Spaces(len(number)) + draw.Line(code)
		return []string{draw.Fit(draw.Faint.Paint(row), w)}
	case Added:
		lead, tint = draw.Green.Paint(number+"+ "), r.Tints.Added
		code = r.Syntax.Paint(code)
	case Removed:
		lead, tint = draw.Red.Paint(number+"- "), r.Tints.Removed
		code = r.paintRemoved(code)
	default:
		code = r.Syntax.Paint(code)
	}
	rows := draw.Break(lead, code, w)
	for i, row := range rows {
		rows[i] = tint.Paint(draw.Fit(row, w))
	}
	return rows
}

// paintRemoved shows removed code in red if the terminal has no background colour for it.
func (r Renderer) paintRemoved(code string) string {
	if r.Tints.Removed == draw.Plain {
		return draw.Red.Paint(code)
	}
	return r.Syntax.Paint(code)
}
