// Package footprint gives back the memory that a long-lived process needed only for a burst of work, such as its own
// start or the start of a run.
package footprint

import (
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// trimDelay is how long after a burst memory is given back, which is called a trim.
	trimDelay = 2 * time.Second
	// minTrimInterval keeps trims apart, because each takes about ten milliseconds of CPU time.
	minTrimInterval = 10 * time.Second
)

// gcPercent is low because most of the heap is tables that libraries build at the start and never free. With Go's
// default of 100, garbage would grow to the size of those tables between two collections.
const gcPercent = 25

// KeepSmall sets up a long-lived process to use little memory. Call it once, at the start.
func KeepSmall() {
	setGCPercent(gcPercent)
	TrimSoon()
}

// setGCPercent does nothing if GOGC is set, so that the variable works as it does for other Go programs.
func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

// With more than manyTurns turns in progress, output makes so much garbage that collecting it often would double the
// daemon's CPU time. The agents themselves then take far more memory than the garbage does.
const (
	manyTurns     = 16
	busyGCPercent = 200
)

// busy says that the last call of SetTurns counted more than manyTurns.
var busy atomic.Bool

// SetTurns tells how many agents are in a turn, so that the collector can favour CPU time over memory when many are.
func SetTurns(turns int) {
	isBusy := turns > manyTurns
	percent := gcPercent
	if isBusy {
		percent = busyGCPercent
	}
	wasBusy := busy.Swap(isBusy)
	if wasBusy != isBusy {
		setGCPercent(percent)
	}
}

var trimmer struct {
	sync.Mutex
	timer *time.Timer
	last  time.Time // Memory was last given back at this time.
}

// TrimSoon gives memory back to the system after a short wait. Each call starts the wait again, so call it all through
// a burst of work.
func TrimSoon() {
	trimmer.Lock()
	defer trimmer.Unlock()
	if trimmer.timer != nil {
		trimmer.timer.Stop()
	}
	untilAllowed := minTrimInterval - time.Since(trimmer.last)
	trimmer.timer = time.AfterFunc(max(trimDelay, untilAllowed), trim)
}

func trim() {
	trimmer.Lock()
	trimmer.last = time.Now()
	trimmer.Unlock()
	debug.FreeOSMemory()
	dropProgramPages()
}
