package transcript

import (
	"bytes"
	"encoding/binary"
	"iter"
	"time"
)

// Entries yields the entries in data. It skips an entry that is damaged, cut short or of an unknown kind. The entries
// share no memory with data.
func Entries(data []byte) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for rest := data; ; {
			start := bytes.IndexByte(rest, marker)
			if start < 0 {
				return
			}
			e, size, ok := decode(rest[start:])
			if ok && !yield(e) {
				return
			}
			rest = rest[start+size:]
		}
	}
}

// decode reads the entry that data starts with. It returns how many bytes to skip, even if the entry is damaged.
func decode(data []byte) (e Entry, size int, ok bool) {
	data = data[:min(len(data), maxEntry)]
	r := reader{rest: data[1:]} // The first byte is the marker.
	kind := r.readBytes(1)
	millis := r.readNumber()
	content := r.readBytes(r.readNumber())
	size = len(data) - len(r.rest)
	sum := r.readBytes(checksumSize)
	if r.failed || binary.LittleEndian.Uint16(sum) != checksum(data[:size]) {
		return Entry{}, 1, false // The length cannot be trusted, so only the marker is skipped.
	}
	e = Entry{Kind: Kind(kind[0] &^ splitBit), split: kind[0]&splitBit != 0}
	if millis > 0 {
		e.Time = time.UnixMilli(int64(millis))
	}
	r = reader{rest: content}
	switch e.Kind {
	case Prompt, Say, Thought, Terminal, Notice:
		e.Text = string(content)
	case Tool:
		e.Tool = r.readToolCall()
	case Plan:
		e.Plan = r.readPlan()
	default:
		r.failed = true
	}
	return e, size + checksumSize, !r.failed
}

// A reader decodes fields from the start of rest. After one has failed, all further fields are empty.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) readBytes(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		*r = reader{failed: true}
		return nil
	}
	field := r.rest[:n]
	r.rest = r.rest[n:]
	return field
}

func (r *reader) readNumber() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		*r = reader{failed: true}
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) readString() string { return string(r.readBytes(r.readNumber())) }

func (r *reader) readToolCall() *ToolCall {
	t := &ToolCall{
		ID:      r.readString(),
		Title:   r.readString(),
		Kind:    r.readString(),
		Status:  r.readString(),
		Command: r.readString(),
	}
	for n := r.readNumber(); n > 0 && !r.failed; n-- {
		t.Paths = append(t.Paths, r.readString())
	}
	for n := r.readNumber(); n > 0 && !r.failed; n-- {
		t.Diffs = append(t.Diffs, Diff{Path: r.readString(), Old: r.readString(), New: r.readString()})
	}
	t.Output = r.readString()
	return t
}

func (r *reader) readPlan() []PlanStep {
	var steps []PlanStep
	for n := r.readNumber(); n > 0 && !r.failed; n-- {
		steps = append(steps, PlanStep{Text: r.readString(), Status: r.readString()})
	}
	return steps
}
