package tui

import (
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/paint"
	"github.com/muster/muster/tui/scrubber"
	"github.com/muster/muster/tui/ui"
)

// A terminal smaller than this shows only the title.
const minWidth, minHeight = 20, 6

// render lays the screens out and draws them.
func (a *app) render() {
	if a.run != nil {
		a.run.followPhase()
	}
	status := a.status()
	frame := &ui.Frame{Now: a.host.Now()}
	replaying := a.run != nil && !a.run.Live()
	if replaying {
		frame.Now = a.run.Now()
	}
	rows := draw.Fill([]string{status.title()}, a.size.W, a.size.H)
	if a.size.W >= minWidth && a.size.H >= minHeight {
		notice := a.layout()
		body := a.drawBelowStatus(frame, notice)
		rows = append([]string{status.draw(frame, a.size.W)}, body...)
	}
	if replaying { // Ages in a replay change only when the player moves.
		frame.Expires = time.Time{}
	}
	if until := a.host.Notice.Until; !until.IsZero() {
		frame.ExpireAt(until)
	}
	a.redraw.set(a.host, frame.Expires)
	a.frame = paint.Frame{Rows: rows, Cursor: frame.Cursor}
	a.modes = terminalModes{title: status.title(), mouse: a.mouseMode()}
	if a.terminal != nil {
		a.terminal.Paint(a.frame)
	}
}

// layout divides the terminal from the bottom up into the footer, the scrubber, the dialog, the notice and the body. It
// returns the notice's rows.
func (a *app) layout() (notice []string) {
	_, area := a.size.CutTop(1) // The status bar takes the first row.
	area, _ = area.CutBottom(1) // The footer takes the last.
	if bar := a.scrubber(); bar != nil {
		var below ui.Rect
		area, below = area.CutBottom(scrubber.Height)
		bar.Update(ui.Layout{Area: below})
	}
	dialog := a.host.Dialog()
	if dialog != nil {
		dialog.Update(ui.Layout{Area: area, Focused: true})
		area.H -= dialog.Height()
	}
	// The notice's first row replaces the body's bottom edge. A notice of one row therefore moves and hides nothing.
	notice = a.noticeRows(area.W, area.H/2)
	area.H -= max(len(notice)-1, 0)

	if a.visible != nil && a.visible != a.top() {
		a.visible.Update(ui.Hide{})
		a.keyboard.forgetTyping()
	}
	a.visible, a.body = a.top(), area
	a.visible.Update(ui.Layout{Area: area, Focused: dialog == nil})
	return notice
}

func (a *app) drawBelowStatus(frame *ui.Frame, notice []string) []string {
	rows := a.top().Draw(frame)
	if len(notice) > 0 {
		rows = append(rows[:len(rows)-1], notice...)
	}
	if dialog := a.host.Dialog(); dialog != nil {
		rows = append(rows, dialog.Draw(frame)...)
	}
	if bar := a.scrubber(); bar != nil {
		rows = append(rows, bar.Draw(frame)...)
	}
	footer := drawFooter(a.bindings(), a.host.Keys, a.size.W)
	return append(slices.Clip(rows), footer)
}

// noticeRows draws the notice. It first removes a notice whose time is up.
func (a *app) noticeRows(width, maxRows int) []string {
	if until := a.host.Notice.Until; !until.IsZero() && !a.host.Now().Before(until) {
		a.host.Notice = ui.Notice{}
	}
	notice, lead := a.host.Notice, draw.Blue.Paint(" › ")
	if notice.Text == "" {
		return nil
	}
	if notice.Failure {
		lead = draw.Red.Paint(" ✗ ")
	}
	safeText := strings.TrimSpace(draw.Clean(notice.Text))
	rows := draw.Wrap(lead, draw.Bold.Paint(safeText), width-1)
	return draw.Fill(rows, width, min(len(rows), maxRows))
}

// redrawTimer causes a frame when something on the screen is due to change, such as an age.
type redrawTimer struct {
	at    time.Time
	timer *time.Timer
}

// set moves the timer to a time, or stops it for the zero time. The callback need not draw, because a frame follows
// every result.
func (r *redrawTimer) set(host *ui.Host, at time.Time) {
	if at.Equal(r.at) {
		return
	}
	if r.timer != nil {
		r.timer.Stop()
	}
	*r = redrawTimer{at: at}
	if !at.IsZero() {
		r.timer = host.After(host.Context, at.Sub(host.Now()), func() { r.at = time.Time{} })
	}
}
