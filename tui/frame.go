package tui

import (
	"errors"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/tui/draw"
)

const (
	noticeTime = 5 * time.Second
	// far is a move to the very start or end.
	far = 1 << 30
)

type rect struct{ x, y, w, h int }

func (r rect) has(x, y int) bool { return x >= r.x && x < r.x+r.w && y >= r.y && y < r.y+r.h }

// cutTop splits off at most the first h rows.
func (r rect) cutTop(h int) (top, rest rect) {
	h = min(max(h, 0), r.h)
	return rect{r.x, r.y, r.w, h}, rect{r.x, r.y + h, r.w, r.h - h}
}

func (r rect) cutBottom(h int) (rest, bottom rect) { return r.cutTop(r.h - h) }

func (r rect) cutLeft(w int) (left, rest rect) {
	w = min(max(w, 0), r.w)
	return rect{r.x, r.y, w, r.h}, rect{r.x + w, r.y, r.w - w, r.h}
}

// frame is what was last drawn, and what drawing it found out.
type frame struct {
	view   tea.View
	spots  []spot
	wake   time.Time // when an age in it next changes
	page   int       // rows that a page key moves by
	shown  []*pane
	cursor *tea.Cursor
}

func (f *frame) wakeAt(t time.Time) {
	if f.wake.IsZero() || t.Before(f.wake) {
		f.wake = t
	}
}

// age is how long ago something was, and has the frame redrawn when that reads differently.
func (m *model) age(since time.Time) string {
	d := m.now().Sub(since)
	if m.player == nil {
		m.frame.wakeAt(since.Add(max(d, 0).Truncate(time.Minute) + time.Minute))
	}
	return draw.Age(d)
}

// paint draws the frame.
func (m *model) paint() {
	m.frame = frame{page: 1}
	if m.run != nil {
		m.refresh()
	}
	rows := m.drawAll(rect{0, 0, m.width, m.height})
	for i, row := range rows {
		rows[i] = strings.TrimRight(row, " ")
	}
	m.frame.view = tea.View{
		Content:     strings.Join(rows, "\n"),
		AltScreen:   true,
		WindowTitle: m.title(),
		Cursor:      m.frame.cursor,
		MouseMode:   m.mouseMode(),
	}
	if m.run != nil {
		m.tendPanes()
	}
	m.setAlarm(m.frame.wake)
}

func (m *model) drawAll(r rect) []string {
	if r.w < 20 || r.h < 6 {
		return draw.Fill([]string{m.title()}, r.w, r.h)
	}
	_, r = r.cutTop(1)
	r, _ = r.cutBottom(1)
	var below []string
	if m.player != nil && m.help == nil && m.screen != onRuns {
		var scrubber rect
		r, scrubber = r.cutBottom(2)
		below = m.drawScrubber(scrubber)
	}
	if m.dialog != nil {
		box := m.drawDialog(r)
		r.h, below = r.h-len(box), append(box, below...)
	}
	// A notice covers only the body's bottom edge, so that nothing moves for it and nothing is hidden.
	notice := m.drawNotice(r.w, r.h/2)
	r.h -= max(len(notice)-1, 0)
	body := m.drawBody(r)
	if len(notice) > 0 {
		body = append(body[:len(body)-1], notice...)
	}
	return slices.Concat([]string{m.drawStatus(r.w)}, body, below, []string{m.drawFooter(r.w)})
}

func (m *model) drawBody(r rect) []string {
	m.frame.page = max(r.h-4, 1)
	switch {
	case m.desk != nil:
		return m.drawDesk(r)
	case m.help != nil:
		return m.drawHelp(r)
	}
	return m.screen.draw(m, r)
}

// notice is a remark above the footer. It goes at the next key, or if all is well by itself.
type notice struct {
	text    string
	until   time.Time // zero: it stays until a key
	failure bool
}

func (m *model) tell(text string) { m.notice = notice{text: text, until: m.clock().Add(noticeTime)} }

// warn is tell for what must not be missed.
func (m *model) warn(text string) { m.notice = notice{text: text} }

// fail shows an error, if there is one. A lost daemon shows in the status bar instead.
func (m *model) fail(err error) {
	if err != nil && !errors.Is(err, api.ErrGone) {
		m.notice = notice{text: err.Error(), failure: true}
	}
}

func (m *model) drawNotice(w, h int) []string {
	n, lead := m.notice, draw.Blue.Paint(" › ")
	if n.text == "" || (!n.until.IsZero() && !m.clock().Before(n.until)) {
		return nil
	}
	if n.failure {
		lead = draw.Red.Paint(" ✗ ")
	} else if !n.until.IsZero() {
		m.frame.wakeAt(n.until)
	}
	rows := draw.Wrap(lead, draw.Bold.Paint(strings.TrimSpace(draw.Clean(n.text))), w-1)
	return draw.Fill(rows, w, min(len(rows), h))
}

func (m *model) copyText(text string) {
	m.do(tea.SetClipboard(text))
	m.tell("Copied " + draw.Count(strings.Count(strings.TrimRight(text, "\n"), "\n")+1, "line") + ".")
}
