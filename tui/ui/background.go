package ui

import (
	"context"
	"errors"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/muster/muster/runtime/api"
)

// Result is the outcome of background work, as a function for the root to call on the UI's goroutine.
type Result func()

// Results returns the channel on which the root receives what is posted.
func (h *Host) Results() <-chan Result { return h.results }

// Post has f called on the UI's goroutine, unless ctx ends first. A screen that has moved on cancels its context,
// and so never gets a stale result. Post blocks while the UI is behind.
func (h *Host) Post(ctx context.Context, f func()) {
	unlessCancelled := func() {
		if ctx.Err() == nil {
			f()
		}
	}
	select {
	case h.results <- unlessCancelled:
	case <-ctx.Done():
	}
}

// Go runs work in the background, once the present event has been handled. Bubble Tea runs it, and so restores the
// terminal if it panics.
func (h *Host) Go(work func()) {
	h.Command(func() tea.Msg {
		work()
		return nil
	})
}

// After calls f on the UI's goroutine once a time has passed, unless ctx ends first.
func (h *Host) After(ctx context.Context, d time.Duration, f func()) *time.Timer {
	return time.AfterFunc(d, func() { h.Post(ctx, f) })
}

// Fetch runs work in the background, and then calls done on the UI's goroutine, unless ctx ends first.
func Fetch[T any](ctx context.Context, h *Host, work func() (T, error), done func(T, error)) {
	h.Go(func() {
		value, err := work()
		h.Post(ctx, func() { done(value, err) })
	})
}

// Call sends a request to a daemon. It calls done with the reply, or shows the refusal.
func Call[Req, Reply any](h *Host, client *api.Client, endpoint api.Call[Req, Reply], req Req, done func(Reply)) {
	Request(h, func() (Reply, error) { return endpoint.Do(h.Context, client, req) }, done, func() {})
}

// Request runs work in the background. If that succeeds, it calls done. Otherwise it calls refused and shows the error.
// A dialog that is being submitted stays open until the work is done, so that a refusal loses none of its text.
func Request[Reply any](h *Host, work func() (Reply, error), done func(Reply), refused func()) {
	// The dialog is nil unless the request was made by a dialog's Submit.
	dialog := h.markAwaiting()
	Fetch(h.Context, h, work, func(reply Reply, err error) {
		if errors.Is(err, api.ErrGone) {
			err = errors.New("the daemon is not running: try again once it is back")
		}
		if err != nil {
			refused()
		}
		switch {
		case dialog != nil && dialog == h.dialog: // The dialog is still open.
			dialog.finish(err)
		case err != nil:
			h.Fail(err)
		case dialog != nil: // The dialog was closed before the reply came.
			dialog.markSent()
		}
		if err == nil {
			done(reply)
		}
	})
}
