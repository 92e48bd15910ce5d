package storage

import (
	"time"

	bolt "go.etcd.io/bbolt"
)

const (
	// A trace's output is sealed when its tails use sealSize bytes of memory, or its journal has sealRecords records.
	// Sealing moves the output from the journal into compressed chunks. These limits bound the memory that a live run
	// holds, and the time that its first read takes after a crash.
	sealSize    = 1 << 20
	sealRecords = 512
	// chunkSize is the most output that one chunk holds, unless a single append is larger. A seek decompresses one
	// chunk.
	chunkSize = 64 << 10
)

var (
	journalBucket = []byte("journal")
	streamsBucket = []byte("streams")
	chunksBucket  = []byte("chunks")
)

// A flush is the output of one trace that goes into a transaction.
type flush struct {
	trace    string
	seal     bool     // The output goes into chunks, and not into the journal.
	buffered int      // buffered is the memory used by the part of this output that is not on disk yet.
	streams  []stream // These are copies, because appends continue during the transaction.
}

// scheduleFlush starts the flush timer if output is buffered, and stops it if none is. The caller holds s.mu.
func (s *Store) scheduleFlush(delay time.Duration) {
	due := s.buffered > 0 && !s.closed
	switch {
	case due && s.flushTimer == nil:
		s.flushTimer = time.AfterFunc(delay, s.flush)
	case !due && s.flushTimer != nil:
		s.flushTimer.Stop()
		s.flushTimer = nil
	}
}

// flush stores the buffered output. If that fails, it keeps the error for Append to report and tries again later.
func (s *Store) flush() {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	s.mu.Lock()
	if s.flushTimer != nil {
		s.flushTimer.Stop()
		s.flushTimer = nil
	}
	s.mu.Unlock()

	sealNoRun := func(string) bool { return false }
	err := s.write(nil, sealNoRun)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.flushErr = err
	s.scheduleFlush(retryDelay) // After a success, markFlushed has already scheduled any further flush.
}

// pendingFlushes returns a flush for each trace that has output to store or to seal.
func (s *Store) pendingFlushes(mustSeal func(trace string) bool) []flush {
	s.mu.Lock()
	defer s.mu.Unlock()
	var flushes []flush
	for trace, o := range s.outputs {
		forcedSeal := o.memory > 0 && mustSeal(trace)
		if o.buffered == 0 && !forcedSeal {
			continue
		}
		journalFull := o.memory >= sealSize || o.journalRecords >= sealRecords
		f := flush{trace: trace, buffered: o.buffered, seal: forcedSeal || journalFull}
		f.streams = make([]stream, 0, len(o.unsealed))
		for _, st := range o.unsealed {
			if f.seal || st.storedAppends < len(st.tail.ends) {
				f.streams = append(f.streams, *st)
			}
		}
		flushes = append(flushes, f)
	}
	return flushes
}

func (f flush) apply(tx *bolt.Tx) error {
	run, err := tx.Bucket(tracesBucket).CreateBucketIfNotExists([]byte(f.trace))
	if err != nil {
		return err
	}
	journal, err := run.CreateBucketIfNotExists(journalBucket)
	if err != nil {
		return err
	}
	if !f.seal {
		return f.addToJournal(journal)
	}
	for _, st := range f.streams {
		if err := st.seal(run); err != nil {
			return err
		}
	}
	return run.DeleteBucket(journalBucket)
}

// addToJournal adds the appends that are not on disk yet to the journal, as one record.
func (f flush) addToJournal(journal *bolt.Bucket) error {
	record := fields{data: make([]byte, 0, f.buffered)}
	for _, st := range f.streams {
		record.addBytes([]byte(st.name))
		record.addSpan(st.tail.from(st.storedAppends))
	}
	number, err := journal.NextSequence()
	if err != nil {
		return err
	}
	journal.FillPercent = 1 // Keys are only added at the end, so pages need no spare room.
	return putValue(journal, keyOf(number), record.data)
}

// seal stores the stream's tail as chunks, and then the stream's name, size and time.
func (st stream) seal(run *bolt.Bucket) error {
	chunks, err := run.CreateBucketIfNotExists(chunksBucket)
	if err != nil {
		return err
	}
	var value fields
	rest := st.tail
	for len(rest.ends) > 0 {
		count := max(rest.appendsUpTo(rest.start+chunkSize), 1) // An append is never split between chunks.
		chunk := rest.slice(0, count)
		value.addSpan(chunk)
		key := keyOf(st.number, uint64(chunk.end()), uint64(chunk.last().time))
		if err := putValue(chunks, key, value.data); err != nil {
			return err
		}
		value.data = value.data[:0] // The buffer is reused for the next value.
		rest = rest.from(count)
	}
	streams, err := run.CreateBucketIfNotExists(streamsBucket)
	if err != nil {
		return err
	}
	value.addBytes([]byte(st.name))
	value.addNumber(st.tail.end())
	value.addNumber(st.time)
	return putValue(streams, keyOf(st.number), value.data)
}

// markFlushed records in memory that the flushes are on disk.
func (s *Store) markFlushed(flushes []flush) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range flushes {
		o := s.outputs[f.trace]
		o.buffered -= f.buffered
		s.buffered -= f.buffered
		o.journalRecords++
		for _, stored := range f.streams {
			o.streams[stored.number].storedAppends = len(stored.tail.ends)
		}
		if f.seal {
			o.dropStored()
		}
	}
	s.flushErr = nil
	s.scheduleFlush(flushDelay)
}

// dropStored leaves in each tail only what was appended while the rest was being sealed.
func (o *output) dropStored() {
	unsealed := o.unsealed
	o.unsealed = nil
	o.memory = 0
	o.journalRecords = 0
	for _, st := range unsealed {
		rest := st.tail.from(st.storedAppends)
		st.tail = span{start: rest.start}
		st.storedAppends = 0
		if len(rest.ends) > 0 {
			o.add(st, rest.data, rest.ends...)
		}
	}
}
