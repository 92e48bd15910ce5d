package tui

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
)

// replay brings a history into view, at its last moment.
func (m *model) replay(archive Archive, log *history) error {
	if len(log.events) == 0 {
		return errors.New("there is nothing to replay: the log has no events")
	}
	p := &player{speed: 1}
	run, err := p.fold(core.New(log.events[0].Trace), log.events)
	if err == nil {
		m.setSubject(run, archive, log)
		m.player, p.now = p, run.Updated
	}
	return err
}

func (m *model) replayThisRun() { m.fail(m.replay(m.archive, m.log)) }

// seek goes to the moment after an event.
func (m *model) seek(seq core.Seq) {
	run, err := m.player.fold(m.run, m.log.until(max(seq, 1)))
	if err != nil {
		m.fail(err)
		return
	}
	m.run, m.player.now = run, run.Updated
}

func (m *model) lastSeq() core.Seq { return core.Seq(len(m.log.events)) }

// seekTime goes to a moment that may lie between events.
func (m *model) seekTime(t time.Time) {
	events := m.log.events
	m.seek(core.Seq(sort.Search(len(events), func(i int) bool { return events[i].Time.After(t) })))
	if m.run.Seq < m.lastSeq() && t.After(m.player.now) {
		m.player.now = t
	}
}

// step goes forward or back to the nearest event that matches, with all that followed from it at once.
func (m *model) step(by int, matches func(core.Event) bool) {
	events, from := m.log.events, m.run.Updated
	m.player.playing = false
	i := int(m.run.Seq) - 1 + by
	for i > 0 && i < len(events) && (!matches(events[i]) || (by < 0 && events[i].Time.Equal(from))) {
		i += by
	}
	for i > 0 && i+1 < len(events) && events[i+1].Time.Equal(events[i].Time) {
		i++
	}
	m.seek(core.Seq(max(i+1, 1)))
}

// decisive reports whether an event is a ruling: by a person, a reviewer or the rules.
func decisive(e core.Event) bool {
	switch e.Data.(type) {
	case core.ItemOpened,
		core.ItemAnswered,
		core.PlanApproved,
		core.ReviewSubmitted,
		core.TaskRejected,
		core.TaskMerged,
		core.FinalFailed,
		core.RunEnded:
		return true
	}
	return false
}

func (m *model) playOrPause() {
	p := m.player
	p.playing = !p.playing
	if p.playing && m.run.Seq == m.lastSeq() {
		m.seek(1)
	}
	m.tick()
}

func (m *model) tick() {
	p := m.player
	if !p.playing || p.ticking {
		return
	}
	p.ticking = true
	m.after(m.scope, playTick, func() {
		p.ticking = false
		if p.playing && m.run.Seq < m.lastSeq() {
			m.seekTime(m.nextMoment())
		}
		p.playing = p.playing && m.run.Seq < m.lastSeq()
		m.tick()
	})
}

// nextMoment is one tick on. A wait in which nothing works is cut to a second of playing.
func (m *model) nextMoment() time.Time {
	p := m.player
	next := p.now.Add(time.Duration(p.speed * float64(playTick)))
	almost := m.log.events[m.run.Seq].Time.Add(-time.Duration(p.speed * float64(time.Second)))
	if (m.run.State.NeedsPerson() || m.run.State.Ended()) && almost.After(next) {
		return almost
	}
	return next
}

// drawScrubber draws the place in the history, and what happened there.
func (m *model) drawScrubber(r rect) []string {
	p, first, last := m.player, m.log.events[0].Time, m.log.events[m.lastSeq()-1].Time
	state := "‖ paused "
	if p.playing {
		state = "▶ playing"
	}
	left := fmt.Sprintf(" %s %4g× ", draw.Bold.Paint(state), p.speed)
	right := fmt.Sprintf(
		" %s  %*d/%d ",
		p.now.Local().Format(time.TimeOnly),
		len(fmt.Sprint(m.lastSeq())),
		m.run.Seq,
		m.lastSeq(),
	)
	n, whole := max(r.w-draw.Width(left+right)-1, 1), max(last.Sub(first), 1)
	at := min(max(int(float64(n)*float64(p.now.Sub(first))/float64(whole)), 0), n)
	m.frame.onClick(rect{draw.Width(left), r.y, n + 1, 1}, func(x, _ int) {
		m.seekTime(first.Add(time.Duration(float64(whole) * float64(x) / float64(n))))
	})
	bar := draw.Magenta.Paint(strings.Repeat("━", at)+"●") + draw.Faint.Paint(strings.Repeat("─", n-at))
	return draw.Fill([]string{left + bar + right, " " + m.latestNews()}, r.w, r.h)
}

func (m *model) latestNews() string {
	for _, e := range slices.Backward(m.log.until(m.run.Seq)) {
		if e.Notable() {
			return draw.Join(" ", draw.Bold.Paint(draw.Line(e.Task)), e.Describe())
		}
	}
	return ""
}

func (m *model) fork() {
	m.player.playing = false
	req := api.ForkRequest{Run: string(m.run.Trace), At: m.run.Seq}
	names, choices := m.providers(), []string{"as configured"}
	for _, name := range names {
		choices = append(choices, "on "+name)
	}
	m.dialog = &dialog{
		title:   fmt.Sprintf("Fork from event %d", req.At),
		choices: choices,
		verb:    "fork",
		about:   "A new run starts from this moment, under today's configuration, with the approved plan and what was merged by then.",
		submit: func(_ string, choice int) {
			req.Provider = append([]string{""}, names...)[choice]
			call(m, api.Fork, req, func(s core.Status) { m.open(s.Trace) })
		},
	}
}
