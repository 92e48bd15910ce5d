package cluster

import (
	"context"
	"sync"
)

// slot is a lease's share of its worker. It is held while a turn or a check is
// at work, and not by an agent that is idle or waits for a person, which could
// otherwise keep out the very reviewer that it is waiting for.
type slot struct {
	lender *lender

	mu      sync.Mutex
	held    bool
	working int
}

// reserve takes a slot, if one is free, for the work that a new lease is about to get.
func (s *slot) reserve() bool {
	select {
	case s.lender.slots <- struct{}{}:
		s.held = true
		s.lender.touch()
	default:
	}
	return s.held
}

// enter waits for a slot. Whether or not it gets one, exit must follow.
func (s *slot) enter(ctx context.Context, waiting func()) error {
	s.mu.Lock()
	s.working++
	wait := !s.held && !s.reserve()
	s.mu.Unlock()
	if !wait {
		return nil
	}
	waiting()
	return s.regain(ctx)
}

func (s *slot) exit() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.working--
	if s.working == 0 {
		s.giveBack()
	}
}

// regain waits for a slot, and keeps it if there is still work that has none.
func (s *slot) regain(ctx context.Context) error {
	s.mu.Lock()
	held := s.held
	s.mu.Unlock()
	if held {
		return nil
	}
	select {
	case s.lender.slots <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held || s.working == 0 {
		<-s.lender.slots
		return nil
	}
	s.held = true
	s.lender.touch()
	return nil
}

func (s *slot) free() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.giveBack()
}

func (s *slot) giveBack() {
	if s.held {
		s.held = false
		<-s.lender.slots
		s.lender.touch()
	}
}
