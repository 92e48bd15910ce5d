package engine_test

import (
	"errors"
	"iter"
	"sync"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/storage"
)

var errDisk = errors.New("no space left on device")

// disk stands in for the store. It holds the log of one run in memory, and can be told to fail.
type disk struct {
	mu       sync.Mutex
	events   []storage.Event
	decoded  []core.Event
	snapshot storage.Snapshot
	// open lists the run while its stored summary says that it is open.
	open []storage.Run
	// failures is how many of the next commits will fail.
	failures int
}

// diskHandle is one engine's connection to a disk. Once crashed is closed, the engine can store nothing more.
type diskHandle struct {
	*disk
	crashed <-chan struct{}
}

func (h diskHandle) hasCrashed() bool {
	select {
	case <-h.crashed:
		return true
	default:
		return false
	}
}

// failNextCommits makes that many of the next commits fail. With 0, the disk works again.
func (d *disk) failNextCommits(commits int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.failures = commits
}

func (d *disk) eventsAfter(seq uint64) []storage.Event {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.events[seq:]
}

// decodeNew decodes the events that have been stored since its last call.
func (d *disk) decodeNew() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, stored := range d.events[len(d.decoded):] {
		var e core.Event
		err := e.UnmarshalJSON(stored.Data)
		if err != nil {
			return err
		}
		d.decoded = append(d.decoded, e)
	}
	return nil
}

func (d *disk) decodedEvents() []core.Event {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.decoded
}

func (h diskHandle) Commit(batches ...storage.Batch) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.hasCrashed() {
		return storage.ErrClosed
	}
	if h.failures > 0 {
		h.failures--
		return errDisk
	}
	for _, b := range batches {
		if b.Events[0].Seq != uint64(len(h.events))+1 {
			return storage.ErrSequence
		}
		h.events = append(h.events, b.Events...)
		if b.Snapshot != nil {
			h.snapshot = *b.Snapshot
		}
		if b.Summary != nil {
			h.open = nil
			if b.Summary.Open {
				h.open = []storage.Run{{Trace: b.Trace, Summary: *b.Summary}}
			}
		}
	}
	return nil
}

func (h diskHandle) Events(_ string, after uint64) iter.Seq2[storage.Event, error] {
	return func(yield func(storage.Event, error) bool) {
		for _, e := range h.eventsAfter(after) {
			if !yield(e, nil) {
				return
			}
		}
	}
}

func (h diskHandle) Snapshot(string) (storage.Snapshot, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.hasCrashed():
		return storage.Snapshot{}, storage.ErrClosed
	case len(h.events) == 0:
		return storage.Snapshot{}, storage.ErrNoRun
	}
	return h.snapshot, nil
}

func (h diskHandle) OpenRuns() ([]storage.Run, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.open, nil
}
