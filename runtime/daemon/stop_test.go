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
	h := newHarnessWithoutDaemon(t, "workspace: {teardown: 'touch $OUT/tearing-down; sleep 3600'}", writeAndReport)
	ready, served := make(chan error, 1), make(chan error)
	go func() { served <- Serve(t.Context(), h.client.Paths, "test", func(err error) { ready <- err }) }()
	h.must(<-ready)
	_, err := api.Start.Do(t.Context(), h.client, api.StartRequest{Goal: "Write a file"})
	h.must(err)
	h.until(func(*core.Run) bool { return h.hasOutFile("tearing-down") })

	_, _ = api.Stop.Do(t.Context(), h.client, api.None{}) // The daemon may exit before it has replied.
	// If Serve waited for the teardown, this would block until the test timed out.
	if err := <-served; err != nil && !errors.Is(err, context.DeadlineExceeded) {
		t.Error(err)
	}
}
