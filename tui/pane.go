package tui

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/feed"
	"github.com/muster/muster/tui/term"
)

// pane shows the transcript of one agent or check, or an artifact.
type pane struct {
	stream   string
	feed     *feed.Feed
	tty      tty
	artifact *core.Artifact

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
	p.tty.close()
	if p.ctx != nil {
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
		} else if p.rest(); (p.feed.Following() || p.artifact != nil) && stream != m.selected {
			delete(m.panes, stream)
		}
	}
}

func (m *model) tend(p *pane) {
	if m.link.state != connected {
		return
	}
	if p.ctx == nil {
		m.reopen(p)
	}
	switch {
	case p.loading || p.artifact != nil:
	case !p.loaded || (m.player != nil && !p.at.Equal(m.player.now)):
		m.loadTail(p)
	case p.feed.Start() > 0 && p.feed.Size() < feed.MaxWindow && (p.wants != nil || (p.feed.NearStart() && !p.feed.Following())):
		m.pageBack(p)
	case p.wants != nil:
		p.wants = nil
		m.tell("That is as far back as this pane goes; `muster transcript` has everything.")
	}
}

// reopen takes up a pane that has come into view.
func (m *model) reopen(p *pane) {
	p.ctx, p.cancel = context.WithCancel(m.scope)
	if p.artifact != nil {
		if !p.loaded {
			m.loadArtifact(p)
		}
	} else if p.loaded = p.loaded && !p.feed.Following(); p.loaded && m.live() {
		m.follow(p)
	}
}

func (m *model) read(p *pane, req api.OutputRequest, done func(api.Part)) {
	ctx, archive := p.ctx, m.archive
	req.Run, req.Stream, p.loading = string(m.run.Trace), p.stream, true
	fetch(ctx, m, func() (api.Part, error) { return archive.Output(ctx, req) }, func(part api.Part, err error) {
		// After a failure the pane stays as it is until it next comes into view.
		m.fail(err)
		if err == nil {
			p.loading = false
			done(part)
		}
	})
}

func (m *model) loadTail(p *pane) {
	req := api.OutputRequest{Max: feed.Tail}
	if m.player != nil {
		p.at = m.player.now
		if m.run.Seq < m.lastSeq() {
			req.At = p.at
		}
	}
	m.read(p, req, func(part api.Part) {
		if !p.loaded || part.End != p.feed.End() {
			p.feed.Reset(part)
			p.tty.close()
		}
		p.loaded = true
		if m.live() {
			m.follow(p)
		}
	})
}

func (m *model) follow(p *pane) {
	ctx, req := p.ctx, api.FollowRequest{Run: string(m.run.Trace), Stream: p.stream, From: p.feed.End()}
	m.spawn(func() {
		for part, err := range api.Follow.Each(ctx, m.client, req) {
			m.post(ctx, func() {
				m.fail(err)
				if err == nil {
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
	p.wants = nil
	if !attempt() {
		p.wants = attempt
	}
}

func (m *model) scrollPane(p *pane, by int) {
	p.wants = nil
	switch {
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
	m.ask("Search the pane", "Text to find, from the end back", "find", func(query string) {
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
