package storage

import (
	"time"

	bolt "go.etcd.io/bbolt"
)

const (
	// A trace's output is sealed, which moves it from the journal into compressed chunks, at this size or at this many
	// journal records. These limits bound the memory that a live run holds, and the time that its first read takes after a
	// crash.
	sealSize    = 1 << 20
	sealRecords = 512
	// chunkSize is the most that a seek decompresses, unless a single append is larger.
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
	case due && s.timer == nil:
		s.timer = time.AfterFunc(delay, s.flush)
	case !due && s.timer != nil:
		s.timer.Stop()
		s.timer = nil
	}
}

// flush stores the buffered output. If that fails, it keeps the error for Append to report and tries again later.
func (s *Store) flush() {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	if s.timer != nil {
		s.timer.Stop()
		s.timer = nil
	}
	s.mu.Unlock()

	err := s.write(nil, func(string) bool { return false })

	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = err
	s.scheduleFlush(retryDelay)
}

// pickOutput returns a flush for each trace that has output to store or to seal.
func (s *Store) pickOutput(ended func(trace string) bool) []flush {
	s.mu.Lock()
	defer s.mu.Unlock()
	var flushes []flush
	for trace, o := range s.outputs {
		isFinal := o.memory > 0 && ended(trace)
		if o.buffered == 0 && !isFinal {
			continue
		}
		f := flush{trace: trace, buffered: o.buffered, seal: isFinal || o.memory >= sealSize || o.records >= sealRecords}
		f.streams = make([]stream, 0, len(o.unsealed))
		for _, st := range o.unsealed {
			if f.seal || st.journaled < len(st.tail.ends) {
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
		return f.record(journal)
	}
	for _, st := range f.streams {
		if err := st.seal(run); err != nil {
			return err
		}
	}
	return run.DeleteBucket(journalBucket)
}

// record adds the appends that are not on disk yet to the journal, as one record.
func (f flush) record(journal *bolt.Bucket) error {
	record := fields{make([]byte, 0, f.buffered)}
	for _, st := range f.streams {
		record.addBytes([]byte(st.name))
		record.addSpan(st.tail.from(st.journaled))
	}
	number, err := journal.NextSequence()
	if err != nil {
		return err
	}
	journal.FillPercent = 1
	return put(journal, keyOf(number), record.data)
}

// seal stores the stream's tail as chunks.
func (st stream) seal(run *bolt.Bucket) error {
	chunks, err := run.CreateBucketIfNotExists(chunksBucket)
	if err != nil {
		return err
	}
	var value fields
	for rest := st.tail; len(rest.ends) > 0; value.data = value.data[:0] {
		n := max(rest.index(rest.start+chunkSize), 1)
		chunk := rest.slice(0, n)
		value.addSpan(chunk)
		if err := put(chunks, keyOf(st.number, uint64(chunk.end()), uint64(chunk.last().time)), value.data); err != nil {
			return err
		}
		rest = rest.from(n)
	}
	streams, err := run.CreateBucketIfNotExists(streamsBucket)
	if err != nil {
		return err
	}
	value.addBytes([]byte(st.name))
	value.addNumber(st.tail.end())
	value.addNumber(st.time)
	return put(streams, keyOf(st.number), value.data)
}

// markFlushed records in memory that the flushes are on disk.
func (s *Store) markFlushed(flushes []flush) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range flushes {
		o := s.outputs[f.trace]
		o.buffered -= f.buffered
		s.buffered -= f.buffered
		o.records++
		for _, stored := range f.streams {
			o.streams[stored.number].journaled = len(stored.tail.ends)
		}
		if f.seal {
			o.dropStored()
		}
	}
	s.failure = nil
	s.scheduleFlush(flushDelay)
}

// dropStored leaves in each tail only what was appended while the rest was being sealed.
func (o *output) dropStored() {
	unsealed := o.unsealed
	o.unsealed, o.memory, o.records = nil, 0, 0
	for _, st := range unsealed {
		rest := st.tail.from(st.journaled)
		st.tail, st.journaled = span{start: rest.start}, 0
		if len(rest.ends) > 0 {
			o.add(st, rest.data, rest.ends...)
		}
	}
}
