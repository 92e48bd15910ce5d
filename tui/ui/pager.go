package ui

import (
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/tui/draw"
)

// PageOverlap is how many rows stay in view after a move by a page.
const PageOverlap = 2

// Document is what a [Pager] shows.
type Document struct {
	// Name identifies the document. With another name, the pager starts again at the top.
	Name string
	// Version changes whenever Write would write something else.
	Version int
	// Write writes the document on a page. It is required.
	Write func(*draw.Page)
	// Bare leaves out the sides of the box.
	Bare bool
}

// Pager scrolls a document in a box. It writes the document again only when its version or the width has changed.
type Pager struct {
	document      Document
	area          Rect
	width, height int
	rows          []string
	top           int
	seen          int // This many rows, counting from the first, have been in view.
}

// Layout places the pager's box and gives it the document.
func (p *Pager) Layout(document Document, area Rect) {
	width, height := draw.Box{Bare: document.Bare}.Inside(area.W, area.H)
	isFirstLayout := p.document.Write == nil
	replaced := isFirstLayout || document.Name != p.document.Name
	if replaced {
		p.top = 0
	}
	if replaced || width != p.width {
		p.seen = 0
	}
	if replaced || width != p.width || document.Version != p.document.Version {
		page := draw.Page{Width: width}
		document.Write(&page)
		p.rows = page.Rows
	}
	p.document, p.area = document, area
	p.width, p.height = width, height
	p.Scroll(0) // This keeps the position within the document.
	// Rows count as seen only if no row before them was skipped.
	if p.top <= p.seen {
		p.seen = max(p.seen, p.end())
	}
}

// end returns the index of the first row below those in view.
func (p *Pager) end() int { return min(p.top+p.height, len(p.rows)) }

// Height returns how many rows are in view at a time.
func (p *Pager) Height() int { return p.height }

// Len returns how many rows the document has.
func (p *Pager) Len() int { return len(p.rows) }

// Scroll moves by a number of rows.
func (p *Pager) Scroll(by int) { p.top = max(min(p.top+by, len(p.rows)-p.height), 0) }

// Update scrolls for a key or the wheel.
func (p *Pager) Update(msg Message) {
	switch msg := msg.(type) {
	case Move:
		p.Scroll(msg.By(p.height - PageOverlap))
	case Wheel:
		p.Scroll(msg.Rows)
	}
}

// HasShown reports whether the pager holds the named document, and has shown this many rows from its start.
func (p *Pager) HasShown(name string, rows int) bool {
	return p.document.Name == name && p.seen >= rows
}

// ShowUnseen scrolls to the first row that has not been on the screen.
func (p *Pager) ShowUnseen() { p.top = p.seen }

// Draw draws the rows in view. The box's BottomRight shows only while there is more below.
func (p *Pager) Draw(box draw.Box) []string {
	box.Bare = p.document.Bare
	switch below := len(p.rows) - p.end(); {
	case below > 0:
		more := draw.Attention.Paint("▼ " + text.Count(below, "more line"))
		box.BottomRight = draw.Join(draw.Dot, more, box.BottomRight)
	case p.top > 0:
		box.BottomRight = draw.Faint.Paint("end")
	default:
		box.BottomRight = ""
	}
	return box.Draw(p.rows[p.top:p.end()], p.area.W, p.area.H)
}

// ReadOnNotice is the notice for a key that was refused because the person has not seen the whole document yet.
const ReadOnNotice = "There was more to read first. Press the key again."
