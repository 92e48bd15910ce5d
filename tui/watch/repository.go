// Package watch keeps the UI's copies of repositories and runs up to date. Screens read them at each layout.
// The fields of a [Repository] or a [Run] change only on the UI's goroutine.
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
	// Stopped means that the daemon has gone, and that the UI starts no other until a key is pressed. Somebody may have
	// stopped the daemon on purpose.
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
	// Connections counts the times that the link was made. Changes counts those times too, so it is never 0. It also
	// counts each [api.RunChange] from the daemon, which sends one when an open run's state, inbox, fault or unread
	// mark changes. Other changes to a run are not counted. A screen remembers these counts when it loads its data, and
	// loads the data again when they have changed.
	Connections, Changes int

	host        *ui.Host
	onReadiness func(*Repository) // onReadiness is called whenever Ready has been read.
	lifetime    context.Context   // lifetime ends when the repository is closed.
	close       context.CancelFunc
	linkCtx     context.Context // linkCtx ends whenever Link changes.
	endLink     context.CancelFunc
	linkSince   time.Time
	retryIn     time.Duration // retryIn is the latest delay before an attempt to connect.
	followed    []*Run        // These runs are open, and are kept up to date.
	// knownItems holds the ids of the items in Inbox. It is nil until the inbox has first been read.
	knownItems map[core.ItemID]bool
	// latestChanges holds the latest change of each run.
	latestChanges map[core.TraceID]api.RunChange
}

// NewRepository starts to watch a daemon that is running. It calls onReadiness whenever Ready has been read.
func NewRepository(host *ui.Host, client *api.Client, onReadiness func(*Repository)) *Repository {
	r := &Repository{
		Client:        client,
		Drafts:        textbox.NewStore(filepath.Join(client.Paths.State, "drafts.json")),
		host:          host,
		onReadiness:   onReadiness,
		endLink:       func() {},
		latestChanges: map[core.TraceID]api.RunChange{},
	}
	r.lifetime, r.close = context.WithCancel(host.Context)
	r.attach()
	return r
}

// Close stops watching.
func (r *Repository) Close() { r.close() }

// RefreshReadiness asks the daemon again whether a new run could start, updates Ready, and then calls done. If the
// request fails, it shows the error and does not call done.
func (r *Repository) RefreshReadiness(done func()) {
	ui.Call(r.host, r.Client, api.CheckReadiness, api.None{}, func(ready api.Readiness) {
		r.Ready = ready
		r.onReadiness(r)
		done()
	})
}

// StartIfStopped starts a daemon if the last one was stopped. The root calls it when the person presses a key.
func (r *Repository) StartIfStopped() {
	if r.Link == Stopped {
		r.retryIn = 0
		r.restartDaemon()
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
	r.RefreshReadiness(func() {})
	for _, run := range r.followed {
		run.follow()
	}
	r.host.Go(func() {
		r.listen(ctx)
		r.host.Post(ctx, func() {
			// A run that is being followed reports the lost connection itself. It first reads its last events, which say
			// whether the daemon was stopped on purpose.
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
		r.restartDaemon()
	} else {
		r.waitForDaemon()
	}
}

// waitForDaemon connects again once someone else has started a daemon.
func (r *Repository) waitForDaemon() {
	ctx := r.setLink(Stopped)
	r.retry(ctx, func() error { return r.findDaemon(ctx) })
}

// restartDaemon starts a daemon and connects to it. It resumes the followed runs that a crash has paused.
func (r *Repository) restartDaemon() {
	ctx := r.setLink(Reconnecting)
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
	if err == nil && daemon.Exiting {
		return api.ErrGone
	}
	return err
}

// retry calls connect in the background, after ever longer delays, until it succeeds or ctx ends. After a success, it
// attaches to the daemon.
func (r *Repository) retry(ctx context.Context, connect func() error) {
	r.retryIn = min(max(2*r.retryIn, minRetryDelay), maxRetryDelay)
	done := func(_ api.None, err error) {
		if err != nil {
			r.host.Fail(err)
			r.retry(ctx, connect)
			return
		}
		r.host.Notice = ui.Notice{}
		r.attach()
	}
	r.host.After(ctx, r.retryIn, func() {
		ui.Fetch(ctx, r.host, func() (api.None, error) { return api.None{}, connect() }, done)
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
	known := r.knownItems
	r.knownItems = map[core.ItemID]bool{}
	r.Inbox = inbox
	var news string
	for _, item := range inbox {
		r.knownItems[item.ID] = true
		if known != nil && !known[item.ID] {
			news = string(item.Kind) + ": " + item.Title
		}
	}
	if news != "" {
		r.host.RingBell(news)
	}
}

// noteChange records and counts a change of a run. It rings the bell when a run has ended or cannot be stored, and when
// a conversation has a new reply.
func (r *Repository) noteChange(change api.RunChange) {
	before, known := r.latestChanges[change.Trace]
	if known && change.State.Ended() && !before.State.Ended() {
		r.host.RingBell(fmt.Sprintf("run %s is %s", change.Trace.Short(), change.State))
	}
	if known && change.Unread && !before.Unread {
		r.host.RingBell("a reply in conversation " + change.Trace.Short())
	}
	if change.Fault != "" { // The daemon cannot write the run to its store.
		r.host.RingBell(change.Fault)
		r.host.Fail(errors.New(change.Fault))
	}
	r.latestChanges[change.Trace] = change
	r.Changes++
}
