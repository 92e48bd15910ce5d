package worker

import (
	"context"
	"strings"
	"time"

	"github.com/muster/muster/runtime/internal/wait"
)

const (
	// handOverWait is how long an agent waits for its predecessor's process to end and leave the folder.
	handOverWait = 3 * time.Second
	handOverPoll = 5 * time.Millisecond
)

// claimPreferredDir gets an agent the folder of the session that it continues, if it can. Most providers store a
// session under the path of its folder, and the session's history is full of that path. In another folder the agent
// still works, but it may have to start a new session.
func (w *Worker) claimPreferredDir(ctx context.Context, e request) {
	spec := e.Process.Workspace
	if spec.PreferredDir == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, handOverWait)
	defer cancel()
	for ctx.Err() == nil {
		holder, err := w.Pool.Claim(spec.PreferredDir, spec.Owner)
		// A run's agents own folders under names that start with its id.
		// The holder is empty if there is nothing to wait for.
		heldBySameRun := strings.HasPrefix(holder, string(e.Trace))
		// Another run will not free the folder soon, so only an agent of the same run is waited for.
		if err != nil || !heldBySameRun {
			return
		}
		_ = wait.For(ctx, handOverPoll)
	}
}
