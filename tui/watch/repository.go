// Package watch keeps the UI's copies of repositories and runs up to date. Screens read them at each layout.
// There can be any number of each. Their fields change only on the UI's goroutine.
package watch

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/textbox"
	"github.com/muster/muster/tui/ui"
)

const (
	minRetryDelay = 200 * time.Millisecond
	maxRetryDelay = 5 * time.Second
)

// Link is the state of the connection to a daemon.
type Link int

// The states of a link.
const (
	Connected Link = iota
	Reconnecting
	// Stopped waits for a key before it starts a daemon, because somebody may have stopped the last one on purpose.
	Stopped
)

// Repository is what the UI knows of one repository's daemon.
type Repository struct {
	Client *api.Client
	Drafts *textbox.Store
	// Ready says whether a new run could start. It is zero until the daemon has first answered.
	Ready api.Readiness
	// Inbox holds the items of all its runs, most urgent first.
	Inbox []core.InboxEntry
	Link  Link
	// Connections counts the times that the link was made, and Changes the changes to any run's state or inbox.
	// A screen that sees another number loads its data again.
	Connections, Changes int

	host      *ui.Host
	prepared  func(*Repository) // prepared is called whenever Ready has been read.
	lifetime  context.Context   // lifetime ends when the repository is closed.
	close     context.CancelFunc
	linkCtx   context.Context // linkCtx ends whenever Link changes.
	endLink   context.CancelFunc
	linkSince time.Time
	retryIn   time.Duration // retryIn is the latest delay before an attempt to connect.
	followed  []*Run
	items     map[core.ItemID]bool // items is nil until the inbox has first been read.
	// states holds the latest change of each run.
	states map[core.TraceID]api.RunChange
}

// NewRepository starts to watch a daemon that is running. It calls prepared whenever Ready has been read.
func NewRepository(host *ui.Host, client *api.Client, prepared func(*Repository)) *Repository {
	r := &Repository{
		Client:   client,
		Drafts:   textbox.NewStore(filepath.Join(client.Paths.State, "drafts.json")),
		host:     host,
		prepared: prepared,
		endLink:  func() {},
		states:   map[core.TraceID]api.RunChange{},
	}
	r.lifetime, r.close = context.WithCancel(host.Context)
	r.attach()
	return r
}

// Close stops watching.
func (r *Repository) Close() { r.close() }

// Prepare asks the daemon again whether a new run could start, and then calls done.
func (r *Repository) Prepare(done func()) {
	ui.Call(r.host, r.Client, api.Prepare, api.None{}, func(ready api.Readiness) {
		r.Ready = ready
		r.prepared(r)
		done()
	})
}

// StartIfStopped starts a daemon if the last one was stopped. The root calls it when the person presses a key.
func (r *Repository) StartIfStopped() {
	if r.Link == Stopped {
		r.retryIn = 0
		r.reconnect(Reconnecting)
	}
}

// setLink changes the link's state, and ends the work of the old state. It returns the context for the new one.
func (r *Repository) setLink(link Link) context.Context {
	r.endLink()
	r.linkCtx, r.endLink = context.WithCancel(r.lifetime)
	r.Link, r.linkSince = link, time.Now()
	return r.linkCtx
}

// attach starts to read from a daemon that is known to be running.
func (r *Repository) attach() {
	ctx := r.setLink(Connected)
	r.Connections++
	r.Changes++
	r.Prepare(func() {})
	for _, run := range r.followed {
		run.follow()
	}
	r.host.Go(func() {
		r.listen(ctx)
		r.host.Post(ctx, func() {
			// A run that is being followed reports the lost connection itself. It first reads its last events, which say whether
			// the daemon was stopped on purpose.
			if len(r.followed) == 0 {
				r.connectionLost()
			}
		})
	})
}

// connectionLost is called when the daemon has gone. A new daemon is started only if a followed run was still in
// progress.
func (r *Repository) connectionLost() {
	// After a connection that lasted a while, the delays start again from the shortest.
	if time.Since(r.linkSince) > maxRetryDelay {
		r.retryIn = 0
	}
	if slices.ContainsFunc(r.followed, func(run *Run) bool { return !run.History.Stopped() }) {
		r.reconnect(Reconnecting)
	} else {
		r.reconnect(Stopped)
	}
}

// reconnect tries to get a connection back. With Stopped, it only waits for someone else to start a daemon. With
// Reconnecting, it starts one, and reattaches the followed runs that had not stopped.
func (r *Repository) reconnect(link Link) {
	ctx := r.setLink(link)
	if link == Stopped {
		r.retry(ctx, func() error { return r.findDaemon(ctx) })
		return
	}
	var traces []core.TraceID
	for _, run := range r.followed {
		if !run.History.Stopped() {
			traces = append(traces, run.Trace)
		}
	}
	r.retry(ctx, func() error {
		if err := r.Client.Connect(ctx); err != nil {
			return err
		}
		for _, trace := range traces {
			if err := r.Client.Reattach(ctx, trace); err != nil {
				return err
			}
		}
		return nil
	})
}

// findDaemon succeeds if someone else has started a daemon.
func (r *Repository) findDaemon(ctx context.Context) error {
	daemon, err := api.Hello.Do(ctx, r.Client, api.HelloRequest{})
	if err == nil && daemon.Leaving {
		return api.ErrGone
	}
	return err
}

// retry calls connect in the background, after ever longer delays, until it succeeds or ctx ends.
func (r *Repository) retry(ctx context.Context, connect func() error) {
	r.retryIn = min(max(2*r.retryIn, minRetryDelay), maxRetryDelay)
	r.host.After(ctx, r.retryIn, func() {
		ui.Fetch(ctx, r.host, func() (api.None, error) { return api.None{}, connect() }, func(_ api.None, err error) {
			if err != nil {
				r.host.Fail(err)
				r.retry(ctx, connect)
				return
			}
			r.host.Notice = ui.Notice{}
			r.attach()
		})
	})
}

// listen receives the changes to every run, until the connection is lost. It runs in the background.
func (r *Repository) listen(ctx context.Context) {
	readInbox := func() {
		if inbox, err := api.Inbox.Do(ctx, r.Client, api.None{}); err == nil {
			r.host.Post(ctx, func() { r.setInbox(inbox) })
		}
	}
	readInbox()
	for change, err := range api.RunChanges.Each(ctx, r.Client, api.None{}) {
		if err != nil {
			return
		}
		r.host.Post(ctx, func() { r.noteChange(change) })
		readInbox()
	}
}

// setInbox replaces the inbox, and rings the bell if an item is new.
func (r *Repository) setInbox(inbox []core.InboxEntry) {
	known, news := r.items, ""
	r.items, r.Inbox = map[core.ItemID]bool{}, inbox
	for _, item := range inbox {
		r.items[item.ID] = true
		if known != nil && !known[item.ID] {
			news = string(item.Kind) + ": " + item.Title
		}
	}
	if news != "" {
		r.host.RingBell(news)
	}
}

// noteChange rings the bell when a run has ended or cannot be stored, and when a conversation has a new reply.
func (r *Repository) noteChange(change api.RunChange) {
	before, known := r.states[change.Trace]
	if known && change.State.Ended() && !before.State.Ended() {
		r.host.RingBell(fmt.Sprintf("run %s is %s", change.Trace.Short(), change.State))
	}
	if known && change.Unread && !before.Unread {
		r.host.RingBell("a reply in conversation " + change.Trace.Short())
	}
	if change.Fault != "" {
		r.host.RingBell(change.Fault)
		r.host.Fail(errors.New(change.Fault))
	}
	r.states[change.Trace] = change
	r.Changes++
}
