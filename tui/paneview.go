package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/feed"
	"github.com/muster/muster/tui/term"
)

var dot, scrolledBack = draw.Faint.Paint(" · "), draw.Yellow.Paint("▼ scrolled back")

func (m *model) drawPane(stream string, r rect, foot string) []string {
	s, _ := m.sourceOf(stream)
	p := m.panes[stream]
	if p == nil {
		p = &pane{stream: stream, feed: feed.New(s.job != nil), artifact: s.artifact}
		m.panes[stream] = p
	}
	m.frame.shown = append(m.frame.shown, p)
	m.frame.spots = append(
		m.frame.spots,
		spot{r, func(int, int) { m.showPane(stream) }, func(by int) { m.scrollPane(p, by) }},
	)
	focused := m.focus != inTree && stream == m.stream()
	box := draw.Box{Focused: focused && m.dialog == nil, Bare: m.zoomed}
	m.describe(&box, stream, s, r.w)
	w, h := box.Inside(r.w, r.h)
	if focused {
		m.frame.page = max(h-1, 1)
	}
	p.feed.Dress(m.tints, m.log.dirs[stream])
	p.feed.SetAsides(m.log.asidesUntil(stream, m.run.Updated))
	rows := p.rows(w, h)
	box.Foot = draw.Join(dot, p.state(), draw.Faint.Paint(foot))
	return box.Draw(rows, r.w, r.h)
}

func (p *pane) rows(w, h int) []string {
	if p.tty.on {
		return p.terminal(w, h)
	}
	p.tty.close()
	rows := p.feed.View(w, h)
	if len(rows) == 0 && p.loaded {
		return []string{draw.Faint.Paint("Nothing yet.")}
	}
	return rows
}

func (p *pane) terminal(w, h int) []string {
	t := &p.tty
	if t.screen == nil || t.w != w || t.h != h {
		t.close()
		t.screen, t.w, t.h = term.NewScreen(w, h), w, h
	}
	output := p.feed.Terminal(t.fed)
	_, _ = t.screen.Write(output[max(len(output)-feed.Tail, 0):]) // fails only once closed
	t.fed = p.feed.End()
	rows := t.screen.Rows()
	if strings.TrimSpace(strings.Join(rows, "")) == "" {
		return []string{draw.Faint.Paint("Nothing on its terminal.")}
	}
	return rows
}

func (p *pane) state() string {
	var parts []string
	if p.tty.on {
		return draw.Cyan.Paint("terminal")
	}
	if query := p.feed.Query(); query != "" {
		parts = append(parts, draw.Cyan.Paint("/"+draw.Line(query)))
	}
	if p.artifact != nil && p.feed.More() {
		parts = append(parts, draw.Attention.Paint("▼ more"))
	} else if p.artifact == nil && !p.feed.Following() {
		parts = append(parts, scrolledBack)
	}
	if done, steps := p.feed.Progress(); steps > 0 {
		parts = append(parts, draw.Faint.Paint(fmt.Sprintf("%d of %d steps", done, steps)))
	}
	return strings.Join(parts, dot)
}

// showPane moves the focus to a pane: its tile, or if it has none, where it shows beside the tree.
func (m *model) showPane(stream string) {
	m.focus = inDetail
	if slices.Contains(m.tiles, stream) {
		m.focus, m.selected = inPanes, stream
	}
}

// describe labels a pane w wide. What its top edge has no room for goes in the bottom one.
func (m *model) describe(box *draw.Box, stream string, s source, w int) {
	mark, state := m.sourceState(stream, s)
	var on, used, spent string
	if a := s.agent; a != nil {
		on, spent = draw.Faint.Paint(backend(a)), draw.Faint.Paint(cost(core.SpentBy(a)))
		if percent := a.Context.Percent(); percent > 0 {
			used = draw.Faint.Paint(fmt.Sprintf("%d%%", percent))
		}
	}
	name := mark + " " + draw.Join(dot, draw.Bold.Paint(draw.Line(s.task)), s.name())
	box.Title, box.Note, box.Alert = draw.Join(
		dot,
		name,
		on,
	), draw.Join(
		dot,
		state,
		used,
		spent,
	), mark == taskMark(
		core.TaskBlocked,
	)
	if draw.Width(box.Title+box.Note)+7 > w {
		box.Title, box.Under = name, on
	}
}
