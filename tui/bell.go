package tui

import (
	"context"
	"errors"
	"fmt"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// bell remembers what has been rung for.
type bell struct {
	items  map[core.ItemID]bool // nil until the inbox has first been read
	moving map[core.TraceID]bool
	inbox  []core.InboxEntry // of every run
}

// listen hears of every run, until the daemon goes.
func (m *model) listen(ctx context.Context) {
	readInbox := func() {
		if inbox, err := api.Inbox.Do(ctx, m.client, api.None{}); err == nil {
			m.post(ctx, func() { m.hearInbox(inbox) })
		}
	}
	readInbox()
	for pulse, err := range api.RunChanges.Each(ctx, m.client, api.None{}) {
		if err != nil {
			return
		}
		m.post(ctx, func() { m.hearPulse(pulse) })
		readInbox()
	}
}

func (m *model) hearInbox(inbox []core.InboxEntry) {
	known, news := m.bell.items, ""
	m.bell.items, m.bell.inbox = map[core.ItemID]bool{}, inbox
	for _, item := range inbox {
		m.bell.items[item.ID] = true
		if known != nil && !known[item.ID] {
			news = string(item.Kind) + ": " + item.Title
		}
	}
	if news != "" {
		m.ring(news)
	}
}

func (m *model) hearPulse(p api.RunChange) {
	if m.bell.moving == nil {
		m.bell.moving = map[core.TraceID]bool{}
	}
	if p.State.Ended() && m.bell.moving[p.Trace] {
		m.ring(fmt.Sprintf("run %s is %s", p.Trace.Short(), p.State))
	}
	if p.Fault != "" {
		m.ring(p.Fault)
		m.fail(errors.New(p.Fault))
	}
	m.bell.moving[p.Trace] = !p.State.Ended()
	if m.screen == onRuns {
		m.loadRuns()
	}
}

func (m *model) ring(news string) {
	m.do(tea.Raw("\a" + ansi.Notify("muster: "+text.Line(news, 120))))
}

// elsewhere are the items of the runs that are not in view.
func (m *model) elsewhere() (items []core.InboxEntry) {
	for _, item := range m.bell.inbox {
		if m.run == nil || item.Trace != m.run.Trace {
			items = append(items, item)
		}
	}
	return items
}
