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

func noError(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func wantError(tb testing.TB, err, want error) {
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
	noError(tb, err)
	tb.Cleanup(func() { _ = s.Close() })
	return s
}

func newStore(tb testing.TB) *Store {
	return openAt(tb, filepath.Join(tb.TempDir(), "state", "muster.db"))
}

func reopen(tb testing.TB, s *Store) *Store {
	tb.Helper()
	noError(tb, s.Close())
	return openAt(tb, s.file.path)
}

// openCrashCopy opens a copy of what is on disk now, which is what a crash would leave.
func openCrashCopy(tb testing.TB, s *Store) *Store {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	path := filepath.Join(tb.TempDir(), "copy.db")
	noError(tb, os.WriteFile(path, must(os.ReadFile(s.file.path)), 0o600))
	return openAt(tb, path)
}

// randomBytes returns bytes that cannot be compressed.
func randomBytes(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

// numberedEvents returns events with the seqs from first to last, inclusive.
func numberedEvents(first, last uint64) (events []Event) {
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
	events := append(numberedEvents(1, 3000), Event{3001, randomBytes(1, 1<<20)}, Event{3002, []byte{}})
	noError(t, s.Commit(Batch{Trace: "a", Events: events[:10]}, Batch{Trace: "a", Events: events[10:]}))
	equal(t, must(s.Snapshot("a")), Snapshot{})
	// The snapshot grows beyond maxInlineValue, and then shrinks below it again.
	for _, size := range []int{10, 100_000, 20} {
		snapshot := Snapshot{3000, randomBytes(2, size)}
		noError(t, s.Commit(Batch{Trace: "a", Snapshot: &snapshot}))
		s = reopen(t, s)
		equal(t, must(s.Snapshot("a")), snapshot)
	}
	for _, after := range []uint64{0, 1500, 3002} {
		equal(t, must(eventsOf(s, "a", after)), append([]Event(nil), events[after:]...))
	}
	_, err := eventsOf(s, "b", 0)
	wantError(t, err, ErrNoRun)
	equal(t, must(os.Stat(s.file.path)).Mode().Perm(), 0o600)
	equal(t, must(os.Stat(filepath.Dir(s.file.path))).Mode().Perm(), 0o700)
}

func TestABadBatchAppliesNothing(t *testing.T) {
	s := newStore(t)
	noError(t, s.Commit(Batch{Trace: "a", Events: numberedEvents(1, 2)}))
	for _, bad := range []Batch{
		{Trace: "a", Events: numberedEvents(2, 3)},
		{Trace: "a", Events: numberedEvents(4, 4)},
		{Trace: "a", Snapshot: &Snapshot{Seq: 3}},
	} {
		wantError(t, s.Commit(Batch{Trace: "b", Events: numberedEvents(1, 1)}, bad), ErrSequence)
	}
	equal(t, len(must(s.Runs(0))), 1) // The run "b" was not created.
	noError(t, s.Commit(Batch{Trace: "a", Events: numberedEvents(3, 3)}))
}

func TestALoopOverEventsDoesNotBlockWriters(t *testing.T) {
	s := newStore(t)
	noError(t, s.Commit(Batch{Trace: "a", Events: numberedEvents(1, 1)}))
	var seen []Event
	for e, err := range s.Events("a", 0) {
		noError(t, err)
		seen = append(seen, e)
		if e.Seq == 1 {
			noError(t, s.Commit(Batch{Trace: "a", Events: numberedEvents(2, 2)}))
			noError(t, s.Compact())
		}
	}
	equal(t, seen, numberedEvents(1, 2))
}

func TestListingAndResolvingRuns(t *testing.T) {
	s := newStore(t)
	_, err := s.Newest()
	wantError(t, err, ErrNoRun)
	const open, closed = true, false
	summarize := func(trace string, isOpen bool) Run {
		run := Run{Trace: trace, Summary: Summary{Open: isOpen, Data: []byte("about " + trace)}}
		noError(t, s.Commit(Batch{Trace: trace, Summary: &run.Summary}))
		return run
	}
	summarize("c1", closed)
	summarize("ab2", open)
	third := summarize("ab3", open)
	// A new summary does not change a run's place in the list.
	second := summarize("ab2", closed)
	first := summarize("c1", open)
	noError(t, s.Append("c2", "output without a run", []byte("x")))
	s = reopen(t, s)

	equal(t, must(s.Runs(0)), []Run{third, second, first})
	equal(t, must(s.Runs(2)), []Run{third, second})
	equal(t, must(s.OpenRuns()), []Run{third, first})
	equal(t, must(s.Newest()), third)
	equal(t, must(s.Resolve("c")), "c1")
	_, err = s.Resolve("ab")
	wantError(t, err, ErrAmbiguous)
	_, err = s.Resolve("b")
	wantError(t, err, ErrNoRun)

	noError(t, s.Delete("ab3"))
	equal(t, must(s.Resolve("ab")), "ab2")
	equal(t, must(s.OpenRuns()), []Run{first})
	equal(t, must(s.Newest()), second)
}

func TestDeleteAndCompactGiveDiskBack(t *testing.T) {
	s := newStore(t)
	for i := range 50 {
		noError(t, s.Append("old", "agent", randomBytes(byte(i), 200_000)))
	}
	noError(t, s.Append("kept", "agent", []byte("stays")))
	noError(t, s.Commit(Batch{Trace: "old"}, Batch{Trace: "kept", Events: numberedEvents(1, 5)}))
	noError(t, s.Append("old", "agent", []byte("still buffered")))
	noError(t, s.Delete("old"))
	noError(t, s.Compact())
	if size := must(os.Stat(s.file.path)).Size(); size > 2*growthStep {
		t.Errorf("the file still has %d bytes", size)
	}
	// The compacted file is still locked.
	_, err := Open(s.file.path)
	wantError(t, err, ErrLocked)
	noError(t, s.Commit(Batch{Trace: "kept", Events: numberedEvents(6, 6)}))
	s = reopen(t, s)
	equal(t, must(eventsOf(s, "kept", 0)), numberedEvents(1, 6))
	equal(t, string(contents(s, "kept", "agent")), "stays")
	equal(t, len(must(s.Streams("old"))), 0)
}

func TestAClosedStoreSaysSo(t *testing.T) {
	s := newStore(t)
	noError(t, s.Close())
	noError(t, s.Close())
	_, listErr := s.Runs(0)
	for _, err := range []error{
		listErr,
		s.Commit(Batch{Trace: "a"}),
		s.Append("a", "b", []byte("c")),
		s.Delete("a"),
		s.Compact(),
	} {
		wantError(t, err, ErrClosed)
	}
}

func TestArtifacts(t *testing.T) {
	a := newStore(t).Artifacts()
	id, size, err := a.Put(strings.NewReader("abc"), 3)
	noError(t, err)
	equal(t, fmt.Sprint(id, " ", size), "ba7816bf8f01cfea 3") // The id is the start of the SHA-256 of "abc".
	f := must(a.Open(id))
	defer f.Close()
	equal(t, string(must(io.ReadAll(f))), "abc")

	_, _, err = a.Put(bytes.NewReader(make([]byte, 2<<20)), 1<<20)
	wantError(t, err, ErrTooLarge)
	equal(t, strings.Contains(err.Error(), "1 MiB"), true)
	equal(t, len(must(os.ReadDir(a.incomingDir()))), 0)
	// The last two have the length of an id. The last is well formed, but no artifact has it.
	for _, bad := range []string{"", "incoming", "../././muster.db", "0123456789abcdef"} {
		_, err := a.Open(bad)
		wantError(t, err, ErrNoArtifact)
	}

	other, _, err := a.Put(strings.NewReader("other"), math.MaxInt64)
	noError(t, err)
	equal(t, must(a.Prune(nil, time.Now().Add(-time.Minute))), 0)
	equal(t, must(a.Prune(map[string]bool{id: true}, time.Now().Add(time.Minute))), int64(len("other")))
	_, err = a.Open(other)
	wantError(t, err, ErrNoArtifact)
	noError(t, must(a.Open(id)).Close())
}
