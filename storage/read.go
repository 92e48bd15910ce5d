package storage

import (
	"slices"
	"sort"
	"time"

	bolt "go.etcd.io/bbolt"
)

// End is the offset that asks ReadBackward for the end of the stream.
const End = -1

// A chunk's key is three numbers: the stream's number, the offset at which the chunk ends, and the time at which it
// ends. These constants are indexes of those numbers, for keyPart.
const (
	chunkKeyStream = 0
	chunkKeyTime   = 2
)

// A Part is the bytes of a stream from Start up to End. It holds only whole appends: as many as fit the size that was
// asked for, and at least one if there is any. A stream that does not exist reads as empty.
type Part struct {
	Data       []byte
	Start, End int64
}

// Read reads about maxBytes forward. It starts with the append that contains the byte at the offset given by from.
func (s *Store) Read(trace, name string, from int64, maxBytes int) (Part, error) {
	r, err := s.newReader(trace, name)
	if err != nil {
		return Part{}, err
	}
	from = min(max(from, 0), r.tail.end())
	part := Part{Start: from, End: from}
	for part.End < r.tail.end() {
		sp, err := r.spanAt(part.End)
		if err != nil {
			return Part{}, err
		}
		sp = sp.from(sp.appendsUpTo(part.End))
		room := min(maxBytes-len(part.Data), len(sp.data))
		n := sp.appendsUpTo(sp.start + int64(room)) // This many whole appends fit.
		if part.Data == nil {                       // The first append is returned even if it does not fit.
			part.Start = sp.start
			n = max(n, 1)
		}
		part.Data = append(part.Data, sp.slice(0, n).data...)
		part.End = sp.boundary(n)
		if n < len(sp.ends) {
			break
		}
	}
	return part, nil
}

// ReadBackward reads about maxBytes backward. The result ends with the last append that ends at or before the given
// offset. Pass [End] to read from the end of the stream.
func (s *Store) ReadBackward(trace, name string, before int64, maxBytes int) (Part, error) {
	r, err := s.newReader(trace, name)
	if err != nil {
		return Part{}, err
	}
	if before < 0 || before > r.tail.end() {
		before = r.tail.end()
	}
	return r.readBackward(before, maxBytes)
}

// TailAt reads backward from the last append that was made at or before until.
func (s *Store) TailAt(trace, name string, until time.Time, maxBytes int) (Part, error) {
	r, err := s.newReader(trace, name)
	if err != nil {
		return Part{}, err
	}
	size, err := r.sizeAt(until.UnixMicro())
	if err != nil {
		return Part{}, err
	}
	return r.readBackward(size, maxBytes)
}

// A reader sees a stream as it was at one moment. Everything before its tail is in chunks, which never change.
type reader struct {
	stream
	store *Store
	trace string
}

func (s *Store) newReader(trace, name string) (reader, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := reader{store: s, trace: trace}
	o, err := s.outputOf(trace)
	if err == nil && o.byName[name] != nil {
		r.stream = *o.byName[name]
	}
	return r, err
}

// readBackward returns the last whole appends that end at or before the given offset. It returns as many as fit
// maxBytes, and at least one if there is any.
func (r reader) readBackward(before int64, maxBytes int) (Part, error) {
	var pieces [][]byte
	start, size := before, 0
	for start > 0 {
		sp, err := r.spanAt(start - 1)
		if err != nil {
			return Part{}, err
		}
		sp = sp.slice(0, sp.appendsUpTo(start))
		room := int64(maxBytes - size)
		// first is the earliest append from which the rest of the span fits.
		first := sort.Search(len(sp.ends), func(i int) bool { return sp.end()-sp.boundary(i) <= room })
		if size == 0 { // The last append is returned even if it does not fit.
			first = min(first, max(len(sp.ends)-1, 0))
		}
		sp = sp.from(first)
		pieces = append(pieces, sp.data)
		start = sp.start
		size += len(sp.data)
		if first > 0 {
			break
		}
	}
	slices.Reverse(pieces)
	return Part{Data: slices.Concat(pieces...), Start: start, End: start + int64(size)}, nil
}

// sizeAt returns the size that the stream had at a time, which is given in Unix microseconds.
func (r reader) sizeAt(micros int64) (int64, error) {
	offset := 0 // This becomes the start of the first chunk that ends after the time, or else of the tail.
	if r.tail.start > 0 {
		err := r.viewChunks(func(chunks *bolt.Bucket) error {
			offset = sort.Search(int(r.tail.start), func(offset int) bool {
				key, _ := r.seek(chunks, int64(offset))
				return int64(keyPart(key, chunkKeyTime)) > micros
			})
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	sp, err := r.spanAt(int64(offset))
	firstLater := sort.Search(len(sp.ends), func(i int) bool { return sp.ends[i].time > micros })
	return sp.boundary(firstLater), err
}

// spanAt returns the chunk that holds offset, or else the tail.
func (r reader) spanAt(offset int64) (sp span, err error) {
	if offset >= r.tail.start {
		return r.tail, nil
	}
	err = r.viewChunks(func(chunks *bolt.Bucket) error {
		key, value := r.seek(chunks, offset)
		data, err := decodeValue(chunks, key, value)
		if err != nil {
			return err
		}
		encoded := fields{data: data}
		sp = encoded.readSpan()
		if keyPart(key, chunkKeyStream) != r.number || offset < sp.start || offset >= sp.end() {
			return damaged("part of the output of run " + r.trace + " is missing")
		}
		return nil
	})
	return sp, err
}

// seek finds the chunk that holds offset, which is the stream's first chunk that ends after it.
func (r reader) seek(chunks *bolt.Bucket, offset int64) (key, value []byte) {
	return chunks.Cursor().Seek(keyOf(r.number, uint64(offset)+1))
}

func (r reader) viewChunks(read func(chunks *bolt.Bucket) error) error {
	return r.store.file.view(func(tx *bolt.Tx) error {
		run := tx.Bucket(tracesBucket).Bucket([]byte(r.trace))
		if run == nil || run.Bucket(chunksBucket) == nil {
			return noRun(r.trace) // The run was deleted after the reader was made.
		}
		return read(run.Bucket(chunksBucket))
	})
}
