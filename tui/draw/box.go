package draw

import "strings"

// EdgeRows is how many rows a box's top and bottom edges take together.
const EdgeRows = 2

// A box that is narrower than this is drawn as blank rows.
const minBoxWidth = 8

// Box is a border around rows. A focused box has a heavier line as well as another colour.
type Box struct {
	Title, Note             string // These are drawn in the top edge, on the left and on the right.
	BottomLeft, BottomRight string // These are drawn in the bottom edge.
	Focused                 bool
	Alert                   bool // Alert draws the border in yellow, because the box needs the person's attention.
	// Bare leaves out the sides, so that text can be selected with the mouse.
	Bare bool
	// List leaves out the left margin, for rows from [Tints.Row].
	List bool
}

// Inside returns the room for rows in a box of this size.
func (b Box) Inside(w, h int) (width, height int) {
	// Each side takes a column for its line and a column for its margin, unless those are left out.
	switch {
	case b.Bare:
		w -= 2
	case b.List:
		w -= 3
	default:
		w -= 4
	}
	return max(w, 0), max(h-EdgeRows, 0)
}

// border holds the characters that a box is drawn with.
type border struct{ topLeft, topRight, bottomLeft, bottomRight, rule, side string }

// Draw returns exactly h rows of w columns.
func (b Box) Draw(rows []string, w, h int) []string {
	if w < minBoxWidth || h < EdgeRows {
		return Fill(nil, w, h)
	}
	style, chars := Faint, border{"╭", "╮", "╰", "╯", "─", "│"}
	if b.Focused {
		style, chars = Blue, border{"┏", "┓", "┗", "┛", "━", "┃"}
	}
	if b.Alert {
		style = Yellow
	}
	side := style.Paint(chars.side)
	left, right := side+" ", " "+side
	if b.Bare {
		left, right = " ", " "
		chars.topLeft, chars.topRight = chars.rule, chars.rule
		chars.bottomLeft, chars.bottomRight = chars.rule, chars.rule
	} else if b.List {
		left = side
	}
	inner, _ := b.Inside(w, h)
	out := make([]string, 0, h)
	out = append(out, edge(style, chars.topLeft, chars.rule, chars.topRight, b.Title, b.Note, w))
	for _, row := range rows[:min(len(rows), h-EdgeRows)] {
		fitted, padding := fit(row, inner)
		out = append(out, left+fitted+padding+right)
	}
	blank := left + Spaces(inner) + right
	for len(out) < h-1 {
		out = append(out, blank)
	}
	return append(out, edge(style, chars.bottomLeft, chars.rule, chars.bottomRight, b.BottomLeft, b.BottomRight, w))
}

// edge draws a top or bottom edge, with the title on the left and the note on the right. If those do not both fit, the
// note keeps up to half of the room.
func edge(style Style, leftCorner, rule, rightCorner, title, note string, w int) string {
	const corners, spaces = 2, 2 // The title and the note each have a space on either side.
	room := w - corners
	if note != "" {
		besideTitle := room - Width(title) - spaces - 1 // One column of the rule stays between the two.
		note = " " + Cut(note, max(room/2, besideTitle)-spaces) + " "
	}
	room -= Width(note)
	if title != "" {
		title = " " + Cut(title, room-spaces) + " "
	}
	line := strings.Repeat(rule, max(room-Width(title), 0))
	return style.Paint(leftCorner) + title + style.Paint(line) + note + style.Paint(rightCorner)
}

// Fill pads or cuts rows so that there are exactly h of them, each w columns wide.
func Fill(rows []string, w, h int) []string {
	out := make([]string, max(h, 0))
	blank := Spaces(w)
	for i := range out {
		out[i] = blank
		if i < len(rows) {
			out[i] = Fit(rows[i], w)
		}
	}
	return out
}

// Beside joins blocks of the same height from left to right. There must be at least one.
func Beside(blocks ...[]string) []string {
	out := make([]string, len(blocks[0]))
	parts := make([]string, len(blocks))
	for y := range out {
		for i, block := range blocks {
			parts[i] = block[y]
		}
		out[y] = strings.Join(parts, "")
	}
	return out
}
