package worker

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/muster/muster/runtime/internal/wait"
)

const lanePoll = 5 * time.Millisecond

// fillScheduler gives way to the workspaces that a run is waiting for. Those of agents
// that start early are filled one at a time, while no other is being filled:
// in a large repository they would otherwise take most of the disk and the cores.
type fillScheduler struct {
	early   chan struct{}
	waiting atomic.Int32
}

func (l *fillScheduler) urgent() (done func()) {
	l.waiting.Add(1)
	return func() { l.waiting.Add(-1) }
}

// yield waits for an early fill's turn, which lasts until next is called.
func (l *fillScheduler) yield(ctx context.Context) (next func(), err error) {
	select {
	case l.early <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// The first pause lets through an effect that was started along with this one.
	for err = wait.For(ctx, lanePoll); err == nil && l.waiting.Load() > 0; {
		err = wait.For(ctx, lanePoll)
	}
	next = func() { <-l.early }
	if err != nil {
		next()
	}
	return next, err
}
