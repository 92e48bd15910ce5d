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

// fillScheduler decides which workspace is filled first. To fill a workspace is to write a commit's files into it.
//
// A fill is urgent if a run is waiting for it, and early if it is for an agent that starts before it is needed. Early
// fills happen one at a time, and start only while no urgent one is in progress. In a large repository they would
// otherwise take most of the disk's and the processors' time.
type fillScheduler struct {
	// earlyFill is a semaphore of size one. An early fill holds it while it waits to go next, and while it runs.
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
	for {
		// The first pause lets a reviewer announce itself, if its effect was started at the same moment as this one.
		if err := wait.For(ctx, fillPoll); err != nil {
			return
		}
		if f.reviewers.Load() <= 0 {
			return
		}
	}
}
