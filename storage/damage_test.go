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

const writerVariable = "STORAGE_TEST_WRITER"

func TestMain(m *testing.M) {
	if path := os.Getenv(writerVariable); path != "" {
		panic(writeForever(must(Open(path))))
	}
	m.Run()
}

const outputPerEvent = 100_000

// writeForever prints each seq once it is committed.
func writeForever(s *Store) error {
	for seq := uint64(len(must(eventsOf(s, "run", 0)))) + 1; ; seq++ {
		var err error
		if uint64(must(s.Tail("run", "a", End, 0)).End) < seq*outputPerEvent {
			err = s.Append("run", "a", noise(byte(seq), outputPerEvent))
		}
		err = errors.Join(err, s.Commit(Batch{Trace: "run", Events: numbered(seq, seq), Snapshot: &Snapshot{Seq: seq}}))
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
	ok(t, s.Commit(Batch{Trace: "run"}))
	for round := range 8 {
		ok(t, s.Close())
		writer := exec.Command(must(os.Executable()))
		writer.Env, writer.Stderr = append(os.Environ(), writerVariable+"="+s.file.path), os.Stderr
		out := bufio.NewReader(must(writer.StdoutPipe()))
		ok(t, writer.Start())
		t.Cleanup(func() { _ = writer.Process.Kill() })
		var confirmed uint64
		for range round + 1 {
			must(fmt.Fscanln(out, &confirmed))
		}
		_, err := Open(s.file.path)
		fails(t, err, ErrLocked)
		ok(t, writer.Process.Kill())
		_ = writer.Wait()

		s = openAt(t, s.file.path)
		last, output := must(s.Snapshot("run")).Seq, contents(s, "run", "a")
		equal(t, last >= confirmed, true)
		equal(t, must(eventsOf(s, "run", 0)), numbered(1, last))
		for seq := range last {
			equal(t, bytes.HasPrefix(output[seq*outputPerEvent:], noise(byte(seq+1), outputPerEvent)), true)
		}
		_, err = os.Stat(tempPathOf(s.file.path))
		fails(t, err, os.ErrNotExist)
	}
}

// sample returns the used part of a store's file that has one record of every kind.
func sample(t *testing.T) []byte {
	s := newStore(t)
	ok(t, s.Append("run", "a", noise(1, 9000)))
	ok(t, s.Commit(Batch{"run", numbered(1, 400), &Snapshot{3, noise(2, 5000)}, &Summary{Data: []byte("done")}}))
	ok(t, s.Append("run", "a", noise(3, 2000)))
	ok(t, s.Commit())
	size := int64(0)
	ok(t, s.file.view(func(tx *bolt.Tx) error { size = tx.Size(); return nil }))
	return must(os.ReadFile(s.file.path))[:size]
}

func boltFile(t *testing.T, bucket, key, value string) []byte {
	path := filepath.Join(t.TempDir(), "other.db")
	db := must(bolt.Open(path, 0o600, &bolt.Options{NoFreelistSync: true}))
	ok(
		t,
		db.Update(func(tx *bolt.Tx) error { return must(tx.CreateBucket([]byte(bucket))).Put([]byte(key), []byte(value)) }),
	)
	ok(t, db.Close())
	return must(os.ReadFile(path))
}

func TestAFileThatCannotBeUsedIsLeftAlone(t *testing.T) {
	good, page := sample(t), os.Getpagesize()
	for name, c := range map[string]struct {
		content []byte
		want    error
	}{
		"empty":         {[]byte{}, ErrDamaged},
		"text":          {[]byte("some notes\n"), ErrDamaged},
		"garbage":       {noise(1, 100_000), ErrDamaged},
		"one page":      {good[:page], ErrDamaged},
		"cut short":     {good[:len(good)-page], ErrDamaged},
		"garbage pages": {slices.Concat(good[:2*page], noise(1, len(good))), ErrDamaged},
		"foreign":       {boltFile(t, "users", "ada", "1"), ErrDamaged},
		"newer":         {boltFile(t, "meta", "format", "2"), ErrNewer},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "muster.db")
			ok(t, os.WriteFile(path, c.content, 0o600))
			for range 2 {
				_, err := Open(path)
				fails(t, err, c.want)
			}
			equal(t, must(os.ReadFile(path)), c.content)
		})
	}
}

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
	good, page, path := sample(t), os.Getpagesize(), filepath.Join(t.TempDir(), "muster.db")
	ok(t, os.WriteFile(path, good, 0o600))
	want, noticed := must(readEverything(path)), 0
	for start := 2 * page; start < len(good); start += page {
		for _, junk := range [][]byte{noise(1, page), make([]byte, page)} {
			ok(t, os.WriteFile(path, slices.Concat(good[:start], junk, good[start+page:]), 0o600))
			if got, err := readEverything(path); err == nil {
				equal(t, got, want)
			} else {
				fails(t, err, ErrDamaged)
				noticed++
			}
		}
	}
	equal(t, noticed > 4, true)
}

func TestTruncationWhileOpenStopsWrites(t *testing.T) {
	s, size := newStore(t), int64(2*os.Getpagesize())
	ok(t, s.Commit(Batch{Trace: "run", Events: numbered(1, 100)}))
	ok(t, os.Truncate(s.file.path, size))
	_, err := eventsOf(s, "run", 0)
	fails(t, err, ErrDamaged)
	fails(t, s.Compact(), ErrDamaged)
	fails(t, s.Commit(Batch{Trace: "other"}), ErrDamaged)
	ok(t, s.Close())
	equal(t, must(os.Stat(s.file.path)).Size(), size)
}

func TestAStoreEmptiedWhileOpenHangsNothing(t *testing.T) {
	s := must(Open(filepath.Join(t.TempDir(), "muster.db")))
	ok(t, s.Commit(Batch{Trace: "run", Events: numbered(1, 100)}))
	ok(t, os.Truncate(s.file.path, 0))
	for range 2 {
		_, err := s.Runs(0)
		fails(t, err, ErrDamaged)
	}
	fails(t, s.Compact(), ErrDamaged)
	fails(t, s.Commit(Batch{Trace: "other"}), ErrDamaged)
	fails(t, s.Close(), ErrDamaged)
}

func TestAReaderEndsThoughTheStoreWasEmptiedUnderIt(t *testing.T) {
	s := newStore(t)
	ok(t, s.file.view(func(*bolt.Tx) error {
		ok(t, os.Truncate(s.file.path, 0))
		_, err := s.Runs(0)
		fails(t, err, ErrDamaged)
		return nil
	}))
}
