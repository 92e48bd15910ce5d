package daemon

import (
	"context"
	"net/http"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/view"
)

// After an update, a follower pauses this many times as long as the update took, and at most maxViewPause.
// A very large run therefore gets fewer updates, and does not take more of the processor.
const (
	viewPauseFactor = 20
	maxViewPause    = 500 * time.Millisecond
)

type viewHandlers struct{ *daemon }

func (h viewHandlers) register(mux *http.ServeMux) { api.View.Serve(mux, h.view) }

func (h viewHandlers) view(ctx context.Context, _ api.Caller, req api.ViewRequest, send func(view.Update) error) error {
	sent, err := read(h.daemon, req.Run, view.Of)
	if err == nil && sent.Seq != req.Have {
		err = send(sent.Since(&view.Run{}))
	}
	if err != nil || !req.Follow {
		return err
	}
	stored := sent.Seq
	caughtUp := func() error {
		if stored <= sent.Seq {
			return nil
		}
		began := time.Now()
		current, err := read(h.daemon, string(sent.Trace), view.Of)
		if err != nil {
			return err
		}
		update := current.Since(sent)
		rest := time.After(min(viewPauseFactor*time.Since(began), maxViewPause))
		sent = current
		if err := send(update); err != nil {
			return err
		}
		select {
		case <-rest:
		case <-ctx.Done():
		}
		return nil
	}
	for event, err := range h.engine.Follow(ctx, sent.Trace, sent.Seq, caughtUp) {
		if err != nil {
			return err
		}
		stored = core.Seq(event.Seq)
	}
	return nil
}
