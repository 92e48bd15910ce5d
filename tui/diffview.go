package tui

import (
	"fmt"
	"slices"

	"github.com/muster/muster/tui/draw"
)

type diffScreen struct{}

var onDiff screen = diffScreen{}

func (diffScreen) move(m *model, by int) { m.diff.lines.move(by) }

func (diffScreen) draw(m *model, r rect) []string {
	m.tendDiff()
	d := &m.diff
	if r.w < sideBySide || d.wide {
		return m.drawPatch(r)
	}
	left, right := r.cutLeft(min(max(r.w/4, 26), 48))
	top, rest := left.cutTop(min(len(d.changes), left.h/3) + 2)
	place := list{cursor: max(d.position(), 0)}
	changes := m.drawList(&place, len(d.changes), draw.Box{Title: draw.Bold.Paint("Changes")}, top, func(i, w int) string {
		c := d.changes[i]
		return current(i == place.cursor, draw.Join(" ", draw.Bold.Paint(draw.Cut(draw.Line(c.task), w/2)), c.label))
	}, func() { m.loadChange(d.changes[place.cursor]) })
	var added, removed int
	for _, f := range d.files {
		added, removed = added+f.Added, removed+f.Removed
	}
	box := draw.Box{Title: draw.Bold.Paint(draw.Count(len(d.files), "file")), Note: draw.Churn(added, removed)}
	files := m.drawList(&d.file, len(d.files), box, rest, func(i, w int) string {
		churn := draw.Churn(d.files[i].Added, d.files[i].Removed)
		return draw.Spread(
			current(i == d.file.cursor, draw.CutStart(draw.Line(d.files[i].Path), w-draw.Width(churn)-3)),
			churn,
			w,
		)
	}, func() {})
	return draw.Beside(append(changes, files...), m.drawPatch(right))
}

func current(is bool, text string) string {
	if is {
		return draw.Heading.Paint("› " + text)
	}
	return "  " + text
}

func (m *model) drawPatch(r rect) []string {
	d := &m.diff
	box := draw.Box{
		Title:   draw.Bold.Paint(draw.Line(d.path)),
		Note:    draw.Faint.Paint(draw.Join(" · ", draw.Line(d.change.task), d.change.label)),
		Focused: m.dialog == nil,
		List:    true,
	}
	w, h := box.Inside(r.w, r.h)
	if alone := r.x == 0; alone && len(d.files) > 1 {
		box.Under = draw.Faint.Paint(fmt.Sprintf("file %d of %d", d.file.cursor+1, len(d.files)))
	}
	page := draw.Page{Width: w}
	switch {
	case d.problem != nil:
		page.Text(draw.Red.Paint(" ✗ "), draw.Plain, d.problem.Error())
	case len(d.files) == 0 && !d.loading:
		page.Text(" ", draw.Faint, "No change.")
	case len(d.patch) > 0:
		page.Rows = m.patchRows(r, w, h)
	}
	if n := len(d.comments); n > 0 {
		box.Foot = draw.Magenta.Paint(draw.Count(n, "comment") + " unsent")
	}
	box.Foot = draw.Join("  ", box.Foot, d.lines.position(h))
	return box.Draw(page.Rows, r.w, r.h)
}

// patchRows draws the lines in view. They wrap, so the window moves on until the cursor's line is whole.
func (m *model) patchRows(r rect, w, h int) (rows []string) {
	d := &m.diff
	d.look.Tints = m.tints
	var owners []int
	for i, to := d.lines.window(len(d.patch), h); i < to && (len(rows) < h || i <= d.lines.cursor); i++ {
		gutter := " "
		if i == d.lines.cursor {
			gutter = draw.Blue.Paint("▌")
		}
		for _, row := range append(d.look.Draw(d.patch[i], w-1), d.commentRows(d.patch[i], w-1)...) {
			rows, owners = append(rows, gutter+row), append(owners, i)
		}
		for i == d.lines.cursor && len(rows) > h && d.lines.top < i {
			d.lines.top++
			next := slices.Index(owners, d.lines.top)
			rows, owners = rows[next:], owners[next:]
		}
	}
	m.frame.onClick(rect{r.x, r.y + 1, r.w, min(len(rows), h)}, func(_, y int) { d.lines.cursor = owners[y] })
	return rows
}
