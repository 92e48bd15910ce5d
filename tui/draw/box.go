package draw

import "strings"

// Box is a border around rows. A focused box has a heavier line as well as another colour.
type Box struct {
	Title, Note string // These are drawn in the top edge, on the left and on the right.
	Under, Foot string // These are drawn in the bottom edge, on the left and on the right.
	Focused     bool
	Alert       bool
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
	return max(w, 0), max(h-2, 0)
}

// Draw returns exactly h rows of w columns.
func (b Box) Draw(rows []string, w, h int) []string {
	if w < 8 || h < 2 {
		return Fill(nil, w, h)
	}
	pen, parts := Faint, [...]string{"╭", "╮", "╰", "╯", "─", "│"}
	if b.Focused {
		pen, parts = Blue, [...]string{"┏", "┓", "┗", "┛", "━", "┃"}
	}
	if b.Alert {
		pen = Yellow
	}
	side := pen.Paint(parts[5])
	left, right := side+" ", " "+side
	if b.Bare {
		left, right = " ", " "
		parts[0], parts[1], parts[2], parts[3] = parts[4], parts[4], parts[4], parts[4]
	} else if b.List {
		left = side
	}
	inner, _ := b.Inside(w, h)
	out := append(make([]string, 0, h), edge(pen, parts[0], parts[4], parts[1], b.Title, b.Note, w))
	for _, row := range rows[:min(len(rows), h-2)] {
		fitted, padding := fit(row, inner)
		out = append(out, left+fitted+padding+right)
	}
	for blank := left + Spaces(inner) + right; len(out) < h-1; {
		out = append(out, blank)
	}
	return append(out, edge(pen, parts[2], parts[4], parts[3], b.Under, b.Foot, w))
}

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
