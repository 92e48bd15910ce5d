package storage

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	bolt "go.etcd.io/bbolt"
)

// If the variable writerVariable names a store, the test binary runs no tests and writes to that store until it is
// killed.
const writerVariable = "STORAGE_TEST_WRITER"

func TestMain(m *testing.M) {
	if path := os.Getenv(writerVariable); path != "" {
		panic(writeForever(must(Open(path))))
	}
	m.Run()
}

const outputPerEvent = 100_000

// metaPages is how many pages at the start of a bbolt file describe the rest of it.
const metaPages = 2

// writeForever commits one event after another, each with its output, and prints each seq once it is committed.
func writeForever(s *Store) error {
	stored := must(eventsOf(s, "run", 0))
	for seq := uint64(len(stored)) + 1; ; seq++ {
		var err error
		outputSize := uint64(must(s.ReadBackward("run", "a", End, 0)).End)
		// The previous writer may have stored this event's output just before it was killed.
		if outputSize < seq*outputPerEvent {
			err = s.Append("run", "a", randomBytes(byte(seq), outputPerEvent))
		}
		batch := Batch{Trace: "run", Events: numberedEvents(seq, seq), Snapshot: &Snapshot{Seq: seq}}
		err = errors.Join(err, s.Commit(batch))
		if err != nil {
			return err
		}
		fmt.Println(seq)
		if seq%4 == 0 {
			if err := s.Compact(); err != nil {
				return err
			}
		}
	}
}

func TestAKilledWriterLosesNothingItConfirmed(t *testing.T) {
	s := newStore(t)
	noError(t, s.Commit(Batch{Trace: "run"}))
	for round := range 8 {
		noError(t, s.Close())
		writer := exec.Command(must(os.Executable()))
		writer.Env = append(os.Environ(), writerVariable+"="+s.file.path)
		writer.Stderr = os.Stderr
		out := bufio.NewReader(must(writer.StdoutPipe()))
		noError(t, writer.Start())
		t.Cleanup(func() { _ = writer.Process.Kill() })
		var confirmed uint64
		for range round + 1 {
			must(fmt.Fscanln(out, &confirmed))
		}
		_, err := Open(s.file.path)
		wantError(t, err, ErrLocked)
		noError(t, writer.Process.Kill())
		_ = writer.Wait()

		s = openAt(t, s.file.path)
		last := must(s.Snapshot("run")).Seq
		output := contents(s, "run", "a")
		if last < confirmed {
			t.Fatalf("the last stored event is %d, want at least %d, which the writer confirmed", last, confirmed)
		}
		equal(t, must(eventsOf(s, "run", 0)), numberedEvents(1, last))
		for seq := uint64(1); seq <= last; seq++ {
			start := (seq - 1) * outputPerEvent
			equal(t, bytes.HasPrefix(output[start:], randomBytes(byte(seq), outputPerEvent)), true)
		}
		_, err = os.Stat(tempPathOf(s.file.path))
		wantError(t, err, os.ErrNotExist)
	}
}

// sampleStoreFile returns the used part of a store's file that has one record of every kind.
func sampleStoreFile(t *testing.T) []byte {
	s := newStore(t)
	noError(t, s.Append("run", "a", randomBytes(1, 9000)))
	noError(t, s.Commit(Batch{
		Trace:    "run",
		Events:   numberedEvents(1, 400),
		Snapshot: &Snapshot{Seq: 3, Data: randomBytes(2, 5000)},
		Summary:  &Summary{Data: []byte("done")},
	}))
	noError(t, s.Append("run", "a", randomBytes(3, 2000)))
	noError(t, s.Commit()) // This writes the buffered output.
	size := int64(0)
	noError(t, s.file.view(func(tx *bolt.Tx) error { size = tx.Size(); return nil }))
	return must(os.ReadFile(s.file.path))[:size]
}

// boltFile returns the bytes of a bbolt file that has one bucket with one key.
func boltFile(t *testing.T, bucket, key, value string) []byte {
	path := filepath.Join(t.TempDir(), "other.db")
	db := must(bolt.Open(path, 0o600, &bolt.Options{NoFreelistSync: true}))
	noError(t, db.Update(func(tx *bolt.Tx) error {
		b := must(tx.CreateBucket([]byte(bucket)))
		return b.Put([]byte(key), []byte(value))
	}))
	noError(t, db.Close())
	return must(os.ReadFile(path))
}

