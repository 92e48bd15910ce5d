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
	marker       = 0xFE
	splitBit     = 0x80
	checksumSize = 2
	maxEntry     = 32 << 10
	// maxBody leaves room for the marker and the kind, for the time and the length, and for the checksum.
	maxBody = maxEntry - 2 - 2*binary.MaxVarintLen64 - checksumSize

	// maxItems is how many items of each list are kept when an entry is too large. That leaves room for their strings.
	maxItems = 64
	// diffContext is how many unchanged lines such an entry keeps on each side of an edit.
	diffContext = 3
)

// Append encodes e and appends it to buf. For an entry of text, it does not allocate if buf has room. Long text becomes
// several entries, and empty text becomes none. A Tool or a Plan must fit one entry. If it is too large, it loses the
// ends of its long lists and the unchanged ends of its diffs, and then the middle of its longest strings.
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
	for rest := e.Text; rest != ""; {
		piece := text.Head(rest, maxBody)
		buf = appendEntry(buf, e, piece)
		rest = rest[len(piece):]
		e.split = true // Every piece after the first is marked.
	}
	return buf
}

func appendEntry(buf []byte, e Entry, body string) []byte {
	start := len(buf)
	kind := byte(e.Kind)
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

// A bodyEncoder encodes the fields of a Tool or a Plan. It shortens each string to at most limit bytes.
type bodyEncoder struct {
	data  []byte
	limit int
	cut   bool // A string was shortened to the limit.
}

func (b *bodyEncoder) addCount(n int) { b.data = binary.AppendUvarint(b.data, uint64(n)) }

func (b *bodyEncoder) addStrings(fields ...string) {
	for _, s := range fields {
		if b.fits() { // A body that is too large will be discarded, so no more strings are copied into it.
			b.data = appendString(b.data, text.Shorten(s, b.limit))
			b.cut = b.cut || len(s) > b.limit
		}
	}
}

func (b *bodyEncoder) fits() bool { return len(b.data) <= maxBody }

// encodeToFit returns the body that encode writes, if it fits an entry without shortening. Otherwise it calls reduce,
// which must make encode write less. It then uses the highest limit on strings with which the body fits.
func encodeToFit(encode func(*bodyEncoder), reduce func()) string {
	encodeWith := func(limit int) *bodyEncoder {
		b := &bodyEncoder{limit: limit}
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
	encode := func(b *bodyEncoder) {
		b.addStrings(t.ID, t.Title, t.Kind, t.Status, t.Command)
		b.addCount(len(t.Paths))
		b.addStrings(t.Paths...)
		b.addCount(len(t.Diffs))
		for _, d := range t.Diffs {
			b.addStrings(d.Path, d.Old, d.New)
		}
		b.addStrings(t.Output)
	}
	return encodeToFit(encode, func() {
		t.Paths = firstItems(t.Paths, func(note string) string { return note })
		t.Diffs = firstItems(t.Diffs, func(note string) Diff { return Diff{Path: note} })
		for i, d := range t.Diffs {
			t.Diffs[i] = d.changedPart()
		}
	})
}

func planBody(steps []PlanStep) string {
	encode := func(b *bodyEncoder) {
		b.addCount(len(steps))
		for _, s := range steps {
			b.addStrings(s.Text, s.Status)
		}
	}
	return encodeToFit(encode, func() {
		steps = firstItems(steps, func(note string) PlanStep { return PlanStep{Text: note} })
	})
}

// firstItems returns a copy of the first maxItems of list. If there are more, it adds an item that says how many.
// makeItem turns that note into an item.
func firstItems[T any](list []T, makeItem func(note string) T) []T {
	first := slices.Clone(list[:min(len(list), maxItems)])
	if more := len(list) - maxItems; more > 0 {
		first = append(first, makeItem(fmt.Sprintf("[… %d more left out …]", more)))
	}
	return first
}

// changedPart drops the lines with which both sides start and end, except for diffContext lines next to the change.
func (d Diff) changedPart() Diff {
	before, after := strings.SplitAfter(d.Old, "\n"), strings.SplitAfter(d.New, "\n")
	shorter := min(len(before), len(after))
	var head, tail int // These count the equal lines at the start and at the end.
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
