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
	// reach is more than the longest secret, a private key, with what gives it away.
	reach  = 20 << 10
	window = 512 << 10
)

// scanner finds the secrets in a text of any length that comes in pieces.
type scanner struct {
	mask *masker
	// settle is given each stretch of the text once, in order, with its offset and the cuts that touch it.
	settle func(s string, offset int, cuts []policy.Cut) error

	buf   []byte
	start int   // the offset of buf
	done  int   // how much of buf is settled
	seams []int // offsets at which a new text may begin
}

func (s *scanner) Write(p []byte) (int, error) {
	s.buf = append(s.buf, p...)
	if len(s.buf) < window {
		return len(p), nil
	}
	return len(p), s.scan(len(s.buf) - reach)
}

func (s *scanner) Close() error { return s.scan(len(s.buf)) }

// seam says that what comes next may or may not go on with what came before, so it is read both ways.
func (s *scanner) seam() { s.seams = append(s.seams, s.start+len(s.buf)) }

func (s *scanner) scan(limit int) error {
	text := string(s.buf)
	cuts := s.findAt(text, 0)
	for i, seam := range s.seams {
		end := len(text)
		if i+1 < len(s.seams) {
			end = s.seams[i+1] - s.start
		}
		if seam > s.start {
			cuts = append(cuts, s.findAt(text[:end], seam-s.start)...)
		}
	}
	err := s.settle(text[s.done:limit], s.start+s.done, policy.Merged(cuts))
	drop := max(limit-reach, 0)
	s.buf, s.start, s.done = append(s.buf[:0], text[drop:]...), s.start+drop, limit-drop
	s.seams = slices.DeleteFunc(s.seams, func(seam int) bool { return seam <= s.start })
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
	return &scanner{mask: m, settle: func(s string, offset int, cuts []policy.Cut) error {
		if s == "" {
			return nil
		}
		startsLine := func(i int) bool { return (i == 0 && last == '\n') || (i > 0 && s[i-1] == '\n') }
		for i, c := range cuts {
			if at := c.Start - offset; at >= 0 && at < len(s) && startsLine(at) {
				cuts[i].Start++
			}
		}
		_, err := io.WriteString(w, splice(s, offset, cuts, func(start, end int) string {
			var frame strings.Builder
			for i := start; i < end; i++ {
				if s[i] == '\n' || startsLine(i) {
					frame.WriteByte(s[i])
				}
			}
			return frame.String()
		}))
		last = s[len(s)-1]
		return err
	}}
}

// lane is all the text of one kind in a transcript. A secret can be split
// across its entries, with any amount of other kinds between them.
type lane struct {
	scanner
	cuts   []policy.Cut
	offset int
}

func (m *masker) newLane() *lane {
	l := &lane{}
	l.scanner = scanner{mask: m, settle: func(s string, offset int, cuts []policy.Cut) error {
		for _, c := range cuts {
			if c.Start < offset+len(s) && c.End > offset {
				l.cuts = append(l.cuts, c)
			}
		}
		return nil
	}}
	return l
}

// lanes reads a transcript through and finds the secrets in its texts.
func (m *masker) lanes(entries iter.Seq[transcript.Entry]) map[transcript.Kind]*lane {
	lanes := map[transcript.Kind]*lane{}
	var previous transcript.Kind
	for e := range entries {
		if lanes[e.Kind] == nil {
			lanes[e.Kind] = m.newLane()
		}
		l := lanes[e.Kind]
		if e.Text != "" && !e.Continues(previous) {
			l.seam()
		}
		_, _ = l.Write([]byte(e.Text)) // a lane's settle does not fail
		previous = e.Kind
	}
	for _, l := range lanes {
		_ = l.Close()
		l.cuts = policy.Merged(l.cuts)
	}
	return lanes
}

// transcript masks entries. It reads them twice, so as not to hold them.
func (m *masker) transcript(entries iter.Seq[transcript.Entry]) iter.Seq[transcript.Entry] {
	return func(yield func(transcript.Entry) bool) {
		lanes := m.lanes(entries)
		for e := range entries {
			if l := lanes[e.Kind]; l != nil {
				e.Text, l.offset = splice(e.Text, l.offset, l.cuts, nil), l.offset+len(e.Text)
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
