package watch

import (
	"context"
	"sort"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/ui"
)

const (
	playTick           = 100 * time.Millisecond // A player that is playing advances this often.
	minSpeed, maxSpeed = 0.25, 256.0
)

// Player moves a replayed run through its history.
type Player struct {
	Now     time.Time // Now is the moment in view, which may lie between events.
	Speed   float64   // At a Speed of 1, the history plays in real time.
	Playing bool

	run     *Run
	replay  view.Replay
	ticking bool // The timer for the next tick is running.
}

// ReadHistory reads all of an archive's events.
func ReadHistory(ctx context.Context, archive Archive) (*view.History, error) {
	history := view.NewHistory()
	for event, err := range archive.Events(ctx) {
		if err != nil {
			return nil, err
		}
		history.Add(event)
	}
	return history, nil
}

// Replay opens a history at its last moment. The repository is nil for a bundle. The caller closes the run.
func Replay(host *ui.Host, repo *Repository, archive Archive, history *view.History) (*Run, error) {
	player := &Player{Speed: 1}
	last, err := player.replay.After(history.Events)
	if err != nil {
		return nil, err
	}
	run := &Run{Run: last, History: history, Repo: repo, Archive: archive, Player: player, host: host}
	run.Context, run.close = context.WithCancel(host.Context)
	player.run, player.Now = run, last.Updated
	return run, nil
}

// AtEnd reports whether the last event is in view.
func (p *Player) AtEnd() bool { return p.run.Seq == p.run.History.Last() }

// Seek goes to the moment after an event.
func (p *Player) Seek(seq core.Seq) {
	run := p.run
	seq = max(seq, 1)
	if seq != run.Seq {
		moment, err := p.replay.After(run.History.Until(seq))
		if err != nil {
			run.host.Fail(err)
			return
		}
		run.Run = moment
		run.Version++
	}
	p.Now = run.Updated
}

// SeekTime goes to a moment that may lie between events.
func (p *Player) SeekTime(t time.Time) {
	events := p.run.History.Events
	eventsUntilThen := sort.Search(len(events), func(i int) bool { return events[i].Time.After(t) })
	p.Seek(core.Seq(eventsUntilThen))
	if !p.AtEnd() && t.After(p.Now) {
		p.Now = t
	}
}

// Step pauses, and goes forward (1) or back (-1) to the nearest event that matches. If later events have the same time
// as that one, it goes to the last of them. If no event matches, it goes to the end or the start of the history.
func (p *Player) Step(direction int, matches func(core.Event) bool) {
	events, from := p.run.History.Events, p.run.Updated
	p.Playing = false
	// A step back must leave the present instant, or the second loop below would return to where the step began.
	stopsAt := func(e core.Event) bool { return matches(e) && (direction > 0 || !e.Time.Equal(from)) }
	// The event with the sequence number n is at the index n-1.
	i := int(p.run.Seq) - 1 + direction
	for i > 0 && i < len(events) && !stopsAt(events[i]) {
		i += direction
	}
	for i > 0 && i+1 < len(events) && events[i+1].Time.Equal(events[i].Time) {
		i++
	}
	p.Seek(core.Seq(max(i+1, 1)))
}

// SpeedBy multiplies the speed, within limits.
func (p *Player) SpeedBy(factor float64) { p.Speed = min(max(p.Speed*factor, minSpeed), maxSpeed) }

// Toggle plays or pauses. At the end, playing starts from the beginning.
func (p *Player) Toggle() {
	p.Playing = !p.Playing
	if p.Playing && p.AtEnd() {
		p.Seek(1)
	}
	p.tick()
}

// tick schedules the next advance of a player that is playing, unless one is already scheduled.
func (p *Player) tick() {
	if !p.Playing || p.ticking {
		return
	}
	p.ticking = true
	p.run.host.After(p.run.Context, playTick, func() {
		p.ticking = false
		if p.Playing && !p.AtEnd() {
			p.SeekTime(p.nextMoment())
		}
		p.Playing = p.Playing && !p.AtEnd()
		p.tick()
	})
}

// historyIn returns how much of the history is played in a real duration, at the present speed.
func (p *Player) historyIn(playing time.Duration) time.Duration {
	return time.Duration(p.Speed * float64(playing))
}

// nextMoment returns the moment one tick later. A period in which nothing is at work is shortened to one second of
// playing.
func (p *Player) nextMoment() time.Time {
	run := p.run
	next := p.Now.Add(p.historyIn(playTick))
	nextEvent := run.History.Events[run.Seq] // The event with the sequence number n+1 is at the index n.
	beforeNextEvent := nextEvent.Time.Add(-p.historyIn(time.Second))
	idle := run.State.NeedsPerson() || run.State.Ended()
	if idle && beforeNextEvent.After(next) {
		return beforeNextEvent
	}
	return next
}
