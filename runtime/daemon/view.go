package daemon

import (
	"context"
	"net/http"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/view"
)

// After an update, the handler pauses for viewPauseFactor times as long as the update took, and at most maxViewPause.
// A very large run therefore gets fewer updates, and does not take more of the processor.
const (
	viewPauseFactor = 20
	maxViewPause    = 500 * time.Millisecond
)

// viewHandlers send a run as clients show it, and then its changes.
type viewHandlers struct{ *daemon }

func (h viewHandlers) register(mux *http.ServeMux) { api.View.Serve(mux, h.view) }

func (h viewHandlers) view(ctx context.Context, _ api.Caller, req api.ViewRequest, send func(view.Update) error) error {
	clientView, err := read(h.daemon, req.Run, view.Of)
	if err != nil {
		return err
	}
	if clientView.Seq != req.Have {
		everything := clientView.Since(&view.Run{}) // The update from an empty view holds the whole view.
		if err := send(everything); err != nil {
			return err
		}
	}
	if !req.Follow {
		return nil
	}
	lastEvent := clientView.Seq
	// Follow calls this whenever it has yielded all stored events, so one update covers many of them.
	sendUpdate := func() error {
		if lastEvent <= clientView.Seq {
			return nil
		}
		began := time.Now()
		current, err := read(h.daemon, string(clientView.Trace), view.Of)
		if err != nil {
			return err
		}
		update := current.Since(clientView)
		pause := time.After(min(viewPauseFactor*time.Since(began), maxViewPause))
		clientView = current
		if err := send(update); err != nil {
			return err
		}
		select {
		case <-pause:
		case <-ctx.Done():
		}
		return nil
	}
	for event, err := range h.engine.Follow(ctx, clientView.Trace, clientView.Seq, sendUpdate) {
		if err != nil {
			return err
		}
		lastEvent = core.Seq(event.Seq)
	}
	return nil
}
