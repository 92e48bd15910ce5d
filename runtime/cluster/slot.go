package cluster

import (
	"context"
	"sync"
)

// slot is a lease's claim on one of its worker's slots. It is held while a turn or a check is working. An agent that
// is idle or waits for a person does not hold it, or it could keep out the reviewer that it is waiting for.
type slot struct {
	node *workerNode

	mu      sync.Mutex
	held    bool
	working int // working counts the lease's turns and checks that are between enter and exit.
}

// reserve takes a slot, if one is free, for the work that a new lease is about to get.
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
	return s.regain(ctx)
}

func (s *slot) exit() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.working--
	if s.working == 0 {
		s.releaseLocked()
	}
}

// regain waits for a slot. It keeps the slot only if the lease still has work and holds no other.
func (s *slot) regain(ctx context.Context) error {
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
		<-s.node.slots
		return nil
	}
	s.held = true
	s.node.markChanged()
	return nil
}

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
