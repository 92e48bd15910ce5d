package cluster

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/worker"
)

var errDiskFull = errors.New("its disk is full")

// performOrGiveUp performs an effect. If that fails while the disk is full, it ends the lease without a result. The
// coordinator then gives the work to another worker, as it does when one is lost.
func (l *workerLease) performOrGiveUp(ctx context.Context, e core.Effect) (result, error) {
	done, err := l.perform(ctx, e)
	if err == nil && !done.failed(e) {
		return done, nil
	}
	if hasRoom := l.node.checkDisk(); !hasRoom {
		appendNotification.send(l.channel, output{
			Stream: worker.StreamOf(e), Data: worker.NoticeEntry("The disk of the worker " + l.node.Name + " is full."),
		})
		// The reply is not needed. Any call returns only when everything that was sent before it has arrived, so the
		// notice reaches the coordinator before the lease ends.
		_, _ = privateRulesCall.call(l.ctx, l.channel, none{})
		l.end(errDiskFull)
	}
	return done, err
}

// failed reports whether a result shows anything that a full disk could have caused.
func (r result) failed(e core.Effect) bool {
	if r.Turn != nil {
		lacksSnapshot := e.Process.Role.Writes() && r.Turn.Snapshot == nil
		return r.Turn.Outcome != core.Finished || lacksSnapshot
	}
	if r.Job == nil {
		return false
	}
	checkFailed := slices.ContainsFunc(r.Job.Checks, func(c core.CheckResult) bool { return !c.Passed })
	return r.Job.Error != "" || checkFailed
}

// checkDisk records and reports whether the worker's disk has room. While it has none, the worker takes no work.
func (w *workerNode) checkDisk() (hasRoom bool) {
	full := worker.DiskFull(w.Dir)
	wasFull := w.diskFull.Swap(full)
	if full == wasFull {
		return !full
	}
	w.markChanged()
	if full {
		slog.Warn("the disk is full, so this worker takes no work until there is room", "dir", w.Dir)
	} else {
		slog.Info("the disk has room again")
	}
	return !full
}
