package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/feed"
	"github.com/muster/muster/tui/term"
)

// pane shows the transcript of one agent or check.
type pane struct {
	stream string
	feed   *feed.Feed
	tty    tty

	// ctx ends when the pane goes out of view, and is then nil.
	ctx     context.Context
	cancel  context.CancelFunc
	loaded  bool
	loading bool
	at      time.Time   // in replay, the moment that is loaded
	wants   func() bool // reports whether enough has been paged back
}

// tty is a pane's other tab: the agent's terminal.
type tty struct {
	on     bool
	screen *term.Screen
	w, h   int
	fed    int64 // the offset that the screen has seen
}

func (t *tty) close() {
	if t.screen != nil {
		t.screen.Close()
	}
	*t = tty{on: t.on}
}

func (p *pane) rest() {
	if p.tty.close(); p.ctx != nil {
		p.cancel()
	}
	p.ctx, p.loading = nil, false
}

func (o *overview) closePanes() {
	for _, p := range o.panes {
		p.rest()
	}
	clear(o.panes)
}

// tendPanes reads the transcripts that the frame shows, and no others.
func (m *model) tendPanes() {
	for stream, p := range m.panes {
		if slices.Contains(m.frame.shown, p) {
			m.tend(p)
		} else if p.rest(); p.feed.Following() && stream != m.selected {
			delete(m.panes, stream)
		}
	}
}

func (m *model) tend(p *pane) {
	if m.link.state != connected {
		return
	}
	if p.ctx == nil {
		p.ctx, p.cancel = context.WithCancel(m.scope)
		if p.loaded = p.loaded && !p.feed.Following(); p.loaded && m.live() {
			m.follow(p)
		}
	}
	switch {
	case p.loading:
	case !p.loaded || m.player != nil && !p.at.Equal(m.player.now):
		m.loadTail(p)
	case p.feed.Start() > 0 && p.feed.Size() < feed.MaxWindow && (p.wants != nil || p.feed.NearStart() && !p.feed.Following()):
		m.pageBack(p)
	case p.wants != nil:
		p.wants = nil
		m.tell("That is as far back as this pane goes; `muster transcript` has everything.")
	}
}

func (m *model) read(p *pane, req api.OutputRequest, done func(api.Part)) {
	ctx, archive := p.ctx, m.archive
	req.Run, req.Stream, p.loading = string(m.run.Trace), p.stream, true
	fetch(ctx, m, func() (api.Part, error) { return archive.Output(ctx, req) }, func(part api.Part, err error) {
		// After a failure the pane stays as it is until it next comes into view.
		if m.fail(err); err == nil {
			p.loading = false
			done(part)
		}
	})
}

func (m *model) loadTail(p *pane) {
	req := api.OutputRequest{Max: feed.Tail}
	if m.player != nil {
		if p.at = m.player.now; m.run.Seq < m.lastSeq() {
			req.At = p.at
		}
	}
	m.read(p, req, func(part api.Part) {
		if !p.loaded || part.End != p.feed.End() {
			p.feed.Reset(part)
			p.tty.close()
		}
		if p.loaded = true; m.live() {
			m.follow(p)
		}
	})
}

func (m *model) follow(p *pane) {
	ctx, req := p.ctx, api.FollowRequest{Run: string(m.run.Trace), Stream: p.stream, From: p.feed.End()}
	m.spawn(func() {
		for part, err := range api.Follow.Each(ctx, m.client, req) {
			m.post(ctx, func() {
				if m.fail(err); err == nil {
					p.feed.Append(part)
				}
			})
		}
	})
}

// pageBack doubles the window, so that reading a long way back takes linear time.
func (m *model) pageBack(p *pane) {
	before := p.feed.Start()
	m.read(p, api.OutputRequest{Before: &before, Max: max(p.feed.Size(), feed.Tail)}, func(part api.Part) {
		if part.Start >= before {
			p.loading = true // there is no more to be had
			return
		}
		if p.feed.Start() == before {
			p.feed.Prepend(part)
		}
		if p.wants != nil && p.wants() {
			p.wants = nil
		}
	})
}

// pursue does something that may need more of the transcript, again after each page.
func (p *pane) pursue(attempt func() bool) {
	if p.wants = nil; !attempt() {
		p.wants = attempt
	}
}

func (m *model) scrollPane(p *pane, by int) {
	switch p.wants = nil; {
	case p.tty.on:
	case by == far:
		p.feed.Follow()
	case by == -far:
		p.pursue(func() bool {
			p.feed.Rewind()
			return p.feed.Start() == 0
		})
	default:
		p.feed.Scroll(by)
	}
}

func (m *model) searchPane() {
	p := m.pane()
	m.ask("Search "+p.stream, "Text to find, from the end back", "find", func(query string) {
		p.tty.on = false
		p.feed.Search(query)
		m.findNext(p, -1)
	})
}

func (m *model) findNext(p *pane, step int) {
	p.pursue(func() bool {
		found := p.feed.Find(step)
		if !found && (step > 0 || p.feed.Start() == 0) {
			m.tell(fmt.Sprintf("No further match for %q.", p.feed.Query()))
			return true
		}
		return found
	})
}

func (m *model) drawPane(stream string, r rect, foot string) []string {
	s, _ := m.sourceOf(stream)
	p := m.panes[stream]
	if p == nil {
		p = &pane{stream: stream, feed: feed.New(s.job != nil)}
		m.panes[stream] = p
	}
	m.frame.shown = append(m.frame.shown, p)
	m.frame.onClick(r, func(int, int) { m.showPane(stream) })
	box := draw.Box{Focused: m.focus == inPanes && stream == m.selected && m.dialog == nil, Bare: m.zoomed}
	box.Title, box.Note, box.Alert = m.describe(stream, s)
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
		parts = append(parts, draw.Yellow.Paint("▼ scrolled back"))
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

// describe is what a pane's top edge says, and whether it waits for the person.
func (m *model) describe(stream string, s source) (title, note string, alert bool) {
	dot := draw.Faint.Paint(" · ")
	mark, state := m.sourceState(stream, s)
	title = draw.Join(dot, draw.Bold.Paint(draw.Line(s.task)), s.name())
	if a := s.agent; a != nil {
		var used string
		if a.Context.Size > 0 {
			used = fmt.Sprintf("%d%%", a.Context.Percent())
		}
		title = draw.Join(dot, title, draw.Faint.Paint(backend(a)))
		note = draw.Faint.Paint(draw.Join(" · ", used, cost(core.SpentBy(a))))
	}
	return mark + " " + title, draw.Join(dot, state, note), strings.Contains(mark, "▲")
}
