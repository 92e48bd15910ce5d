package storage

import (
	"errors"
	"time"

	bolt "go.etcd.io/bbolt"
)

const (
	// Output must be stored within 250 ms. This delay leaves 50 ms for the flush itself.
	flushDelay = 200 * time.Millisecond
	// retryDelay is the wait after a flush that failed.
	retryDelay = time.Second
	// bufferLimit is how much memory unstored output may use before Append waits for the disk.
	bufferLimit = 2 << 20
)

// An output is the streams of one trace.
type output struct {
	streams []*stream // streams are in the order of their first output.
	byName  map[string]*stream

	unsealed       []*stream // unsealed are the streams that have a tail, with the oldest tail first.
	memory         int       // memory is how much memory all the tails use.
	buffered       int       // buffered is the part of that memory that is not on disk yet.
	journalRecords int       // journalRecords counts the records in the journal.
}

// A stream is what the store keeps in memory about the output of one agent or one check.
type stream struct {
	name          string
	number        uint64 // number is the stream's place in output.streams.
	time          int64  // time is when the stream was last appended to, in Unix microseconds.
	tail          span   // tail is everything that follows the stream's last chunk.
	storedAppends int    // storedAppends counts the tail's appends that are on disk.
}

// A Stream is the output of one agent or one check.
type Stream struct {
	Name string
	Size int64
}

// Append adds data, which should be at most about 256 KiB, to a stream. Readers see it at once. It is stored within 250
// ms, or by the next Commit. When too much is buffered, Append waits for the disk. If writing to the disk is failing,
// it then returns that error, and data is not added.
func (s *Store) Append(trace, name string, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	if trace == "" || len(trace) > bolt.MaxKeySize {
		return errors.New("append output: its trace_id is empty or too long")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.buffered >= bufferLimit && !s.closed {
		if s.flushErr != nil {
			return s.flushErr
		}
		s.mu.Unlock()
		s.flush()
		s.mu.Lock()
	}
	o, err := s.outputOf(trace)
	if err != nil {
		return err
	}
	st := o.streamNamed(name)
	end := appendEnd{
		end:  st.tail.end() + int64(len(data)),
		time: max(time.Now().UnixMicro(), st.time), // Times must not decrease, even if the clock is set back.
	}
	memory := o.add(st, data, end)
	o.buffered += memory
	s.buffered += memory
	s.scheduleFlush(flushDelay)
	if f := s.followers[streamKey{trace, name}]; f != nil {
		f.wake()
	}
	return nil
}

// Streams lists a trace's streams in order of first output.
func (s *Store) Streams(trace string) ([]Stream, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	o, err := s.outputOf(trace)
	if err != nil {
		return nil, err
	}
	streams := make([]Stream, len(o.streams))
	for i, st := range o.streams {
		streams[i] = Stream{Name: st.name, Size: st.tail.end()}
	}
	return streams, nil
}

// outputOf returns a trace's streams, and loads them on first use. The caller holds s.mu.
func (s *Store) outputOf(trace string) (*output, error) {
	if s.closed {
		return nil, ErrClosed
	}
	if o := s.outputs[trace]; o != nil {
		return o, nil
	}
	o := &output{byName: map[string]*stream{}}
	if err := s.file.view(func(tx *bolt.Tx) error { return o.load(tx, trace) }); err != nil {
		return nil, err
	}
	s.outputs[trace] = o
	return o, nil
}

// load reads the list of streams, and rebuilds their tails from the journal.
func (o *output) load(tx *bolt.Tx, trace string) error {
	run := tx.Bucket(tracesBucket).Bucket([]byte(trace))
	if run == nil {
		return nil
	}
	err := forEachValue(run.Bucket(streamsBucket), func(f *fields) {
		st := o.streamNamed(string(f.readBytes()))
		st.tail.start = f.readNumber()
		st.time = f.readNumber()
	})
	if err != nil {
		return err
	}
	gap := false
	err = forEachValue(run.Bucket(journalBucket), func(f *fields) {
		o.journalRecords++
		for len(f.data) > 0 { // A record has a name and a span for each stream that grew.
			st := o.streamNamed(string(f.readBytes()))
			more := f.readSpan()
			gap = gap || more.start != st.tail.end()
			o.add(st, more.data, more.ends...)
			st.storedAppends = len(st.tail.ends)
		}
	})
	if gap {
		return damaged("the output of run " + trace + " has a gap")
	}
	return err
}

// streamNamed returns the stream of that name, and creates it if there is none.
func (o *output) streamNamed(name string) *stream {
	st := o.byName[name]
	if st == nil {
		st = &stream{name: name, number: uint64(len(o.streams))}
		o.streams = append(o.streams, st)
		o.byName[name] = st
	}
	return st
}

// add extends a stream's tail, and returns how much memory that added.
func (o *output) add(st *stream, data []byte, ends ...appendEnd) int {
	if len(st.tail.ends) == 0 {
		o.unsealed = append(o.unsealed, st)
	}
	st.tail.add(data, ends...)
	st.time = st.tail.last().time
	memory := span{data: data, ends: ends}.memory()
	o.memory += memory
	return memory
}
