package export

import (
	"bytes"
	"fmt"

	"github.com/muster/muster/runtime/core"
)

// A bundle is one file that holds a whole run, so that it can be replayed elsewhere. It is a stored format: things may
// be added to it, but nothing may change without a new version. Format 1 is a zip archive of these files:
//
//	muster-bundle   the version and a newline; first and not compressed, so it is at a fixed offset
//	events.jsonl    the log
//	output/S.B      block B of transcript S, both numbered from 0 in the order of the index
//	diffs/N         the unified diff at position N in the index
//	artifacts/ID    an artifact, if it is short text
//	index.json      an [index]
//
// After the archive comes a line with its CRC-32, which shows damage without unpacking anything.
//
// A block is a sequence of frames. A frame is a uvarint time in Unix milliseconds, a uvarint length, and that many
// bytes of transcript entries.
const (
	version     = 1
	versionFile = "muster-bundle"
	eventsFile  = "events.jsonl"
	indexFile   = "index.json"

	trailerFormat = "crc32 %08x\n"
	trailerSize   = len("crc32 01234567\n")
)

func blockFile(stream, block int) string     { return fmt.Sprintf("output/%d.%d", stream, block) }
func diffFile(n int) string                  { return fmt.Sprintf("diffs/%d", n) }
func artifactFile(id core.ArtifactID) string { return "artifacts/" + string(id) }

// index says what the numbered files of a bundle hold.
type index struct {
	Streams []streamIndex `json:"streams"`
	Diffs   []diffIndex   `json:"diffs"`
}

// streamIndex lists the blocks of one transcript. The store calls a transcript a stream.
type streamIndex struct {
	Name   string       `json:"name"`
	Blocks []blockIndex `json:"blocks"`
}

// blockIndex is the byte offset at which a block ends in its transcript, and the time of its last frame in Unix
// milliseconds. It also describes a single frame in the same way.
type blockIndex struct {
	End  int64 `json:"end"`
	Time int64 `json:"time"`
}

type diffIndex struct {
	core.Span
	Problem string `json:"problem,omitempty"` // Problem says why the diff is missing or incomplete.
}

// These limit what a bundle may hold, so that no file can make its reader use memory without bound.
const (
	blockSize   = 128 << 10 // A block ends with the frame that takes it to this size or beyond.
	maxBlock    = 8 << 20   // Masking can make an entry of 32 KiB grow, but not this far.
	maxDiff     = 256 << 20
	maxArtifact = 4 << 20   // This is the size before masking.
	maxRecord   = 128 << 20 // This is the decoded size of one event, of the index, or of a list of changes.
	maxLog      = 1 << 30   // This is the decoded size of all events.
)

// These are about how many bytes of memory a decoded JSON object takes, and each further field or item.
const (
	objectSize = 192
	valueSize  = 16
)

// decodedSize estimates how much memory some JSON takes once it is decoded. The JSON's length is a poor estimate, since
// "{}," can stand for a whole task.
func decodedSize(data []byte) int {
	return len(data) + objectSize*bytes.Count(data, []byte("{")) + valueSize*bytes.Count(data, []byte(","))
}

// logSize adds up the decoded size of a log.
type logSize int

// add counts one event, given as JSON. It fails if the event or the log is past its limit.
func (s *logSize) add(event []byte) error {
	size := decodedSize(event)
	*s += logSize(size)
	if size > maxRecord || *s > maxLog {
		return fmt.Errorf(
			"its log is past a bundle's limit of %d MiB in memory, and %d MiB for one event",
			maxLog>>20,
			maxRecord>>20,
		)
	}
	return nil
}
