package acp

import (
	"sync"
	"time"
)

// Waking up for a line costs more than handling it. So when agents write many small lines that nobody is
// watching, they are all read together on one shared tick.
const (
	tick        = 100 * time.Millisecond
	rateWindow  = 5 * tick // An agent's rate of writing is measured over this long.
	bulkPerTick = 8 << 10  // With more bytes than this, the smallest pipe might fill up between ticks.

	readSize  = 16 << 10
	drainSize = 1 << 20 // A pipe can hold no more than this.
)

var readBuffers = sync.Pool{New: func() any { return new([readSize]byte) }}

// readLoop reads the agent's output until it ends.
func (c *Conn) readLoop() {
	defer close(c.readLoopDone)
	defer c.rpc.endOnPanic()
	rate := writeRate{since: time.Now()}
	for c.Err() == nil {
		if err := c.stdout.await(); err != nil {
			c.rpc.end(err)
			return
		}
		read := c.drain()
		suitsTicks := rate.addRead(read, time.Now())
		if suitsTicks && !c.isWatched() {
			c.readOnTicks()
			rate.restart(time.Now())
		}
	}
}

// readOnTicks reads on the shared tick. It returns when the agent stops writing, when it writes a lot, or when its
// output is needed at once.
func (c *Conn) readOnTicks() {
	c.stdout.unlisten()
	for {
		select {
		case <-nextTick():
		case <-c.readNow:
			return
		case <-c.Done():
			return
		}
		n := c.drain()
		if n == 0 || n >= bulkPerTick || c.isWatched() {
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
			c.rpc.end(err)
		}
		if n == 0 {
			break
		}
		total += n
		c.noteTraffic()
		if err := c.reader.feed(buf[:n]); err != nil {
			c.rpc.end(err)
		}
	}
	return total
}

// Drain delivers everything that the agent has written so far. The agent's next output is also read without
// waiting for a tick.
func (c *Conn) Drain() {
	c.drain()
	c.stopWaitingForTick()
}

func (c *Conn) stopWaitingForTick() {
	select {
	case c.readNow <- struct{}{}:
	default:
	}
}

// SetWatched sets a quick function that reports whether anybody is looking at the agent's output. Output that is
// watched is delivered at once, and other output up to 100 ms late. By default it is not watched.
func (c *Conn) SetWatched(watched func() bool) { c.watched.Store(&watched) }

func (c *Conn) isWatched() bool {
	watched := c.watched.Load()
	return watched != nil && (*watched)()
}

// writeRate measures how often and how much an agent writes, over one window of time after another.
type writeRate struct {
	since        time.Time
	reads, bytes int
}

func (w *writeRate) restart(now time.Time) { *w = writeRate{since: now} }

// addRead counts a read. At the end of a window, it reports whether reading on ticks would have needed fewer
// wake-ups without making the agent wait.
func (w *writeRate) addRead(bytes int, now time.Time) bool {
	w.reads++
	w.bytes += bytes
	elapsed := now.Sub(w.since)
	if elapsed < rateWindow {
		return false
	}
	defer w.restart(now)
	ticks := int(elapsed / tick)
	savesWakeUps := w.reads > ticks+ticks/2
	fitsInPipe := w.bytes/ticks < bulkPerTick
	return savesWakeUps && fitsInPipe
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
