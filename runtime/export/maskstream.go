package export

import (
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/transcript"
)

// A long text is scanned for secrets in windows, so that it need not be in memory all at once.
const (
	// overlap is how much text is scanned on each side of the part that is emitted. It is longer than a private key
	// with its header.
	overlap    = 20 << 10
	windowSize = 512 << 10
)

// scanner finds the secrets in a text of any length that comes in pieces.
type scanner struct {
	mask *masker
	// emit is given each part of the text once, in order, with its offset. cuts are all those found in buf, so
	// some may lie outside the part.
	emit func(s string, offset int, cuts []policy.Cut) error

	buf        []byte
	start      int   // start is buf's offset in the text.
	done       int   // done is how much of buf has been emitted.
	boundaries []int // boundaries are the offsets in the text at which a new text may begin.
}

func (s *scanner) Write(p []byte) (int, error) {
	s.buf = append(s.buf, p...)
	if len(s.buf) < windowSize {
		return len(p), nil
	}
	return len(p), s.scan(len(s.buf) - overlap)
}

func (s *scanner) Close() error { return s.scan(len(s.buf)) }

// markBoundary says that what comes next may be a new text, or may continue this one. It is then scanned twice: once
// joined to what came before, and once by itself.
func (s *scanner) markBoundary() { s.boundaries = append(s.boundaries, s.start+len(s.buf)) }

// scan finds the secrets in buf, and emits buf[done:limit]. It then drops the start of buf, and keeps the overlap bytes
// before limit and all that comes after.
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

// findAt returns the secrets in text[from:], with offsets in the whole text. text must start where buf does.
func (s *scanner) findAt(text string, from int) []policy.Cut {
	cuts := s.mask.find(text[from:])
	for i := range cuts {
		cuts[i].Start += s.start + from
		cuts[i].End += s.start + from
	}
	return cuts
}

// diff masks a diff on its way to w. Each line stays, with its leading + or -, so that the hunks' counts of lines
// stay right. The caller must close the writer that is returned.
func (m *masker) diff(w io.Writer) io.WriteCloser {
	lastByte := byte('\n') // lastByte ended the previous piece.
	return &scanner{mask: m, emit: func(s string, offset int, cuts []policy.Cut) error {
		if s == "" {
			return nil
		}
		startsLine := func(i int) bool {
			if i == 0 {
				return lastByte == '\n'
			}
			return s[i-1] == '\n'
		}
		for i, c := range cuts {
			if at := c.Start - offset; at >= 0 && at < len(s) && startsLine(at) {
				cuts[i].Start++ // The line's sign stays.
			}
		}
		lineBreaksAndSigns := func(start, end int) string {
			var kept strings.Builder
			for i := start; i < end; i++ {
				if s[i] == '\n' || startsLine(i) {
					kept.WriteByte(s[i])
				}
			}
			return kept.String()
		}
		_, err := io.WriteString(w, applyCuts(s, offset, cuts, lineBreaksAndSigns))
		lastByte = s[len(s)-1]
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

// scanTranscript is the first pass over a transcript. It finds the secrets in the text of each kind of entry.
func (m *masker) scanTranscript(entries iter.Seq[transcript.Entry]) map[transcript.Kind]*textStream {
	textStreams := map[transcript.Kind]*textStream{}
	var previous transcript.Kind
	for e := range entries {
		if textStreams[e.Kind] == nil {
			textStreams[e.Kind] = m.newTextStream()
		}
		stream := textStreams[e.Kind]
		if e.Text != "" && !e.Continues(previous) {
			stream.markBoundary()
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
		textStreams := m.scanTranscript(entries)
		for e := range entries {
			if stream := textStreams[e.Kind]; stream != nil {
				offset := stream.offset
				stream.offset += len(e.Text)
				e.Text = applyCuts(e.Text, offset, stream.cuts, nil)
			}
			if e.Tool != nil {
				maskAll(m, e.Tool)
			} else if e.Plan != nil {
				maskAll(m, new(e.Plan)) // The copy of the slice shares its steps with e.Plan.
			}
			if !yield(e) {
				return
			}
		}
	}
}
