package transcript

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"sort"
	"strings"

	"github.com/muster/muster/runtime/text"
)

const (
	// The package comment describes the format to which these belong.
	marker    = 0xFE
	splitBit  = 0x80
	checkSize = 2
	maxEntry  = 32 << 10
	// maxBody leaves room for the marker and the kind, for the time and the length, and for the check.
	maxBody = maxEntry - 2 - 2*binary.MaxVarintLen64 - checkSize

	// maxItems bounds the lists of an entry that is too large, so that their strings keep some room.
	maxItems = 64
	// diffContext is how many unchanged lines such an entry keeps on each side of an edit.
	diffContext = 3
)

// Append appends e to buf, without allocating for text if buf has room. Long text becomes several
// entries. A Tool or a Plan that is too large for one loses the unchanged ends of its diffs and
// then the middle of its longest strings, marked as left out.
func Append(buf []byte, e Entry) []byte {
	switch e.Kind {
	case Tool:
		if e.Tool == nil {
			return buf
		}
		return appendEntry(buf, e, toolBody(*e.Tool))
	case Plan:
		return appendEntry(buf, e, planBody(e.Plan))
	}
	for rest := e.Text; rest != ""; e.split = true {
		piece := text.Head(rest, maxBody)
		buf, rest = appendEntry(buf, e, piece), rest[len(piece):]
	}
	return buf
}

func appendEntry(buf []byte, e Entry, body string) []byte {
	start, kind := len(buf), byte(e.Kind)
	if e.split {
		kind |= splitBit
	}
	buf = append(buf, marker, kind)
	buf = binary.AppendUvarint(buf, uint64(max(e.Time.UnixMilli(), 0)))
	buf = appendString(buf, body)
	return binary.LittleEndian.AppendUint16(buf, checksum(buf[start:]))
}

func checksum(entry []byte) uint16 { return uint16(crc32.ChecksumIEEE(entry)) }

func appendString(buf []byte, s string) []byte {
	return append(binary.AppendUvarint(buf, uint64(len(s))), s...)
}

// A body is the fields of a Tool or a Plan, with no string longer than limit.
type body struct {
	data  []byte
	limit int
	cut   bool // A string was shortened to the limit.
}

func (b *body) count(n int) { b.data = binary.AppendUvarint(b.data, uint64(n)) }

func (b *body) strings(fields ...string) {
	for _, s := range fields {
		if b.fits() {
			b.data = appendString(b.data, text.Shorten(s, b.limit))
			b.cut = b.cut || len(s) > b.limit
		}
	}
}

func (b *body) fits() bool { return len(b.data) <= maxBody }

// fit encodes a body whole if it can. If not, it calls reduce and then finds the highest limit
// on strings with which the body fits.
func fit(encode func(*body), reduce func()) string {
	encodeWith := func(limit int) *body {
		b := &body{limit: limit}
		encode(b)
		return b
	}
	if b := encodeWith(maxBody); b.fits() && !b.cut {
		return string(b.data)
	}
	reduce()
	limit := sort.Search(maxBody, func(n int) bool { return !encodeWith(n + 1).fits() })
	return string(encodeWith(limit).data)
}

func toolBody(t ToolCall) string {
	encode := func(b *body) {
		b.strings(t.ID, t.Title, t.Kind, t.Status, t.Command)
		b.count(len(t.Paths))
		b.strings(t.Paths...)
		b.count(len(t.Diffs))
		for _, d := range t.Diffs {
			b.strings(d.Path, d.Old, d.New)
		}
		b.strings(t.Output)
	}
	return fit(encode, func() {
		t.Paths = firstItems(t.Paths, func(note string) string { return note })
		t.Diffs = firstItems(t.Diffs, func(note string) Diff { return Diff{Path: note} })
		for i, d := range t.Diffs {
			t.Diffs[i] = d.changedPart()
		}
	})
}

func planBody(steps []PlanStep) string {
	encode := func(b *body) {
		b.count(len(steps))
		for _, s := range steps {
			b.strings(s.Text, s.Status)
		}
	}
	return fit(encode, func() {
		steps = firstItems(steps, func(note string) PlanStep { return PlanStep{Text: note} })
	})
}

// firstItems copies up to maxItems of list, and adds one that says how many more there were.
func firstItems[T any](list []T, item func(note string) T) []T {
	first := slices.Clone(list[:min(len(list), maxItems)])
	if more := len(list) - maxItems; more > 0 {
		first = append(first, item(fmt.Sprintf("[… %d more left out …]", more)))
	}
	return first
}

// changedPart drops the lines that both sides start and end with, but for some context.
func (d Diff) changedPart() Diff {
	before, after := strings.SplitAfter(d.Old, "\n"), strings.SplitAfter(d.New, "\n")
	shorter, head, tail := min(len(before), len(after)), 0, 0
	for head < shorter && before[head] == after[head] {
		head++
	}
	for head+tail < shorter && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	head, tail = max(head-diffContext, 0), max(tail-diffContext, 0)
	d.Old = strings.Join(before[head:len(before)-tail], "")
	d.New = strings.Join(after[head:len(after)-tail], "")
	return d
}
