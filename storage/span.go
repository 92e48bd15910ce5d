package storage

import (
	"slices"
	"sort"
)

// markSize is the memory that a mark takes.
const markSize = 16

// A mark is where and when one Append ended. Times are Unix microseconds, and never fall.
type mark struct{ end, time int64 }

// A span is consecutive appends to a stream. Its bytes never change, so a copy of a span can be
// read without a lock while the original grows.
type span struct {
	start int64
	data  []byte
	marks []mark
}

func (s span) end() int64 { return s.start + int64(len(s.data)) }

func (s span) last() mark { return s.marks[len(s.marks)-1] }

// weight is the memory that the span takes.
func (s span) weight() int { return len(s.data) + markSize*len(s.marks) }

// boundary is the offset at which append i starts.
func (s span) boundary(i int) int64 {
	if i == 0 {
		return s.start
	}
	return s.marks[i-1].end
}

// index counts the appends that end at or before offset, and so is the one that holds it.
func (s span) index(offset int64) int {
	return sort.Search(len(s.marks), func(i int) bool { return s.marks[i].end > offset })
}

// slice is the appends from i up to j.
func (s span) slice(i, j int) span {
	from, to := s.boundary(i), s.boundary(j)
	return span{from, s.data[from-s.start : to-s.start], s.marks[i:j]}
}

func (s span) from(i int) span { return s.slice(i, len(s.marks)) }

func (s *span) add(data []byte, marks ...mark) {
	if len(data) > cap(s.data)-len(s.data) {
		// Left to append, a large slice would grow by a quarter at a time.
		s.data = slices.Grow(s.data, max(len(data), len(s.data)))
	}
	s.data = append(s.data, data...)
	s.marks = append(s.marks, marks...)
}

func (f *fields) addSpan(s span) {
	f.addNumber(s.start)
	f.addNumber(int64(len(s.marks)))
	previous := mark{end: s.start}
	for _, m := range s.marks {
		f.addNumber(m.end - previous.end)
		f.addNumber(m.time - previous.time)
		previous = m
	}
	f.addBytes(s.data)
}

func (f *fields) span() span {
	s := span{start: f.number()}
	s.marks = make([]mark, f.number())
	m := mark{end: s.start}
	for i := range s.marks {
		m.end += f.number()
		m.time += f.number()
		s.marks[i] = m
	}
	s.data = f.bytes()
	return s
}
