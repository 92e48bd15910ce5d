package tui

import (
	"context"
	"fmt"
	"time"

	"github.com/muster/muster/runtime/api"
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
			daemon, err := api.Hello.Do(ctx, m.client, api.HelloRequest{})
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
			m.warn(fmt.Sprintf("muster.yaml is not used until you accept it: press %s to read it.", m.keys.label("trust")))
		}
		m.fail(m.keys.remap(ready.Keys))
		if then != nil {
			then()
		}
	})
}
