package worker

import (
	"sync"
	"time"
)

// workClock times a turn, and stands still while the agent waits for a person.
// It is monotonic, so a sleeping laptop does not move it.
type workClock struct {
	mu     sync.Mutex
	before time.Duration // worked until since
	since  time.Time
	waits  int
	called time.Time // when the agent last called one of muster's tools, or was answered
}

func (c *workClock) start() { c.since, c.called = time.Now(), time.Now() }

func (c *workClock) worked() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waits > 0 {
		return c.before
	}
	return c.before + time.Since(c.since)
}

// hold stops the clock until release is called.
func (c *workClock) hold() (release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waits++
	if c.waits == 1 {
		c.before += time.Since(c.since)
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.waits--
		c.since, c.called = time.Now(), time.Now()
	}
}

func (c *workClock) call() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.called = time.Now()
}

func (c *workClock) sinceCall() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(c.called)
}
