package draw

import "strings"

// EdgeRows is how many rows a box's top and bottom edges take together.
const EdgeRows = 2

// A box that is narrower than this is drawn as blank rows.
const minBoxWidth = 8

// Box is a border around rows. A focused box has a heavier line as well as another colour.
type Box struct {
	Title, Note string // These are drawn in the top edge, on the left and on the right.
	Under, Foot string // These are drawn in the bottom edge, on the left and on the right.
	Focused     bool
	Alert       bool // Alert draws the border in yellow, because the box needs the person's attention.
	// Bare leaves out the sides, so that text can be selected with the mouse.
	Bare bool
	// List leaves out the left margin, for rows from [Tints.Row].
	List bool
}

// Inside returns the room for rows in a box of this size.
func (b Box) Inside(w, h int) (int, int) {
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
	pen, parts := Faint, border{"╭", "╮", "╰", "╯", "─", "│"}
	if b.Focused {
		pen, parts = Blue, border{"┏", "┓", "┗", "┛", "━", "┃"}
	}
	if b.Alert {
		pen = Yellow
	}
	side := pen.Paint(parts.side)
	left, right := side+" ", " "+side
	if b.Bare {
		left, right = " ", " "
		parts.topLeft, parts.topRight = parts.rule, parts.rule
		parts.bottomLeft, parts.bottomRight = parts.rule, parts.rule
	} else if b.List {
		left = side
	}
	inner, _ := b.Inside(w, h)
	out := append(make([]string, 0, h), edge(pen, parts.topLeft, parts.rule, parts.topRight, b.Title, b.Note, w))
	for _, row := range rows[:min(len(rows), h-EdgeRows)] {
		fitted, padding := fit(row, inner)
		out = append(out, left+fitted+padding+right)
	}
	for blank := left + Spaces(inner) + right; len(out) < h-1; {
		out = append(out, blank)
	}
	return append(out, edge(pen, parts.bottomLeft, parts.rule, parts.bottomRight, b.Under, b.Foot, w))
}

// edge draws a top or bottom edge between the corners from and to. If the title and the note do not both fit, the note
// keeps up to half of the room.
func edge(pen Style, from, rule, to, title, note string, w int) string {
	room := w - 2
	if note != "" {
		note = " " + Cut(note, max(room/2, room-Width(title)-3)-2) + " "
	}
	room -= Width(note)
	if title != "" {
		title = " " + Cut(title, room-2) + " "
	}
	return pen.Paint(from) + title + pen.Paint(strings.Repeat(rule, max(room-Width(title), 0))) + note + pen.Paint(to)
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

// Beside joins blocks of the same height from left to right.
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
