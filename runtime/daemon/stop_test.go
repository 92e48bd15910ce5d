package daemon

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

func TestStopDoesNotWaitForASlowTeardown(t *testing.T) {
	usual := stopTimeout
	stopTimeout = 100 * time.Millisecond
	defer func() { stopTimeout = usual }()
	w := newHarnessWithoutDaemon(t, "workspace: {teardown: 'touch $OUT/tearing-down; sleep 3600'}", writes)
	ready, served := make(chan error, 1), make(chan error)
	go func() { served <- Serve(t.Context(), w.client.Paths, "test", func(err error) { ready <- err }) }()
	w.must(<-ready)
	_, err := api.Start.Do(t.Context(), w.client, api.StartRequest{Goal: "Write a file"})
	w.must(err)
	w.until(func(*core.Run) bool { return w.has("tearing-down") })

	_, _ = api.Stop.Do(t.Context(), w.client, api.None{}) // The daemon may exit before it has replied.
	if err := <-served; err != nil && !errors.Is(err, context.DeadlineExceeded) {
		t.Error(err)
	}
}
