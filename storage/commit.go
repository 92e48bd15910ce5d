package storage

import (
	"fmt"
	"slices"

	bolt "go.etcd.io/bbolt"
)

var (
	eventsBucket = []byte("events")
	orderKey     = []byte("order")
	snapshotKey  = []byte("snapshot")
	summaryKey   = []byte("summary")
)

// An Event is one entry of a run's log. Seq counts from 1.
type Event struct {
	Seq  uint64
	Data []byte
}

// A Snapshot is a run's state after the event Seq.
type Snapshot struct {
	Seq  uint64
	Data []byte
}

// A Summary is what a list of runs shows about one run. Open marks a run that has not ended.
type Summary struct {
	Open bool
	Data []byte
}

// A Batch is a change to one run. The first batch for a trace creates the run.
type Batch struct {
	Trace  string
	Events []Event // The first event must follow the last one that is stored.
	// Snapshot replaces the stored snapshot, unless it is nil.
	Snapshot *Snapshot
	// Summary replaces the stored summary, unless it is nil.
	Summary *Summary
}

// Commit applies the batches in order, in one transaction with all the output appended so far, and returns once that is
// synced. With no batch it stores the output alone.
//
// After an error nothing is applied, the output is still buffered, and the caller may try again. There are two
// exceptions. If the file is damaged, all later writes fail. They also fail if only the transaction's last sync has
// failed, and the batches are then visible to readers.
func (s *Store) Commit(batches ...Batch) error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	// The output of a run that has ended is sealed, so that it no longer takes memory.
	endsRun := func(trace string) bool {
		return slices.ContainsFunc(batches, func(b Batch) bool {
			return b.Trace == trace && b.Summary != nil && !b.Summary.Open
		})
	}
	return s.write(batches, endsRun)
}

// write stores the batches and the buffered output. It seals a run's output if mustSeal returns true for the run, or if
// the run's journal is full. That frees the memory of the output. The caller holds s.writeMu.
func (s *Store) write(batches []Batch, mustSeal func(trace string) bool) error {
	flushes := s.pendingFlushes(mustSeal)
	if len(batches)+len(flushes) == 0 {
		return nil
	}
	err := s.file.update(func(tx *bolt.Tx) error {
		for _, b := range batches {
			if err := b.apply(tx); err != nil {
				return fmt.Errorf("run %q: %w", b.Trace, err)
			}
		}
		for _, f := range flushes {
			if err := f.apply(tx); err != nil {
				return fmt.Errorf("output of run %q: %w", f.trace, err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	s.markFlushed(flushes)
	return nil
}

func (b Batch) apply(tx *bolt.Tx) error {
	run, err := tx.Bucket(tracesBucket).CreateBucketIfNotExists([]byte(b.Trace))
	if err != nil {
		return err
	}
	if run.Get(orderKey) == nil {
		if err := addRun(tx, run, b.Trace); err != nil {
			return err
		}
	}
	events := run.Bucket(eventsBucket)
	if err := appendEvents(events, b.Events); err != nil {
		return err
	}
	if b.Snapshot != nil {
		if b.Snapshot.Seq > events.Sequence() {
			return fmt.Errorf("%w: a snapshot at %d, of %d", ErrSequence, b.Snapshot.Seq, events.Sequence())
		}
		seqAndState := append(keyOf(b.Snapshot.Seq), b.Snapshot.Data...)
		if err := putValue(run, snapshotKey, seqAndState); err != nil {
			return err
		}
	}
	if b.Summary == nil {
		return nil
	}
	return b.Summary.apply(tx, run, b.Trace)
}

// addRun adds a run to the list of runs, as the newest.
func addRun(tx *bolt.Tx, run *bolt.Bucket, trace string) error {
	runs := tx.Bucket(runsBucket)
	order, err := runs.NextSequence()
	if err != nil {
		return err
	}
	if _, err := run.CreateBucket(eventsBucket); err != nil {
		return err
	}
	if err := run.Put(orderKey, keyOf(order)); err != nil {
		return err
	}
	runs.FillPercent = 1 // Keys are only added at the end, so pages need no spare room.
	return runs.Put(keyOf(order), []byte(trace))
}

func appendEvents(b *bolt.Bucket, events []Event) error {
	b.FillPercent = 1 // Keys are only added at the end, so pages need no spare room.
	for _, e := range events {
		next, err := b.NextSequence()
		if err != nil {
			return err
		}
		if e.Seq != next {
			return fmt.Errorf("%w: got %d where %d is next", ErrSequence, e.Seq, next)
		}
		if err := putValue(b, keyOf(e.Seq), e.Data); err != nil {
			return err
		}
	}
	return nil
}

// apply stores the summary, and adds the run to the list of open runs or removes it from that list.
func (s Summary) apply(tx *bolt.Tx, run *bolt.Bucket, trace string) error {
	if err := putValue(run, summaryKey, s.Data); err != nil {
		return err
	}
	open := tx.Bucket(openBucket)
	order := run.Get(orderKey)
	switch {
	case !s.Open:
		return open.Delete(order)
	case open.Get(order) == nil:
		return open.Put(order, []byte(trace))
	}
	return nil
}

func deleteRun(tx *bolt.Tx, trace string) error {
	traces := tx.Bucket(tracesBucket)
	run := traces.Bucket([]byte(trace))
	if run == nil {
		return nil
	}
	if order := run.Get(orderKey); order != nil {
		for _, list := range [][]byte{runsBucket, openBucket} {
			if err := tx.Bucket(list).Delete(order); err != nil {
				return err
			}
		}
	}
	return traces.DeleteBucket([]byte(trace))
}
