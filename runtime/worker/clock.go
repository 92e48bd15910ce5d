package worker

import (
	"sync"
	"time"
)

// workClock measures how long an agent has worked in a turn. It is paused while the agent waits for a person.
// It uses the monotonic clock, so the time for which a laptop sleeps does not count.
type workClock struct {
	mu     sync.Mutex
	before time.Duration // before is the time that was worked up to the latest pause.
	since  time.Time     // since is when the clock was last started or resumed.
	waits  int           // waits counts the pauses in progress. The clock runs while there are none.
	called time.Time     // called is when the agent last called one of muster's tools, or got an answer.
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

// pause stops the clock until resume is called.
func (c *workClock) pause() (resume func()) {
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

// noteCall records that the agent has just called one of muster's tools.
func (c *workClock) noteCall() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.called = time.Now()
}

func (c *workClock) sinceCall() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(c.called)
}
