package export

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/muster/muster/runtime/api"
)

// A frame holds transcript entries that were stored at the same time.
type frame struct {
	blockIndex
	data []byte
}

// Output reads the part of a transcript that ends at the offset req.Before, or else at the time req.At, or else at the
// transcript's end. A transcript that the bundle lacks is empty.
func (b *Bundle) Output(ctx context.Context, req api.OutputRequest) (api.Part, error) {
	stream, ok := b.streams[req.Stream]
	if !ok {
		return api.Part{}, nil
	}
	limit := blockIndex{End: math.MaxInt64, Time: math.MaxInt64}
	if req.Before != nil {
		limit.End = *req.Before
	} else if !req.At.IsZero() {
		limit.Time = req.At.UnixMilli()
	}
	pastLimit := func(at blockIndex) bool { return at.End > limit.End || at.Time > limit.Time }
	blocks := b.index.Streams[stream].Blocks
	var collected tail
	// The first block that ends past the limit may still start before it.
	firstPast := sort.Search(len(blocks), func(i int) bool { return pastLimit(blocks[i]) })
	for n := min(firstPast, len(blocks)-1); n >= 0; n-- {
		frames, err := b.frames(stream, n)
		if err != nil {
			return api.Part{}, fmt.Errorf("reading the transcript of %s from the bundle: %w", req.Stream, err)
		}
		withinLimit := sort.Search(len(frames), func(i int) bool { return pastLimit(frames[i].blockIndex) })
		tookAll := collected.prepend(frames[:withinLimit], req.Max)
		if !tookAll || ctx.Err() != nil {
			break
		}
	}
	slices.Reverse(collected.pieces)
	part := api.Part{
		Data:  bytes.Join(collected.pieces, nil),
		Start: collected.end - int64(collected.size),
		End:   collected.end,
	}
	return part, ctx.Err()
}

// A tail collects the frames at the end of a transcript, starting with the last.
type tail struct {
	pieces [][]byte
	size   int
	end    int64 // end is the offset in the transcript at which the last frame ends.
}

// prepend takes frames, last first, while the tail stays within maxBytes. It reports whether it took them all. An
// empty tail takes one frame of any size.
func (t *tail) prepend(frames []frame, maxBytes int) bool {
	for _, f := range slices.Backward(frames) {
		if t.size > 0 && t.size+len(f.data) > maxBytes {
			return false
		}
		t.pieces = append(t.pieces, f.data)
		t.size += len(f.data)
		t.end = max(t.end, f.End)
	}
	return true
}

// frames reads block n of the transcript that is at the position stream in the index.
func (b *Bundle) frames(stream, n int) (frames []frame, err error) {
	name, blocks := blockFile(stream, n), b.index.Streams[stream].Blocks
	data, err := b.load(name, maxBlock)
	if err != nil {
		return nil, err
	}
	var end int64
	if n > 0 {
		end = blocks[n-1].End
	}
	unread := bytes.NewBuffer(data)
	// Every frame of a valid block starts within its first blockSize bytes.
	for unread.Len() > 0 && len(data)-unread.Len() < blockSize {
		millis, _ := binary.ReadUvarint(unread) // If this read fails, so does the next one, which is checked.
		length, err := binary.ReadUvarint(unread)
		if err != nil || length == 0 || length > uint64(unread.Len()) {
			break
		}
		end += int64(length)
		position := blockIndex{End: end, Time: int64(millis)}
		frames = append(frames, frame{blockIndex: position, data: unread.Next(int(length))})
	}
	if end != blocks[n].End {
		return nil, fmt.Errorf("%s does not match the index", name)
	}
	return frames, nil
}
