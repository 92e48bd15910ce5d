package tui

import (
	"fmt"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/feed"
	"github.com/muster/muster/tui/term"
)

var scrolledBack = draw.Yellow.Paint("▼ scrolled back")

func (m *model) drawPane(stream string, r rect, foot string) []string {
	s, _ := m.sourceOf(stream)
	p := m.panes[stream]
	if p == nil {
		p = &pane{stream: stream, feed: feed.New(s.job != nil)}
		m.panes[stream] = p
	}
	m.frame.shown = append(m.frame.shown, p)
	m.frame.spots = append(m.frame.spots, spot{r, func(int, int) { m.showPane(stream) }, func(by int) { m.scrollPane(p, by) }})
	box := draw.Box{Focused: m.focus == inPanes && stream == m.selected && m.dialog == nil, Bare: m.zoomed}
	box.Title, box.Note, box.Alert = m.describe(stream, s, r.w)
	w, h := box.Inside(r.w, r.h)
	if stream == m.stream() && m.focus != inTree {
		m.frame.page = max(h-1, 1)
	}
	p.feed.Dress(m.tints, m.log.dirs[stream])
	p.feed.SetAsides(m.log.asidesUntil(stream, m.run.Updated))
	rows := p.rows(w, h)
	box.Foot = draw.Join(draw.Faint.Paint(" · "), p.state(), draw.Faint.Paint(foot))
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
	if !p.feed.Following() {
		parts = append(parts, scrolledBack)
	}
	if done, steps := p.feed.Progress(); steps > 0 {
		parts = append(parts, draw.Faint.Paint(fmt.Sprintf("%d of %d steps", done, steps)))
	}
	return strings.Join(parts, draw.Faint.Paint(" · "))
}

// showPane moves the focus to a pane, and keeps it if it has finished.
func (m *model) showPane(stream string) {
	if s, _ := m.sourceOf(stream); !s.live {
		m.pinned = stream
	}
	m.focus, m.selected = inPanes, stream
}

// describe is what a pane's top edge says, as much as fits in w, and whether it waits for the person.
func (m *model) describe(stream string, s source, w int) (title, note string, alert bool) {
	dot := draw.Faint.Paint(" · ")
	mark, state := m.sourceState(stream, s)
	var on, used, spent string
	if a := s.agent; a != nil {
		on, spent = draw.Faint.Paint(backend(a)), draw.Faint.Paint(cost(core.SpentBy(a)))
		if a.Context.Size > 0 {
			used = draw.Faint.Paint(fmt.Sprintf("%d%%", a.Context.Percent()))
		}
	}
	for _, least := range []*string{new(string), &spent, &on, &used} {
		*least = ""
		title, note = mark+" "+draw.Join(dot, draw.Bold.Paint(draw.Line(s.task)), s.name(), on), draw.Join(dot, state, used, spent)
		if draw.Width(title+note)+6 <= w {
			break
		}
	}
	return title, note, mark == taskMark(core.TaskBlocked)
}
