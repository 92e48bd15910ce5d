package cluster

import (
	"context"
	"sync"
)

// slot says whether a lease holds one of its worker's slots. A lease holds one while a turn or a check is working. It
// gives the slot up while its agent is idle or waits for a person. Otherwise an idle executor could take up the slot
// that its own reviewer needs.
type slot struct {
	node *workerNode

	mu      sync.Mutex
	held    bool
	working int // working counts the lease's turns and checks that are between enter and exit.
}

// reserve takes a slot if one is free, and reports whether the lease now holds one. The caller must hold mu, unless no
// other goroutine has s yet.
func (s *slot) reserve() bool {
	select {
	case s.node.slots <- struct{}{}:
		s.held = true
		s.node.markChanged()
	default:
	}
	return s.held
}

// enter waits for a slot, and first calls onWait if none is free. The caller must call exit afterwards, even if
// enter fails.
func (s *slot) enter(ctx context.Context, onWait func()) error {
	s.mu.Lock()
	s.working++
	hasSlot := s.held || s.reserve()
	s.mu.Unlock()
	if hasSlot {
		return nil
	}
	onWait()
	return s.acquire(ctx)
}

// exit ends what enter began. It gives the slot up if the lease has no other work.
func (s *slot) exit() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.working--
	if s.working == 0 {
		s.releaseLocked()
	}
}

// acquire waits for a slot. It keeps the slot only if the lease still has work and holds no other.
func (s *slot) acquire(ctx context.Context) error {
	s.mu.Lock()
	held := s.held
	s.mu.Unlock()
	if held {
		return nil
	}
	select {
	case s.node.slots <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held || s.working == 0 {
		<-s.node.slots // The slot that was just taken is no longer needed.
		return nil
	}
	s.held = true
	s.node.markChanged()
	return nil
}

// free gives the slot up, even if work is in progress.
func (s *slot) free() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.releaseLocked()
}

func (s *slot) releaseLocked() {
	if s.held {
		s.held = false
		<-s.node.slots
		s.node.markChanged()
	}
}
