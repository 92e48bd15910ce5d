// Package storage keeps runs on disk: their events, snapshots, summaries and output in one bbolt
// file, and their artifacts in a folder beside it. It stores bytes and never looks inside them.
//
// A trace is a run's id. A stream is the output of one agent or one check. A run's order is its number in the sequence
// in which runs were created.
//
// Format 1 has these buckets. Numbers in keys are big-endian, eight bytes each.
//
//	meta       format → the version, in decimal
//	runs       order → trace_id, for every run
//	open       order → trace_id, for the runs whose Summary has Open set
//	traces     a bucket per trace_id:
//	  order, snapshot, summary
//	  events     seq → event
//	  journal    number → the new output of all streams at one flush
//	  streams    stream number → name, size and time, as of the last seal
//	  chunks     stream number, end offset, end time → consecutive appends
//
// Output goes to the journal first, so that a flush writes the same few pages however many streams
// are live. When the journal grows large it is sealed, which means that its output moves to chunks. A reader can
// seek in chunks by offset and by time. The part of a stream that is not in chunks yet is its tail, which is also kept
// in memory.
package storage

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
)

// Test for these errors with errors.Is, because they are wrapped with the name of the file, run or artifact.
var (
	ErrLocked  = errors.New("another process has it open")
	ErrNewer   = errors.New("a newer muster wrote it: upgrade muster")
	ErrDamaged = errors.New(
		"it is damaged or not a muster store, and was left as it is: restore it, or move it away to start afresh",
	)
	ErrClosed     = errors.New("the store is closed")
	ErrSequence   = errors.New("events are out of sequence")
	ErrNoRun      = errors.New("no such run")
	ErrAmbiguous  = errors.New("more than one run matches")
	ErrNoArtifact = errors.New("no such artifact")
	ErrTooLarge   = errors.New("the artifact is too large")
)

// A Store is an open store file. It is safe for concurrent use.
type Store struct {
	file      *file
	artifacts *Artifacts

	// writeMu allows one writer at a time. A writer holds it from when it collects the buffered output until it has
	// recorded the outcome in memory. Lock it before mu.
	writeMu sync.Mutex

	mu         sync.Mutex
	outputs    map[string]*output // The key is a trace. Each output is loaded on first use.
	followers  map[streamKey]*followers
	buffered   int         // buffered is the memory used by output that is not on disk yet.
	flushTimer *time.Timer // flushTimer is set while a flush is scheduled.
	flushErr   error       // flushErr says why the last flush failed, until a write succeeds or a run is deleted.
	closed     bool
}

// Open opens the store at path. If there is none, it creates the store and its folder, which only their owner can read.
// If it fails with ErrLocked, ErrNewer or ErrDamaged, it has not changed the file.
func Open(path string) (*Store, error) {
	f, err := openFile(path)
	if err != nil {
		return nil, fmt.Errorf("open the store %s: %w", path, err)
	}
	s := &Store{
		file:      f,
		artifacts: &Artifacts{dir: filepath.Join(filepath.Dir(path), "artifacts")},
		outputs:   map[string]*output{},
		followers: map[streamKey]*followers{},
	}
	// A crash may have left unfinished artifacts. They only waste space, so a failure to remove them is ignored.
	_ = os.RemoveAll(s.artifacts.incomingDir())
	return s, nil
}

// Close stores what is buffered, ends every Wait and closes the file.
func (s *Store) Close() error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	if !s.markClosed() {
		return nil
	}
	sealEveryRun := func(string) bool { return true }
	writeErr := s.write(nil, sealEveryRun)
	return errors.Join(writeErr, s.file.close())
}

// markClosed refuses further output, and reports whether the store was still open.
func (s *Store) markClosed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	wasOpen := !s.closed
	s.closed = true
	s.scheduleFlush(0) // The store is closed, so this stops the timer.
	for _, f := range s.followers {
		f.wake()
	}
	return wasOpen
}

// Artifacts returns the folder of artifacts, which all runs share.
func (s *Store) Artifacts() *Artifacts { return s.artifacts }

// Delete removes a run with its output, if it exists. The file does not shrink until Compact is called, but later runs
// reuse the space.
func (s *Store) Delete(trace string) error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	if err := s.file.update(func(tx *bolt.Tx) error { return deleteRun(tx, trace) }); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if o := s.outputs[trace]; o != nil {
		s.buffered -= o.buffered
		delete(s.outputs, trace)
	}
	s.flushErr = nil // The disk may have room again.
	return nil
}

// Compact rewrites the file without its free space. Meanwhile reads go on and commits wait.
// A crash or an error leaves either the old file or the new one, whole.
func (s *Store) Compact() error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	return s.file.compact()
}
