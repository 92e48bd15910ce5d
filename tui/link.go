package tui

import (
	"context"
	"errors"
	"fmt"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

const (
	firstRetry = 200 * time.Millisecond
	lastRetry  = 5 * time.Second
)

type linkState int

const (
	connected linkState = iota
	reconnecting
	// resting waits for a key before it starts a daemon, since somebody stopped the last one on purpose.
	resting
)

// link is the connection to the daemon. Its context ends whenever its state changes.
type link struct {
	ctx    context.Context
	cancel context.CancelFunc
	state  linkState
	since  time.Time
	pause  time.Duration // before the next try
}

func (m *model) setLink(state linkState) context.Context {
	m.link.cancel()
	m.link.ctx, m.link.cancel = context.WithCancel(m.ctx)
	m.link.state, m.link.since = state, time.Now()
	return m.link.ctx
}

// attach starts to listen to a daemon that is there.
func (m *model) attach() {
	ctx := m.setLink(connected)
	m.prepare(nil)
	m.spawn(func() {
		m.listen(ctx)
		m.post(ctx, func() {
			// A live run's own log ends too, and only after the events that say why.
			if m.run == nil || m.player != nil {
				m.lose()
			}
		})
	})
}

// lose is called when the daemon has gone.
func (m *model) lose() {
	if time.Since(m.link.since) > lastRetry {
		m.link.pause = 0
	}
	if m.live() && !m.run.State.Ended() && m.run.Paused == "" {
		m.reconnect(reconnecting)
	} else {
		m.reconnect(resting)
	}
}

func (m *model) reconnect(state linkState) {
	ctx, try := m.setLink(state), m.client.Connect
	if state == resting {
		try = func(ctx context.Context) error {
			daemon, err := api.Hello.Do(ctx, m.client, api.Greeting{})
			if err == nil && daemon.Leaving {
				return api.ErrGone
			}
			return err
		}
	} else if m.live() {
		trace := m.run.Trace
		try = func(ctx context.Context) error { return m.client.Reattach(ctx, trace) }
	}
	m.retry(ctx, try)
}

func (m *model) retry(ctx context.Context, try func(context.Context) error) {
	m.link.pause = min(max(2*m.link.pause, firstRetry), lastRetry)
	m.after(ctx, m.link.pause, func() {
		fetch(ctx, m, func() (api.None, error) { return api.None{}, try(ctx) }, func(_ api.None, err error) {
			if err != nil {
				m.fail(err)
				m.retry(ctx, try)
				return
			}
			m.notice = notice{}
			m.attach()
			m.resubscribe()
		})
	})
}

// wake starts a daemon for a person who has pressed a key.
func (m *model) wake() {
	if m.link.state == resting {
		m.link.pause = 0
		m.reconnect(reconnecting)
	}
}

// prepare learns what a new run would meet, and the person's keys.
func (m *model) prepare(then func()) {
	call(m, api.Prepare, api.None{}, func(ready api.Readiness) {
		m.ready, m.keys = ready, newKeymap()
		if ready.Untrusted != nil && m.player == nil {
			m.tell(fmt.Sprintf("muster.yaml is not used until you accept it: press %s to read it.", m.keys.label("trust")))
		}
		m.fail(m.keys.remap(ready.Keys))
		if then != nil {
			then()
		}
	})
}

// bell remembers what has been rung for.
type bell struct {
	items  map[core.ItemID]bool // nil until the inbox has first been read
	moving map[core.TraceID]bool
	inbox  []core.Waiting // of every run
}

// listen hears of every run, until the daemon goes.
func (m *model) listen(ctx context.Context) {
	readInbox := func() {
		if inbox, err := api.Inbox.Do(ctx, m.client, api.None{}); err == nil {
			m.post(ctx, func() { m.hearInbox(inbox) })
		}
	}
	readInbox()
	for pulse, err := range api.Pulses.Each(ctx, m.client, api.None{}) {
		if err != nil {
			return
		}
		m.post(ctx, func() { m.hearPulse(pulse) })
		readInbox()
	}
}

func (m *model) hearInbox(inbox []core.Waiting) {
	known, news := m.bell.items, ""
	m.bell.items, m.bell.inbox = map[core.ItemID]bool{}, inbox
	for _, item := range inbox {
		if m.bell.items[item.ID] = true; known != nil && !known[item.ID] {
			news = string(item.Kind) + ": " + item.Title
		}
	}
	if news != "" {
		m.ring(news)
	}
}

func (m *model) hearPulse(p api.Pulse) {
	if m.bell.moving == nil {
		m.bell.moving = map[core.TraceID]bool{}
	}
	if p.State.Ended() && m.bell.moving[p.Trace] {
		m.ring(fmt.Sprintf("run %s is %s", p.Trace.Short(), p.State))
	}
	if m.bell.moving[p.Trace] = !p.State.Ended(); m.screen == onRuns {
		m.loadRuns()
	}
}

func (m *model) ring(news string) {
	m.do(tea.Raw("\a" + ansi.Notify("muster: "+text.Line(news, 120))))
}

// elsewhere are the items of the runs that are not in view.
func (m *model) elsewhere() (items []core.Waiting) {
	for _, item := range m.bell.inbox {
		if m.run == nil || item.Trace != m.run.Trace {
			items = append(items, item)
		}
	}
	return items
}

// call asks the daemon. A dialog that is being submitted stays open until the
// answer comes, so that a refusal costs the person none of their text.
func call[Req, Reply any](m *model, endpoint api.Call[Req, Reply], req Req, done func(Reply)) {
	d := m.dialog
	if d != nil && d.state == submitting {
		d.state = awaiting
	} else {
		d = nil
	}
	fetch(m.ctx, m, func() (Reply, error) { return endpoint.Do(m.ctx, m.client, req) }, func(reply Reply, err error) {
		open := d != nil && m.dialog == d
		switch {
		case err != nil && open:
			d.state, d.problem = editing, err.Error()
		case errors.Is(err, api.ErrGone):
			m.fail(errors.New("the daemon is not there: try again once it is back"))
		case err != nil:
			m.fail(err)
		default:
			if open {
				m.dialog = nil
			}
			done(reply)
		}
	})
}

// command gives the run in view a command, and says so once it has taken effect.
func (m *model) command(c core.Command, said string) {
	call(m, api.Do, api.DoRequest{Run: string(m.run.Trace), Input: core.Input{Command: c}}, func(core.Status) { m.tell(said) })
}