func TestAFileThatCannotBeUsedIsLeftAlone(t *testing.T) {
	good, page := sampleStoreFile(t), os.Getpagesize()
	for name, c := range map[string]struct {
		content []byte
		want    error
	}{
		"empty":         {[]byte{}, ErrDamaged},
		"text":          {[]byte("some notes\n"), ErrDamaged},
		"garbage":       {randomBytes(1, 100_000), ErrDamaged},
		"one page":      {good[:page], ErrDamaged},
		"cut short":     {good[:len(good)-page], ErrDamaged},
		"garbage pages": {slices.Concat(good[:metaPages*page], randomBytes(1, len(good))), ErrDamaged},
		"foreign":       {boltFile(t, "users", "ada", "1"), ErrDamaged},
		"newer":         {boltFile(t, "meta", "format", "2"), ErrNewer},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "muster.db")
			noError(t, os.WriteFile(path, c.content, 0o600))
			for range 2 { // The second call shows that the first has released its locks.
				_, err := Open(path)
				wantError(t, err, c.want)
			}
			equal(t, must(os.ReadFile(path)), c.content)
		})
	}
}

// readEverything opens a copy of sampleStoreFile, and returns all of its content as one string.
func readEverything(path string) (string, error) {
	s, err := Open(path)
	if err != nil {
		return "", err
	}
	defer s.Close()
	runs, err1 := s.Runs(0)
	events, err2 := eventsOf(s, "run", 0)
	snapshot, err3 := s.Snapshot("run")
	output, err4 := s.Read("run", "a", 0, math.MaxInt)
	return fmt.Sprint(runs, events, snapshot, output), errors.Join(err1, err2, err3, err4)
}

func TestADamagedPageIsAnErrorAndNeverWrongData(t *testing.T) {
	good := sampleStoreFile(t)
	page := os.Getpagesize()
	path := filepath.Join(t.TempDir(), "muster.db")
	noError(t, os.WriteFile(path, good, 0o600))
	want := must(readEverything(path))
	noticed := 0
	for start := metaPages * page; start < len(good); start += page {
		for _, junk := range [][]byte{randomBytes(1, page), make([]byte, page)} {
			noError(t, os.WriteFile(path, slices.Concat(good[:start], junk, good[start+page:]), 0o600))
			if got, err := readEverything(path); err == nil {
				equal(t, got, want)
			} else {
				wantError(t, err, ErrDamaged)
				noticed++
			}
		}
	}
	// Damage to a free page goes unnoticed, but the sample file has several pages in use.
	if noticed <= 4 {
		t.Errorf("the damage was noticed %d times, want more than 4", noticed)
	}
}

func TestTruncationWhileOpenStopsWrites(t *testing.T) {
	s, size := newStore(t), int64(metaPages*os.Getpagesize())
	noError(t, s.Commit(Batch{Trace: "run", Events: numberedEvents(1, 100)}))
	noError(t, os.Truncate(s.file.path, size))
	_, err := eventsOf(s, "run", 0)
	wantError(t, err, ErrDamaged)
	wantError(t, s.Compact(), ErrDamaged)
	wantError(t, s.Commit(Batch{Trace: "other"}), ErrDamaged)
	noError(t, s.Close())
	equal(t, must(os.Stat(s.file.path)).Size(), size)
}

func TestNoCallBlocksAfterTheOpenFileIsEmptied(t *testing.T) {
	s := must(Open(filepath.Join(t.TempDir(), "muster.db")))
	noError(t, s.Commit(Batch{Trace: "run", Events: numberedEvents(1, 100)}))
	noError(t, os.Truncate(s.file.path, 0))
	for range 2 {
		_, err := s.Runs(0)
		wantError(t, err, ErrDamaged)
	}
	wantError(t, s.Compact(), ErrDamaged)
	wantError(t, s.Commit(Batch{Trace: "other"}), ErrDamaged)
	wantError(t, s.Close(), ErrDamaged)
}

func TestAReadTransactionEndsAfterTheFileIsEmptied(t *testing.T) {
	s := newStore(t)
	noError(t, s.file.view(func(*bolt.Tx) error {
		noError(t, os.Truncate(s.file.path, 0))
		_, err := s.Runs(0)
		wantError(t, err, ErrDamaged)
		return nil
	}))
}
