package storage

import (
	"bytes"
	"fmt"
	"iter"
	"strings"

	bolt "go.etcd.io/bbolt"
)

// One read transaction gathers at most about this much of a log.
const (
	eventsPerRead = 1024
	bytesPerRead  = 256 << 10
)

// A Run is a trace with its latest summary.
type Run struct {
	Trace string
	Summary
}

// Runs lists runs, newest first: at most limit of them, or all if limit is 0.
func (s *Store) Runs(limit int) ([]Run, error) { return s.list(runsBucket, limit) }

// OpenRuns lists the runs whose summary is Open, newest first.
func (s *Store) OpenRuns() ([]Run, error) { return s.list(openBucket, 0) }

// Newest returns the run that began last, or ErrNoRun.
func (s *Store) Newest() (Run, error) {
	runs, err := s.Runs(1)
	if err != nil {
		return Run{}, err
	}
	if len(runs) == 0 {
		return Run{}, fmt.Errorf("%w: none has been started", ErrNoRun)
	}
	return runs[0], nil
}

// list returns the runs in the bucket named index, newest first. A limit of 0 means all of them.
func (s *Store) list(index []byte, limit int) (runs []Run, err error) {
	err = s.file.view(func(tx *bolt.Tx) error {
		open := tx.Bucket(openBucket)
		c := tx.Bucket(index).Cursor()
		for order, trace := c.Last(); order != nil; order, trace = c.Prev() {
			if limit > 0 && len(runs) >= limit {
				break
			}
			run := tx.Bucket(tracesBucket).Bucket(trace)
			if run == nil {
				return damaged("a listed run is missing")
			}
			data, err := getValue(run, summaryKey)
			if err != nil {
				return err
			}
			summary := Summary{Open: open.Get(order) != nil, Data: data}
			runs = append(runs, Run{Trace: string(trace), Summary: summary})
		}
		return nil
	})
	return runs, err
}

// Resolve returns the one trace that starts with prefix. Otherwise it fails with ErrNoRun or ErrAmbiguous.
func (s *Store) Resolve(prefix string) (string, error) {
	var found []string
	err := s.file.view(func(tx *bolt.Tx) error {
		traces := tx.Bucket(tracesBucket)
		c := traces.Cursor()
		start := []byte(prefix)
		for trace, _ := c.Seek(start); trace != nil && bytes.HasPrefix(trace, start); trace, _ = c.Next() {
			if len(found) == 2 { // Two matches are enough to show that the prefix is ambiguous.
				break
			}
			if traces.Bucket(trace).Get(orderKey) != nil { // A trace that has only output is not a run yet.
				found = append(found, string(trace))
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return "", err
	case len(found) == 0:
		return "", noRun(prefix)
	case len(found) > 1:
		return "", fmt.Errorf("%w %q, such as %s: give more digits", ErrAmbiguous, prefix, strings.Join(found, " and "))
	}
	return found[0], nil
}

// Snapshot returns a run's latest snapshot, or the zero snapshot if it has none. It fails with ErrNoRun for an unknown
// run.
func (s *Store) Snapshot(trace string) (snapshot Snapshot, err error) {
	err = s.viewRun(trace, func(run *bolt.Bucket) error {
		data, err := getValue(run, snapshotKey)
		if data != nil {
			snapshot = Snapshot{Seq: keyPart(data, 0), Data: data[keyPartSize:]} // The seq is stored before the state.
		}
		return err
	})
	return snapshot, err
}

// Events yields a run's events whose seq is greater than after, up to the last one committed. If there is an error,
// such as ErrNoRun, it comes last. No transaction is open while the caller's loop body runs.
func (s *Store) Events(trace string, after uint64) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for seq := after; ; {
			events, err := s.readEventBatch(trace, seq)
			for _, e := range events {
				if !yield(e, nil) {
					return
				}
				seq = e.Seq
			}
			if err != nil {
				yield(Event{}, err)
			}
			if err != nil || len(events) == 0 {
				return
			}
		}
	}
}

// readEventBatch reads the next events whose seq is greater than after, in one transaction. It returns none at the end
// of the log.
func (s *Store) readEventBatch(trace string, after uint64) (events []Event, err error) {
	err = s.viewRun(trace, func(run *bolt.Bucket) error {
		b := run.Bucket(eventsBucket)
		c := b.Cursor()
		size := 0
		seq, lastSeq := after, b.Sequence()
		key, value := c.Seek(keyOf(seq + 1))
		for seq < lastSeq && len(events) < eventsPerRead && size < bytesPerRead {
			seq++
			if key == nil || keyPart(key, 0) != seq {
				return damaged(fmt.Sprintf("event %d of run %s is missing", seq, trace))
			}
			data, err := decodeValue(b, key, value)
			if err != nil {
				return err
			}
			events = append(events, Event{Seq: seq, Data: data})
			size += len(data)
			key, value = c.Next()
		}
		return nil
	})
	return events, err
}

func (s *Store) viewRun(trace string, read func(run *bolt.Bucket) error) error {
	return s.file.view(func(tx *bolt.Tx) error {
		run := tx.Bucket(tracesBucket).Bucket([]byte(trace))
		if run == nil || run.Get(orderKey) == nil {
			return noRun(trace)
		}
		return read(run)
	})
}

func noRun(name string) error { return fmt.Errorf("%w: %q", ErrNoRun, name) }
