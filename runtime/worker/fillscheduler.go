package worker

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/muster/muster/runtime/internal/wait"
)

const (
	fillPoll = 5 * time.Millisecond
	// reviewersHeadStart is the longest that the executor of a later task waits for reviewers to start.
	reviewersHeadStart = 200 * time.Millisecond
)

// fillScheduler gives priority to filling the workspaces that a run is waiting for. The workspaces of agents that
// start early are filled one at a time, and only while no other is being filled. In a large repository they would
// otherwise take most of the disk's and the processors' time.
type fillScheduler struct {
	// earlyFill has room for one value, which is there while an early fill is waiting to go next or is in progress.
	earlyFill chan struct{}
	// urgent counts the fills that a run is waiting for.
	urgent atomic.Int32
	// reviewers counts the reviewers that are being started early.
	reviewers atomic.Int32
}

// beginUrgent notes that a run is waiting for a fill, until done is called.
func (f *fillScheduler) beginUrgent() (done func()) {
	f.urgent.Add(1)
	return func() { f.urgent.Add(-1) }
}

// acquireEarlyFill waits until an early fill may go ahead. No other may until release is called.
func (f *fillScheduler) acquireEarlyFill(ctx context.Context) (release func(), err error) {
	select {
	case f.earlyFill <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	release = func() { <-f.earlyFill }
	for {
		// The first pause lets an urgent fill go first, if its effect was started at the same moment as this one.
		if err := wait.For(ctx, fillPoll); err != nil {
			release()
			return nil, err
		}
		if f.urgent.Load() <= 0 {
			return release, nil
		}
	}
}

// beginReviewer notes that a reviewer is being started early, until done is called.
func (f *fillScheduler) beginReviewer() (done func()) {
	f.reviewers.Add(1)
	return func() { f.reviewers.Add(-1) }
}

// yieldToReviewers lets the reviewers that are starting have the processors for a moment. A task's reviewer is needed
// before the executor of a task that comes after it.
func (f *fillScheduler) yieldToReviewers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, reviewersHeadStart)
	defer cancel()
	for wait.For(ctx, fillPoll) == nil && f.reviewers.Load() > 0 {
		continue
	}
}
