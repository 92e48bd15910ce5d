package acp

import (
	"sync"
	"time"
)

// An agent's output is read in one of two ways. Usually it is read as soon as it arrives. But waking up for a line
// costs more than handling the line. So if an agent writes many small lines, and nobody is watching its output, that
// output is read only on each tick of a timer. All connections share that timer, so that they wake up together.
const (
	tick       = 100 * time.Millisecond
	rateWindow = 5 * tick // An agent's rate of writing is measured over this long.
	// maxBytesPerTick is the rate from which an agent's output is not read on ticks. At a higher rate, the smallest pipe
	// might fill up between two ticks, and the agent would have to wait.
	maxBytesPerTick = 8 << 10

	readSize  = 16 << 10 // readSize is the most bytes that one system call reads.
	drainSize = 1 << 20  // A drain stops once it has read drainSize bytes. By default, no pipe can hold more.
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
		bytesRead := c.drain()
		ticksAreCheaper := rate.addRead(bytesRead, time.Now())
		if ticksAreCheaper && !c.isWatched() {
			c.readOnTicks()
			rate.restart(time.Now())
		}
	}
}

// readOnTicks reads on the shared tick. It returns when the agent stops writing, when it writes a lot, or when its
// output is needed at once.
func (c *Conn) readOnTicks() {
	c.stdout.removeFromPoller()
	for {
		select {
		case <-nextTick():
		case <-c.readNow:
			return
		case <-c.Done():
			return
		}
		bytesRead := c.drain()
		if bytesRead == 0 || bytesRead >= maxBytesPerTick || c.isWatched() {
			return
		}
	}
}

// drain reads what is in the pipe, delivers it to the handler, and returns how many bytes it read. It does not wait for
// more. Any goroutine may call it, unless it holds the reader's lock.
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

// SetWatched sets the function that reports whether anybody is looking at the agent's output. The function is called
// often, so it must be quick. Output that is watched is delivered at once, and other output up to 100 ms late. By
// default the output is not watched.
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
// wake-ups without making the agent wait. Before the end of a window, it reports false.
func (w *writeRate) addRead(bytes int, now time.Time) bool {
	w.reads++
	w.bytes += bytes
	elapsed := now.Sub(w.since)
	if elapsed < rateWindow {
		return false
	}
	defer w.restart(now)
	ticks := int(elapsed / tick)
	savesWakeUps := w.reads > ticks+ticks/2 // There were more than one and a half reads for each tick.
	fitsInPipe := w.bytes/ticks < maxBytesPerTick
	return savesWakeUps && fitsInPipe
}

// ticker is the timer that all connections share.
var ticker struct {
	sync.Mutex
	next chan struct{} // next is closed on the next tick. It is nil while the timer is not running.
}

// nextTick returns a channel that is closed on the next tick. The timer runs only while a connection waits for it.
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
