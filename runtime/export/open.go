package export

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"os"
	"strconv"

	"github.com/muster/muster/runtime/core"
)

// Bundle is an open bundle. It is safe for concurrent use.
type Bundle struct {
	file    io.Closer
	files   map[string]*zip.File
	streams map[string]int    // streams gives each stream's position in the index.
	diffs   map[core.Span]int // diffs gives each diff's position in the index.
	index   index
}

// OpenBundle opens a bundle, and makes sure that the file is complete and that its log
// is consistent. If it is not, the error is a [core.InvalidError].
func OpenBundle(path string) (*Bundle, error) {
	// Opening a named pipe would block, so the file's type is checked first.
	info, err := os.Stat(path)
	if err != nil {
		return nil, core.Invalidf("reading the bundle: %v", err)
	}
	if !info.Mode().IsRegular() {
		return nil, core.Invalidf("%s %v", path, errNotBundle)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, core.Invalidf("reading the bundle: %v", err)
	}
	b, err := readBundle(file, info.Size())
	if err != nil {
		_ = file.Close() // The file was only read, so closing it cannot lose anything.
		return nil, core.Invalidf("%s %v", path, err)
	}
	b.file = file
	return b, nil
}

// Close closes the file.
func (b *Bundle) Close() error { return b.file.Close() }

// These messages follow the file's name in a sentence.
var (
	errNotBundle = errors.New("is not a muster bundle; `muster export --format bundle` writes one")
	errCutOff    = errors.New("is cut off: copy or export it again")
	errDamaged   = errors.New("is damaged: copy or export it again")
)

func readBundle(r io.ReaderAt, size int64) (*Bundle, error) {
	if err := checkVersion(r); err != nil {
		return nil, err
	}
	if err := verifyChecksum(r, size); err != nil {
		return nil, err
	}
	b := &Bundle{files: map[string]*zip.File{}, streams: map[string]int{}, diffs: map[core.Span]int{}}
	err := b.readIndex(r, size-int64(trailerSize))
	if err == nil {
		err = b.validateLog()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot be replayed: %w", err)
	}
	return b, nil
}

// checkVersion reads the format's version straight from the first bytes of the zip file, where the version file is
// stored uncompressed. It therefore works on a bundle that is cut off.
func checkVersion(r io.ReaderAt) error {
	// A zip file starts with magic. The name of its first file is at nameOffset, and that file's content follows.
	const magic, nameOffset = "PK\x03\x04", 30
	head := make([]byte, 64)
	n, _ := r.ReadAt(head, 0) // A short read fails the comparison below.
	fromName := head[min(n, nameOffset):n]
	content, hasVersionFile := bytes.CutPrefix(fromName, []byte(versionFile))
	if !bytes.HasPrefix(head, []byte(magic)) || !hasVersionFile {
		return errNotBundle
	}
	digits, _, hasNewline := bytes.Cut(content, []byte("\n"))
	switch found, _ := strconv.Atoi(string(digits)); {
	case !hasNewline && n < len(head):
		return errCutOff
	case found > version:
		return fmt.Errorf("is a bundle of format %d, and this muster reads up to format %d: upgrade it", found, version)
	case found < 1:
		return errDamaged
	}
	return nil
}

func verifyChecksum(r io.ReaderAt, size int64) error {
	var stated uint32
	archiveSize := size - int64(trailerSize)
	trailer := io.NewSectionReader(r, archiveSize, int64(trailerSize))
	if _, err := fmt.Fscanf(trailer, trailerFormat, &stated); err != nil {
		return errCutOff
	}
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, io.NewSectionReader(r, 0, archiveSize)); err != nil {
		return fmt.Errorf("cannot be read: %w", err)
	}
	if sum.Sum32() != stated {
		return errDamaged
	}
	return nil
}

// readIndex opens the zip archive, reads its index, and checks that the files in the index are there and within limits.
func (b *Bundle) readIndex(r io.ReaderAt, size int64) error {
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return err
	}
	for _, f := range archive.File {
		b.files[f.Name] = f
	}
	data, err := b.load(indexFile, maxRecord)
	if err != nil {
		return err
	}
	if decodedSize(data) > maxRecord {
		return tooLarge(indexFile, maxRecord)
	}
	if err := json.Unmarshal(data, &b.index); err != nil {
		return fmt.Errorf("%s: %w", indexFile, err)
	}
	for i, s := range b.index.Streams {
		if err := b.validateBlocks(i, s.Blocks); err != nil {
			return err
		}
		b.streams[s.Name] = i
	}
	for i, d := range b.index.Diffs {
		if err := b.validateFile(diffFile(i), maxDiff); err != nil {
			return err
		}
		b.diffs[d.Span] = i
	}
	return nil
}

// validateBlocks checks the blocks of the transcript that is at the position stream in the index.
func (b *Bundle) validateBlocks(stream int, blocks []blockIndex) error {
	var previous blockIndex
	for i, block := range blocks {
		name := blockFile(stream, i)
		if err := b.validateFile(name, maxBlock); err != nil {
			return err
		}
		inOrder := block.End > previous.End && block.Time >= previous.Time
		fitsFile := block.End-previous.End <= int64(b.files[name].UncompressedSize64)
		if !inOrder || !fitsFile {
			return fmt.Errorf("%s does not match the index", name)
		}
		previous = block
	}
	return nil
}

// validateFile checks that a file exists, and that its stated size is within the limit. The zip reader never returns
// more than the stated size.
func (b *Bundle) validateFile(name string, limit uint64) error {
	if f := b.files[name]; f == nil {
		return fmt.Errorf("it lacks %s", name)
	} else if f.UncompressedSize64 > limit {
		return tooLarge(name, limit)
	}
	return nil
}

func tooLarge(name string, limit uint64) error {
	return fmt.Errorf("%s is past a bundle's limit of %d MiB", name, limit>>20)
}

func (b *Bundle) open(name string, limit uint64) (io.ReadCloser, error) {
	if err := b.validateFile(name, limit); err != nil {
		return nil, err
	}
	return b.files[name].Open()
}

func (b *Bundle) load(name string, limit uint64) ([]byte, error) {
	r, err := b.open(name, limit)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

// Events yields the run's log. An error, if there is one, is the last thing that it yields.
func (b *Bundle) Events(ctx context.Context) iter.Seq2[core.Event, error] {
	return func(yield func(core.Event, error) bool) {
		if err := b.eachEvent(ctx, func(e core.Event) bool { return yield(e, nil) }); err != nil {
			yield(core.Event{}, err)
		}
	}
}

func (b *Bundle) eachEvent(ctx context.Context, yield func(core.Event) bool) error {
	r, err := b.open(eventsFile, maxLog)
	if err != nil {
		return err
	}
	defer r.Close()
	var size logSize
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxRecord)
	for lines.Scan() {
		var e core.Event
		if err := cmp.Or(context.Cause(ctx), size.add(lines.Bytes())); err != nil {
			return err
		}
		if err := e.UnmarshalJSON(lines.Bytes()); err != nil {
			return fmt.Errorf("%s: %w", eventsFile, err)
		}
		if !yield(e) {
			return nil
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return tooLarge("an event", maxRecord)
	}
	return lines.Err()
}
