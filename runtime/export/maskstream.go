package export

import (
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/transcript"
)

const (
	// overlap is how much of one window is read again with the next. It is longer than a private key with its header.
	overlap    = 20 << 10
	windowSize = 512 << 10
)

// scanner finds the secrets in a text of any length that comes in pieces.
type scanner struct {
	mask *masker
	// emit is given each part of the text once, in order, with its offset and the cuts that overlap it.
	emit func(s string, offset int, cuts []policy.Cut) error

	buf        []byte
	start      int   // start is buf's offset in the text.
	done       int   // done is how much of buf has been emitted.
	boundaries []int // boundaries are the offsets at which a new text may begin.
}

func (s *scanner) Write(p []byte) (int, error) {
	s.buf = append(s.buf, p...)
	if len(s.buf) < windowSize {
		return len(p), nil
	}
	return len(p), s.scan(len(s.buf) - overlap)
}

func (s *scanner) Close() error { return s.scan(len(s.buf)) }

// boundary marks a place where the text may or may not continue. What follows is scanned both ways.
func (s *scanner) boundary() { s.boundaries = append(s.boundaries, s.start+len(s.buf)) }

// scan finds the secrets in buf, and emits what is left of it up to limit. It keeps the overlap before limit.
func (s *scanner) scan(limit int) error {
	text := string(s.buf)
	cuts := s.findAt(text, 0)
	for i, boundary := range s.boundaries {
		end := len(text)
		if i+1 < len(s.boundaries) {
			end = s.boundaries[i+1] - s.start
		}
		if boundary > s.start {
			cuts = append(cuts, s.findAt(text[:end], boundary-s.start)...)
		}
	}
	err := s.emit(text[s.done:limit], s.start+s.done, policy.Merged(cuts))
	drop := max(limit-overlap, 0)
	s.buf = append(s.buf[:0], text[drop:]...)
	s.start += drop
	s.done = limit - drop
	s.boundaries = slices.DeleteFunc(s.boundaries, func(boundary int) bool { return boundary <= s.start })
	return err
}

func (s *scanner) findAt(text string, from int) []policy.Cut {
	cuts := s.mask.find(text[from:])
	for i := range cuts {
		cuts[i].Start += s.start + from
		cuts[i].End += s.start + from
	}
	return cuts
}

// diff masks a diff on its way to w. Each line stays, with its sign, so that the hunks still add up.
func (m *masker) diff(w io.Writer) io.WriteCloser {
	last := byte('\n')
	return &scanner{mask: m, emit: func(s string, offset int, cuts []policy.Cut) error {
		if s == "" {
			return nil
		}
		startsLine := func(i int) bool { return (i == 0 && last == '\n') || (i > 0 && s[i-1] == '\n') }
		for i, c := range cuts {
			if at := c.Start - offset; at >= 0 && at < len(s) && startsLine(at) {
				cuts[i].Start++ // The line's sign stays.
			}
		}
		_, err := io.WriteString(w, splice(s, offset, cuts, func(start, end int) string {
			var kept strings.Builder
			for i := start; i < end; i++ {
				if s[i] == '\n' || startsLine(i) {
					kept.WriteByte(s[i])
				}
			}
			return kept.String()
		}))
		last = s[len(s)-1]
		return err
	}}
}

// textStream is all the text of one kind in a transcript. A secret can be split
// across its entries, with any amount of other kinds between them.
type textStream struct {
	scanner
	cuts   []policy.Cut // cuts are the secrets that the first pass found.
	offset int          // offset is how much of the text the second pass has masked.
}

func (m *masker) newTextStream() *textStream {
	stream := &textStream{}
	stream.scanner = scanner{mask: m, emit: func(s string, offset int, cuts []policy.Cut) error {
		for _, c := range cuts {
			if c.Start < offset+len(s) && c.End > offset {
				stream.cuts = append(stream.cuts, c)
			}
		}
		return nil
	}}
	return stream
}

// textStreams reads a transcript through and finds the secrets in its texts.
func (m *masker) textStreams(entries iter.Seq[transcript.Entry]) map[transcript.Kind]*textStream {
	textStreams := map[transcript.Kind]*textStream{}
	var previous transcript.Kind
	for e := range entries {
		if textStreams[e.Kind] == nil {
			textStreams[e.Kind] = m.newTextStream()
		}
		stream := textStreams[e.Kind]
		if e.Text != "" && !e.Continues(previous) {
			stream.boundary()
		}
		_, _ = stream.Write([]byte(e.Text)) // A textStream's emit never fails.
		previous = e.Kind
	}
	for _, stream := range textStreams {
		_ = stream.Close()
		stream.cuts = policy.Merged(stream.cuts)
	}
	return textStreams
}

// transcript masks entries. It reads them twice, so that they need not be kept in memory.
func (m *masker) transcript(entries iter.Seq[transcript.Entry]) iter.Seq[transcript.Entry] {
	return func(yield func(transcript.Entry) bool) {
		textStreams := m.textStreams(entries)
		for e := range entries {
			if stream := textStreams[e.Kind]; stream != nil {
				offset := stream.offset
				stream.offset += len(e.Text)
				e.Text = splice(e.Text, offset, stream.cuts, nil)
			}
			if e.Tool != nil {
				maskAll(m, e.Tool)
			} else if e.Plan != nil {
				maskAll(m, new(e.Plan))
			}
			if !yield(e) {
				return
			}
		}
	}
}
