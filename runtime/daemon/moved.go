package daemon

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/engine"
)

// moveGuard stops the daemon when its checkout has been renamed or removed. Every git command fails from then on, and
// those failures must not count against the runs. The runs are paused instead, and continue under the next daemon.
type moveGuard struct {
	engine.Worker
	daemon *daemon
}

// Perform passes an effect on, and then looks whether the checkout is still there. If it is gone, Perform stops the
// daemon, which pauses every run and so ends ctx.
func (g moveGuard) Perform(ctx context.Context, env []string, e core.Effect) core.Command {
	result := g.Worker.Perform(ctx, env, e)
	if result == nil { // There is no failure to hold back, as when the effect was cancelled.
		return nil
	}
	_, err := os.Stat(g.daemon.repo.CommonDir())
	checkoutIsGone := errors.Is(err, fs.ErrNotExist)
	if !checkoutIsGone {
		return result
	}
	wasStopping := g.daemon.stopping.Swap(true)
	if !wasStopping {
		slog.Warn("stopping, because the checkout has been moved or removed", "path", g.daemon.paths.Repo)
	}
	g.daemon.beginStop()
	switch end := result.(type) {
	case core.JobEnded:
		<-ctx.Done() // The pause cancels the job, which is then done again when the run resumes.
		return nil
	case core.TurnEnded:
		if end.Outcome != core.Finished {
			<-ctx.Done() // The turn is reported as interrupted by the pause, so that it does not count as a failure.
			end.Outcome = core.Interrupted
		}
		return end
	}
	return result
}
