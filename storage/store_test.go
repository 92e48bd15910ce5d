package storage

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

func ok(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func fails(tb testing.TB, err, want error) {
	tb.Helper()
	if !errors.Is(err, want) {
		tb.Fatalf("got error %v, want %v", err, want)
	}
}

func equal[T any](tb testing.TB, got, want T) {
	tb.Helper()
	if !reflect.DeepEqual(got, want) {
		tb.Fatalf("got %.300s, want %.300s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openAt(tb testing.TB, path string) *Store {
	tb.Helper()
	s, err := Open(path)
	ok(tb, err)
	tb.Cleanup(func() { _ = s.Close() })
	return s
}

func newStore(tb testing.TB) *Store {
	return openAt(tb, filepath.Join(tb.TempDir(), "state", "muster.db"))
}

func reopen(tb testing.TB, s *Store) *Store {
	tb.Helper()
	ok(tb, s.Close())
	return openAt(tb, s.file.path)
}

// afterCrash opens a copy of what is on disk now.
func afterCrash(tb testing.TB, s *Store) *Store {
	s.writing.Lock()
	defer s.writing.Unlock()
	path := filepath.Join(tb.TempDir(), "copy.db")
	ok(tb, os.WriteFile(path, must(os.ReadFile(s.file.path)), 0o600))
	return openAt(tb, path)
}

// noise returns bytes that cannot be compressed.
func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func numbered(first, last uint64) (events []Event) {
	for seq := first; seq <= last; seq++ {
		events = append(events, Event{seq, fmt.Appendf(nil, "event %d", seq)})
	}
	return events
}

func eventsOf(s *Store, trace string, after uint64) (events []Event, err error) {
	for e, err := range s.Events(trace, after) {
		if err != nil {
			return events, err
		}
		events = append(events, e)
	}
	return events, nil
}

func TestEventsAndSnapshotsOutliveTheProcess(t *testing.T) {
	s := newStore(t)
	events := append(numbered(1, 3000), Event{3001, noise(1, 1<<20)}, Event{3002, []byte{}})
	ok(t, s.Commit(Batch{Trace: "a", Events: events[:10]}, Batch{Trace: "a", Events: events[10:]}))
	equal(t, must(s.Snapshot("a")), Snapshot{})
	for _, size := range []int{10, 100_000, 20} {
		snapshot := Snapshot{3000, noise(2, size)}
		ok(t, s.Commit(Batch{Trace: "a", Snapshot: &snapshot}))
		s = reopen(t, s)
		equal(t, must(s.Snapshot("a")), snapshot)
	}
	for _, after := range []uint64{0, 1500, 3002} {
		equal(t, must(eventsOf(s, "a", after)), append([]Event(nil), events[after:]...))
	}
	_, err := eventsOf(s, "b", 0)
	fails(t, err, ErrNoRun)
	equal(t, must(os.Stat(s.file.path)).Mode().Perm(), 0o600)
	equal(t, must(os.Stat(filepath.Dir(s.file.path))).Mode().Perm(), 0o700)
}

func TestABadBatchAppliesNothing(t *testing.T) {
	s := newStore(t)
	ok(t, s.Commit(Batch{Trace: "a", Events: numbered(1, 2)}))
	for _, bad := range []Batch{
		{Trace: "a", Events: numbered(2, 3)},
		{Trace: "a", Events: numbered(4, 4)},
		{Trace: "a", Snapshot: &Snapshot{Seq: 3}},
	} {
		fails(t, s.Commit(Batch{Trace: "b", Events: numbered(1, 1)}, bad), ErrSequence)
	}
	equal(t, len(must(s.Runs(0))), 1)
	ok(t, s.Commit(Batch{Trace: "a", Events: numbered(3, 3)}))
}

func TestAReaderInMidLoopHoldsUpNobody(t *testing.T) {
	s := newStore(t)
	ok(t, s.Commit(Batch{Trace: "a", Events: numbered(1, 1)}))
	var seen []Event
	for e, err := range s.Events("a", 0) {
		ok(t, err)
		seen = append(seen, e)
		if e.Seq == 1 {
			ok(t, s.Commit(Batch{Trace: "a", Events: numbered(2, 2)}))
			ok(t, s.Compact())
		}
	}
	equal(t, seen, numbered(1, 2))
}

func TestListingAndResolvingRuns(t *testing.T) {
	s := newStore(t)
	_, err := s.Newest()
	fails(t, err, ErrNoRun)
	summarize := func(trace string, open bool) Run {
		run := Run{trace, Summary{open, []byte("about " + trace)}}
		ok(t, s.Commit(Batch{Trace: trace, Summary: &run.Summary}))
		return run
	}
	summarize("c1", false)
	summarize("ab2", true)
	third, second, first := summarize("ab3", true), summarize("ab2", false), summarize("c1", true)
	ok(t, s.Append("c2", "output without a run", []byte("x")))
	s = reopen(t, s)

	equal(t, must(s.Runs(0)), []Run{third, second, first})
	equal(t, must(s.Runs(2)), []Run{third, second})
	equal(t, must(s.OpenRuns()), []Run{third, first})
	equal(t, must(s.Newest()), third)
	equal(t, must(s.Resolve("c")), "c1")
	_, err = s.Resolve("ab")
	fails(t, err, ErrAmbiguous)
	_, err = s.Resolve("b")
	fails(t, err, ErrNoRun)

	ok(t, s.Delete("ab3"))
	equal(t, must(s.Resolve("ab")), "ab2")
	equal(t, must(s.OpenRuns()), []Run{first})
	equal(t, must(s.Newest()), second)
}

func TestDeleteAndCompactGiveDiskBack(t *testing.T) {
	s := newStore(t)
	for i := range 50 {
		ok(t, s.Append("old", "agent", noise(byte(i), 200_000)))
	}
	ok(t, s.Append("kept", "agent", []byte("stays")))
	ok(t, s.Commit(Batch{Trace: "old"}, Batch{Trace: "kept", Events: numbered(1, 5)}))
	ok(t, s.Append("old", "agent", []byte("still buffered")))
	ok(t, s.Delete("old"))
	ok(t, s.Compact())
	if size := must(os.Stat(s.file.path)).Size(); size > 2*growth {
		t.Errorf("the file still has %d bytes", size)
	}
	_, err := Open(s.file.path)
	fails(t, err, ErrLocked)
	ok(t, s.Commit(Batch{Trace: "kept", Events: numbered(6, 6)}))
	s = reopen(t, s)
	equal(t, must(eventsOf(s, "kept", 0)), numbered(1, 6))
	equal(t, string(contents(s, "kept", "agent")), "stays")
	equal(t, len(must(s.Streams("old"))), 0)
}

func TestAClosedStoreSaysSo(t *testing.T) {
	s := newStore(t)
	ok(t, s.Close())
	ok(t, s.Close())
	_, listing := s.Runs(0)
	for _, err := range []error{listing, s.Commit(Batch{Trace: "a"}), s.Append("a", "b", []byte("c")), s.Delete("a"), s.Compact()} {
		fails(t, err, ErrClosed)
	}
}

func TestArtifacts(t *testing.T) {
	a := newStore(t).Artifacts()
	id, size, err := a.Put(strings.NewReader("abc"), 3)
	ok(t, err)
	equal(t, fmt.Sprint(id, " ", size), "ba7816bf8f01cfea 3")
	f := must(a.Open(id))
	defer f.Close()
	equal(t, string(must(io.ReadAll(f))), "abc")

	_, _, err = a.Put(bytes.NewReader(make([]byte, 2<<20)), 1<<20)
	fails(t, err, ErrTooLarge)
	equal(t, strings.Contains(err.Error(), "1 MiB"), true)
	equal(t, len(must(os.ReadDir(a.incoming()))), 0)
	for _, bad := range []string{"", "incoming", "../././muster.db", "0123456789abcdef"} {
		_, err := a.Open(bad)
		fails(t, err, ErrNoArtifact)
	}

	other, _, err := a.Put(strings.NewReader("other"), math.MaxInt64)
	ok(t, err)
	equal(t, must(a.Prune(nil, time.Now().Add(-time.Minute))), 0)
	equal(t, must(a.Prune(map[string]bool{id: true}, time.Now().Add(time.Minute))), 5)
	_, err = a.Open(other)
	fails(t, err, ErrNoArtifact)
	ok(t, must(a.Open(id)).Close())
}
