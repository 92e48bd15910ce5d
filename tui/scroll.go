package tui

import (
	"fmt"
	"strings"

	"github.com/muster/muster/tui/draw"
)

// list is a cursor in a list of which only a window shows.
type list struct{ cursor, top, n int }

func (l *list) move(by int) { l.cursor = max(min(l.cursor+by, l.n-1), 0) }

// slide moves the window with the cursor.
func (l *list) slide(by int) {
	l.move(by)
	l.top += by
}

// window is the part of n rows that shows in h. It moves only to keep the cursor in it.
func (l *list) window(n, h int) (from, to int) {
	l.n = n
	l.move(0)
	l.top = max(min(l.top, l.cursor, n-h), l.cursor-h+1, 0)
	return l.top, min(l.top+h, n)
}

// position says where the cursor is, if some of the list is out of sight.
func (l *list) position(h int) string {
	if l.n <= h {
		return ""
	}
	return draw.Faint.Paint(fmt.Sprintf("%d of %d", l.cursor+1, l.n))
}

// drawList draws a list in a box. A row may have several lines if all rows then fit.
// A click moves its cursor, and then calls clicked.
func (m *model) drawList(l *list, n int, box draw.Box, r rect, row func(i, w int) string, clicked func()) []string {
	box.List = true
	w, h := box.Inside(r.w, r.h)
	var rows []string
	var owners []int
	for i, to := l.window(n, h); i < to; i++ {
		for line := range strings.SplitSeq(row(i, w-1), "\n") {
			rows, owners = append(rows, m.tints.Row(line, w, i == l.cursor && box.Focused)), append(owners, i)
		}
	}
	m.frame.onClick(r, func(_, y int) {
		if y > 0 && y <= len(rows) {
			l.cursor = owners[y-1]
		}
		clicked()
	})
	box.Foot = draw.Join("  ", box.Foot, l.position(h))
	return box.Draw(rows, r.w, r.h)
}

// pager scrolls a document, which it writes again only when that would change it.
type pager struct {
	of          pageKey
	rows        []string
	top, height int
	seen        int // how many rows, from the first, have all been in view
}

type pageKey struct {
	what  string
	at    moment
	width int
}

func (p *pager) scroll(by int) { p.top = max(min(p.top+by, len(p.rows)-p.height), 0) }

// read reports whether the first n rows of a document have been on the screen. If not, it turns the page.
func (p *pager) read(what string, n int) bool {
	if p.of.what == what && p.seen >= n {
		return true
	}
	p.top = p.seen
	return false
}

// draw puts the document in a box, whose Foot shows only while there is more below.
func (p *pager) draw(what string, at moment, box draw.Box, r rect, write func(*draw.Page)) []string {
	w, h := box.Inside(r.w, r.h)
	if key := (pageKey{what, at, w}); key != p.of {
		if what != p.of.what {
			p.top = 0
		}
		if what != p.of.what || w != p.of.width {
			p.seen = 0
		}
		page := draw.Page{Width: w}
		write(&page)
		p.of, p.rows = key, page.Rows
	}
	p.height = h
	p.scroll(0)
	end := min(p.top+h, len(p.rows))
	if p.top <= p.seen {
		p.seen = max(p.seen, end)
	}
	if below := len(p.rows) - end; below > 0 {
		box.Foot = draw.Join(dot, draw.Attention.Paint("▼ "+draw.Count(below, "more line")), box.Foot)
	} else if box.Foot = ""; p.top > 0 {
		box.Foot = draw.Faint.Paint("end")
	}
	return box.Draw(p.rows[p.top:end], r.w, r.h)
}
