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
	early   chan struct{}
	waiting atomic.Int32
	// reviewers counts the reviewers that are being started early.
	reviewers atomic.Int32
}

// beginUrgent notes that a run is waiting for a fill, until done is called.
func (f *fillScheduler) beginUrgent() (done func()) {
	f.waiting.Add(1)
	return func() { f.waiting.Add(-1) }
}

// awaitEarlyTurn waits until an early fill may go ahead. No other may until next is called.
func (f *fillScheduler) awaitEarlyTurn(ctx context.Context) (next func(), err error) {
	select {
	case f.early <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// The first pause lets an urgent fill go first, if its effect was started at the same moment as this one.
	for err = wait.For(ctx, fillPoll); err == nil && f.waiting.Load() > 0; {
		err = wait.For(ctx, fillPoll)
	}
	next = func() { <-f.early }
	if err != nil {
		next()
	}
	return next, err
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
