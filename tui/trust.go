package tui

import (
	"fmt"
	"strings"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/tui/draw"
)

// trustView shows a muster.yaml that has not been accepted.
type trustView struct {
	pager
	goal *dialog // that waits for it
}

// readConfig shows the file as it is now, which may not be as it was when the UI opened.
func (m *model) readConfig() {
	m.prepare(func() {
		if m.ready.Untrusted == nil {
			m.configAccepted()
			return
		}
		m.notice = notice{}
		m.goTo(onTrust)
	})
}

type trustScreen struct{}

var onTrust screen = trustScreen{}

func (trustScreen) move(m *model, by int) { m.trust.scroll(by) }

func (trustScreen) draw(m *model, r rect) []string {
	u := m.ready.Untrusted
	if u == nil {
		return draw.Fill(nil, r.w, r.h)
	}
	box := draw.Box{
		Title:   draw.Bold.Paint("Accept this configuration?"),
		Note:    draw.Faint.Paint(draw.Line(u.Path)),
		Focused: true,
		Alert:   true,
	}
	return m.trust.draw(u.Digest, moment{}, box, r, func(p *draw.Page) {
		p.Text("", draw.Plain, "It may have come with a clone. Once you accept it, muster runs the commands in it as you.")
		p.Gap()
		for line := range strings.Lines(text.Decode([]byte(u.Text))) {
			p.Rows = append(
				p.Rows,
				draw.Break("", draw.Language("yaml").Paint(draw.Reveal(strings.TrimSuffix(line, "\n"))), p.Width)...)
		}
	})
}

func (m *model) acceptConfig() {
	u := m.ready.Untrusted
	if !m.trust.read(u.Digest, len(m.trust.rows)) {
		m.tell(readOn)
		return
	}
	// The new text is not put in place of the old, where a second press would accept it unread.
	refused := func() {
		m.leaveTrust()
		m.prepare(func() { m.changedSince(u) })
	}
	callOr(m, api.Trust, api.Untrusted{Path: u.Path, Digest: u.Digest}, refused, func(api.None) {
		m.ready.Untrusted = nil
		m.configAccepted()
		m.prepare(nil)
	})
}

func (m *model) changedSince(shown *api.Untrusted) {
	if now := m.ready.Untrusted; now != nil && now.Digest != shown.Digest {
		m.warn(fmt.Sprintf("muster.yaml changed while you read it: press %s to read it again.", m.keys.label("trust")))
	}
}

func (m *model) configAccepted() {
	m.leaveTrust()
	m.tell("Accepted.")
	if d := m.trust.goal; d != nil {
		m.dialog, m.trust.goal, d.state = d, nil, editing
	}
}

func (m *model) leaveTrust() {
	if m.screen == onTrust {
		m.back()
	}
}
