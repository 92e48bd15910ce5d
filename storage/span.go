package storage

import (
	"slices"
	"sort"
)

// appendEndSize is the memory that an appendEnd takes.
const appendEndSize = 16

// An appendEnd records the offset and the time at which one Append ended. Times are Unix microseconds and never
// decrease.
type appendEnd struct{ end, time int64 }

// A span is consecutive appends to a stream. Its bytes never change, so a copy of a span can be
// read without a lock while the original grows.
type span struct {
	start int64 // start is the offset in the stream of the first byte of data.
	data  []byte
	ends  []appendEnd
}

func (s span) end() int64 { return s.start + int64(len(s.data)) }

func (s span) last() appendEnd { return s.ends[len(s.ends)-1] }

// memory returns the number of bytes that the span takes.
func (s span) memory() int { return len(s.data) + appendEndSize*len(s.ends) }

// boundary returns the offset at which append i starts.
func (s span) boundary(i int) int64 {
	if i == 0 {
		return s.start
	}
	return s.ends[i-1].end
}

// appendsUpTo counts the appends that end at or before offset. That is also the index of the append that contains
// offset.
func (s span) appendsUpTo(offset int64) int {
	return sort.Search(len(s.ends), func(i int) bool { return s.ends[i].end > offset })
}

// slice returns the appends from i up to j.
func (s span) slice(i, j int) span {
	from, to := s.boundary(i), s.boundary(j)
	return span{start: from, data: s.data[from-s.start : to-s.start], ends: s.ends[i:j]}
}

// from returns the appends from i to the end.
func (s span) from(i int) span { return s.slice(i, len(s.ends)) }

func (s *span) add(data []byte, ends ...appendEnd) {
	if len(data) > cap(s.data)-len(s.data) {
		// append alone would grow a large slice by only a quarter at a time.
		s.data = slices.Grow(s.data, max(len(data), len(s.data)))
	}
	s.data = append(s.data, data...)
	s.ends = append(s.ends, ends...)
}

// addSpan encodes a span. Each append's end and time are stored as differences from the one before, which are small.
func (f *fields) addSpan(s span) {
	f.addNumber(s.start)
	f.addNumber(int64(len(s.ends)))
	previous := appendEnd{end: s.start}
	for _, current := range s.ends {
		f.addNumber(current.end - previous.end)
		f.addNumber(current.time - previous.time)
		previous = current
	}
	f.addBytes(s.data)
}

// readSpan decodes what addSpan encoded.
func (f *fields) readSpan() span {
	s := span{start: f.readNumber()}
	s.ends = make([]appendEnd, f.readNumber())
	current := appendEnd{end: s.start}
	for i := range s.ends {
		current.end += f.readNumber()
		current.time += f.readNumber()
		s.ends[i] = current
	}
	s.data = f.readBytes()
	return s
}
