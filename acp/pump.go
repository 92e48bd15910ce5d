package acp

import (
	"sync"
	"time"
)

// Waking for every line costs more than handling it, so agents that trickle
// output which nobody watches are all read on one tick.
const (
	tick        = 100 * time.Millisecond
	paceWindow  = 5 * tick
	bulkPerTick = 8 << 10 // with more than this, the smallest pipe might fill between ticks

	readSize  = 64 << 10
	drainSize = 1 << 20 // the most that a pipe can hold
)

var readBuffers = sync.Pool{New: func() any { return new([readSize]byte) }}

// pump reads the agent's output until it ends.
func (c *Conn) pump() {
	defer close(c.pumped)
	pace := pace{since: time.Now()}
	for c.Err() == nil {
		if err := c.stdout.await(); err != nil {
			c.end(err)
			return
		}
		if pace.trickles(c.drain(), time.Now()) && !c.isWatched() {
			c.readOnTicks()
			pace.restart(time.Now())
		}
	}
}

// readOnTicks returns when the agent falls silent, floods or is wanted at once.
func (c *Conn) readOnTicks() {
	c.stdout.unlisten()
	for {
		select {
		case <-nextTick():
		case <-c.hurried:
			return
		case <-c.done:
			return
		}
		if n := c.drain(); n == 0 || n >= bulkPerTick || c.isWatched() {
			return
		}
	}
}

// drain delivers what is in the pipe and returns how many bytes that was.
func (c *Conn) drain() (total int) {
	c.reader.mu.Lock()
	defer c.reader.mu.Unlock()
	buf := readBuffers.Get().(*[readSize]byte)
	defer readBuffers.Put(buf)
	for total < drainSize && c.Err() == nil {
		n, err := c.stdout.read(buf[:])
		if err != nil {
			c.reader.finish()
			c.end(err)
		}
		if n == 0 {
			break
		}
		total += n
		c.heard.Store(int64(time.Since(c.began)))
		if err := c.reader.feed(string(buf[:n])); err != nil {
			c.end(err)
		}
	}
	return total
}

// Drain returns once all that the agent has written so far is delivered, and
// has what it writes next read at once.
func (c *Conn) Drain() {
	c.drain()
	c.hurry()
}

func (c *Conn) hurry() {
	select {
	case c.hurried <- struct{}{}:
	default:
	}
}

// SetWatched gives a quick test of whether anybody is looking at the agent's
// output. If so it is delivered at once; if not, up to 100 ms late. Until
// SetWatched is called, nobody is.
func (c *Conn) SetWatched(watched func() bool) { c.watched.Store(&watched) }

func (c *Conn) isWatched() bool {
	watched := c.watched.Load()
	return watched != nil && (*watched)()
}

// pace measures how an agent writes, a window at a time.
type pace struct {
	since        time.Time
	reads, bytes int
}

func (p *pace) restart(now time.Time) { *p = pace{since: now} }

// trickles counts a read. At the end of a window it reports whether reading on
// ticks would have woken less often, without holding the agent up.
func (p *pace) trickles(bytes int, now time.Time) bool {
	p.reads++
	p.bytes += bytes
	elapsed := now.Sub(p.since)
	if elapsed < paceWindow {
		return false
	}
	defer p.restart(now)
	ticks := int(elapsed / tick)
	return p.reads > ticks+ticks/2 && p.bytes/ticks < bulkPerTick
}

var ticker struct {
	sync.Mutex
	next chan struct{}
}

// nextTick returns a channel that closes on the tick which all connections
// share. No timer runs while none is waiting.
func nextTick() <-chan struct{} {
	ticker.Lock()
	defer ticker.Unlock()
	if ticker.next == nil {
		ticker.next = make(chan struct{})
		time.AfterFunc(tick, func() {
			ticker.Lock()
			defer ticker.Unlock()
			close(ticker.next)
			ticker.next = nil
		})
	}
	return ticker.next
}
