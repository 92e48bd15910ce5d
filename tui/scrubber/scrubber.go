// Package scrubber is the bar below a replayed run. It shows the moment in view, and has the keys that move it.
package scrubber

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// Height is how many rows the bar takes.
const Height = 2

// Bar is the scrubber of a run that has a player.
type Bar struct {
	run  *watch.Run
	area ui.Rect
}

// New returns the bar for a replayed run.
func New(run *watch.Run) *Bar { return &Bar{run: run} }

// Keys implements [ui.Screen].
func (b *Bar) Keys() []keys.Binding {
	player := b.run.Player
	const forward, back = 1, -1
	step := func(direction int, matches func(core.Event) bool) func() {
		return func() { player.Step(direction, matches) }
	}
	return []keys.Binding{
		keys.Play.Does(player.Toggle).HintIf(player.Playing, "pause"),
		keys.Step.Does(step(forward, core.Event.Notable)),
		keys.StepBack.Does(step(back, core.Event.Notable)),
		keys.NextDecision.Does(step(forward, view.IsDecision)),
		keys.PreviousDecision.Does(step(back, view.IsDecision)),
		keys.FirstMoment.Does(func() { player.Seek(1) }),
		keys.LastMoment.Does(func() { player.Seek(b.run.History.Last()) }),
		keys.Faster.Does(func() { player.SpeedBy(2) }),
		keys.Slower.Does(func() { player.SpeedBy(0.5) }),
	}
}

// Update implements [ui.Screen].
func (b *Bar) Update(msg ui.Message) {
	switch msg := msg.(type) {
	case ui.Layout:
		b.area = msg.Area
	case ui.Click:
		left, _, length := b.parts()
		start, duration := b.span()
		x := msg.X - draw.Width(left)
		onTrack := msg.Y == b.area.Y && x >= 0 && x <= length
		if onTrack {
			elapsed := time.Duration(float64(duration) * float64(x) / float64(length))
			b.run.Player.SeekTime(start.Add(elapsed))
		}
	}
}

// span returns when the history starts, and how long it lasts. The duration is never zero, because it is a divisor.
func (b *Bar) span() (start time.Time, duration time.Duration) {
	events := b.run.History.Events
	start, end := events[0].Time, events[len(events)-1].Time
	return start, max(end.Sub(start), 1)
}

// parts returns the texts on either side of the track, and the track's length. The track is the line that stands for
// the whole history. Its length does not count the dot that marks the moment in view.
func (b *Bar) parts() (left, right string, length int) {
	player, last := b.run.Player, b.run.History.Last()
	state := "‖ paused "
	if player.Playing {
		state = "▶ playing"
	}
	left = fmt.Sprintf(" %s %4g× ", draw.Bold.Paint(state), player.Speed)
	clock := player.Now.Local().Format(time.TimeOnly)
	digits := len(fmt.Sprint(last))
	right = fmt.Sprintf(" %s  %*d/%d ", clock, digits, b.run.Seq, last)
	return left, right, max(b.area.W-draw.Width(left+right)-1, 1)
}

// Draw implements [ui.Screen].
func (b *Bar) Draw(*ui.Frame) []string {
	left, right, length := b.parts()
	start, duration := b.span()
	elapsed := b.run.Player.Now.Sub(start)
	at := int(float64(length) * float64(elapsed) / float64(duration))
	at = min(max(at, 0), length)
	track := draw.Magenta.Paint(strings.Repeat("━", at)+"●") + draw.Faint.Paint(strings.Repeat("─", length-at))
	return draw.Fill([]string{left + track + right, " " + b.latestEvent()}, b.area.W, b.area.H)
}

// latestEvent describes the last notable event up to the moment in view.
func (b *Bar) latestEvent() string {
	for _, event := range slices.Backward(b.run.History.Until(b.run.Seq)) {
		if event.Notable() {
			return draw.Join(" ", draw.Bold.Paint(draw.Line(event.Task)), draw.Line(b.run.History.Describe(event)))
		}
	}
	return ""
}
