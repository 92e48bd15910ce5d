package export

import (
	"archive/zip"
	"cmp"
	"compress/flate"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"iter"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/transcript"
	"github.com/muster/muster/storage"
)

// bundler writes one bundle.
type bundler struct {
	*exporter
	zip       *zip.Writer
	index     index
	diffSpans diffSpans
}

func (ex *exporter) bundle(ctx context.Context, w io.Writer) error {
	sum := crc32.NewIEEE()
	b := &bundler{exporter: ex, zip: zip.NewWriter(io.MultiWriter(w, sum))}
	// All the files share one compressor, because making one is costly.
	compressor, _ := flate.NewWriter(nil, flate.BestSpeed) // NewWriter fails only for an invalid level.
	b.zip.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		compressor.Reset(w)
		return compressor, nil
	})
	if err := b.addFile(versionFile, zip.Store, fmt.Appendln(nil, version)); err != nil {
		return err
	}
	// The events come first, because the diffs and the artifacts are found from the run that they build.
	stages := []func(context.Context) error{b.addEvents, b.addTranscripts, b.addDiffs, b.addArtifacts}
	for _, write := range stages {
		if err := write(ctx); err != nil {
			return err
		}
	}
	indexJSON, err := json.Marshal(b.index)
	if err != nil {
		return err
	}
	indexErr := b.addFile(indexFile, zip.Deflate, indexJSON)
	closeErr := b.zip.Close()
	if err := cmp.Or(indexErr, closeErr); err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, trailerFormat, sum.Sum32())
	return err
}

func (b *bundler) addFile(name string, method uint16, data []byte) error {
	w, err := b.zip.CreateHeader(&zip.FileHeader{Name: name, Method: method})
	if err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}

func (b *bundler) addEvents(ctx context.Context) error {
	w, err := b.zip.Create(eventsFile)
	if err != nil {
		return err
	}
	var size logSize
	return b.replayLog(ctx, func(e core.Event) error {
		b.diffSpans.note(b.run, e)
		line, err := json.Marshal(e)
		if err == nil {
			err = size.add(line)
		}
		if err != nil {
			return fmt.Errorf("run %s cannot be bundled: %w", b.Trace.Short(), err)
		}
		_, err = w.Write(append(line, '\n'))
		return err
	})
}

func (b *bundler) addTranscripts(ctx context.Context) error {
	streams, err := b.Store.Streams(string(b.Trace))
	for _, stream := range streams {
		var readErr error
		masked := b.mask.transcript(b.entries(ctx, stream, &readErr))
		writeErr := b.addTranscript(b.mask.text(stream.Name), masked)
		if err := cmp.Or(readErr, writeErr); err != nil {
			return err
		}
	}
	return err
}

// entries yields a stream's entries up to the size that it had when it was listed. The masker reads the sequence
// twice, and must see the same entries both times. An error ends the sequence, and is stored in *readErr.
func (b *bundler) entries(ctx context.Context, stream storage.Stream, readErr *error) iter.Seq[transcript.Entry] {
	return func(yield func(transcript.Entry) bool) {
		for offset := int64(0); offset < stream.Size && *readErr == nil; {
			length := int(min(windowSize, stream.Size-offset))
			part, err := b.Store.Read(string(b.Trace), stream.Name, offset, length)
			if err == nil && part.End <= offset {
				err = fmt.Errorf("run %s was deleted while it was being read", b.Trace.Short())
			}
			offset = part.End
			*readErr = cmp.Or(err, ctx.Err())
			for e := range transcript.Entries(part.Data) {
				if !yield(e) {
					return
				}
			}
		}
	}
}

// addTranscript writes a transcript as blocks, with a frame for each entry, and lists the blocks in the index.
func (b *bundler) addTranscript(name string, entries iter.Seq[transcript.Entry]) error {
	var (
		blocks         []blockIndex
		latest         blockIndex // latest is the end and the time of the latest frame.
		block, encoded []byte
	)
	flush := func() error {
		if len(block) == 0 {
			return nil
		}
		err := b.addFile(blockFile(len(b.index.Streams), len(blocks)), zip.Deflate, block)
		blocks = append(blocks, latest)
		block = block[:0]
		return err
	}
	for e := range entries {
		encoded = transcript.Append(encoded[:0], e)
		if len(encoded) == 0 {
			continue
		}
		// Blocks are searched by time, so their times must not decrease even if the clock was set back.
		latest.Time = max(latest.Time, e.Time.UnixMilli())
		latest.End += int64(len(encoded))
		block = binary.AppendUvarint(block, uint64(latest.Time))
		block = binary.AppendUvarint(block, uint64(len(encoded)))
		block = append(block, encoded...)
		if len(block) >= blockSize {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	err := flush()
	b.index.Streams = append(b.index.Streams, streamIndex{Name: name, Blocks: blocks})
	return err
}
