// Package footprint keeps a long-lived process small, without slowing its bursts of work, such as its own start or the
// start of a run. It gives back the memory that only a burst needed.
package footprint

import (
	"os"
	"runtime/debug"
	"sync"
	"time"
)

const (
	// trimDelay is how long after a burst memory is given back, which is called a trim.
	trimDelay = 2 * time.Second
	// minTrimInterval keeps trims apart, because each takes about ten milliseconds of CPU time.
	minTrimInterval = 10 * time.Second
)

// These are settings of the garbage collector, as the variable GOGC would give them.
const (
	// restGCPercent is low because most of the heap is tables that libraries build at the start and never free. With
	// Go's default of 100, garbage would grow to the size of those tables between two collections.
	restGCPercent = 25
	// burstGCPercent applies until the trim. With restGCPercent, collections would take a third of a burst's CPU time.
	burstGCPercent = 100
	// busyGCPercent applies while more than manyTurns turns are in progress. Output then makes so much garbage that
	// collecting it often would double the daemon's CPU time. The agents take far more memory than the garbage does.
	busyGCPercent = 200
	manyTurns     = 16
)

// process is the state of this process.
var process workload

// workload is what a process is doing, as far as its use of memory depends on that.
type workload struct {
	mu        sync.Mutex
	inBurst   bool
	turns     int
	gcPercent int // gcPercent is the setting that the collector was last given.
	trimTimer *time.Timer
	lastTrim  time.Time
}

// NoteBurst says that the process is in a burst of work. Memory is given back after a short wait. Each call starts the
// wait again, so call it all through the burst. A long-lived process also calls it when it starts.
func NoteBurst() {
	process.mu.Lock()
	defer process.mu.Unlock()
	process.inBurst = true
	process.tuneCollector()
	if process.trimTimer != nil {
		process.trimTimer.Stop()
	}
	untilAllowed := minTrimInterval - time.Since(process.lastTrim)
	process.trimTimer = time.AfterFunc(max(trimDelay, untilAllowed), trim)
}

// SetTurns tells how many agents are in a turn, so that the collector can favour CPU time over memory when many are.
func SetTurns(turns int) {
	process.mu.Lock()
	defer process.mu.Unlock()
	process.turns = turns
	process.tuneCollector()
}

// trim ends a burst, and gives memory back to the system.
func trim() {
	process.mu.Lock()
	process.inBurst = false
	process.lastTrim = time.Now()
	process.tuneCollector()
	process.mu.Unlock()
	debug.FreeOSMemory()
	dropProgramPages()
}

// tuneCollector gives the collector the setting for the workload. It does nothing if GOGC is set, so that the variable
// works as it does for other Go programs. It is called with w.mu held.
func (w *workload) tuneCollector() {
	percent := restGCPercent
	switch {
	case w.turns > manyTurns:
		percent = busyGCPercent
	case w.inBurst:
		percent = burstGCPercent
	}
	if percent != w.gcPercent && os.Getenv("GOGC") == "" {
		w.gcPercent = percent
		debug.SetGCPercent(percent)
	}
}
