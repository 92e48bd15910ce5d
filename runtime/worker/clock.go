package worker

import (
	"sync"
	"time"
)

// workClock measures how long an agent has worked in a turn. It is paused while the agent waits for a person.
// It uses the monotonic clock, so the time for which a laptop sleeps does not count.
type workClock struct {
	mu            sync.Mutex
	workedEarlier time.Duration // workedEarlier is the time that was worked up to the latest pause.
	runningSince  time.Time     // runningSince is when the clock was last started or resumed.
	pauses        int           // pauses counts the pauses in progress. The clock runs while there are none.
	lastCall      time.Time     // lastCall is the time of the latest start, noteCall or end of a pause.
}

// start starts the clock. Call it before any other goroutine can use the clock.
func (c *workClock) start() {
	c.runningSince = time.Now()
	c.lastCall = time.Now()
}

func (c *workClock) worked() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses > 0 {
		return c.workedEarlier
	}
	return c.workedEarlier + time.Since(c.runningSince)
}

// pause stops the clock until resume is called.
func (c *workClock) pause() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pauses++
	if c.pauses == 1 {
		c.workedEarlier += time.Since(c.runningSince)
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.pauses--
		c.runningSince = time.Now()
		c.lastCall = time.Now()
	}
}

// noteCall records that the agent has just called one of muster's tools.
func (c *workClock) noteCall() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastCall = time.Now()
}

func (c *workClock) sinceCall() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(c.lastCall)
}
