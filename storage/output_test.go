package storage

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func contents(s *Store, trace, name string) []byte {
	return must(s.Read(trace, name, 0, math.MaxInt)).Data
}

// A model is a simple copy of a stream, to compare the store with. Append i runs from bounds[i] to bounds[i+1].
type model struct {
	data   []byte
	bounds []int64
	times  []time.Time
}

// floor returns the index of the last bound that is at or before offset.
func (m *model) floor(offset int64) (i int) {
	for i+1 < len(m.bounds) && m.bounds[i+1] <= offset {
		i++
	}
	return i
}

// check fails the test unless got is exactly the appends from i up to j.
func (m *model) check(t *testing.T, got Part, i, j int) {
	t.Helper()
	if got.Start != m.bounds[i] || got.End != m.bounds[j] || !bytes.Equal(got.Data, m.data[got.Start:got.End]) {
		t.Fatalf("got %d bytes as %d to %d, want %d to %d", len(got.Data), got.Start, got.End, m.bounds[i], m.bounds[j])
	}
}

// checkForward checks a read that starts with append i.
func (m *model) checkForward(t *testing.T, got Part, i, limit int) {
	t.Helper()
	endWithinLimit := m.floor(m.bounds[i] + int64(limit))
	endOfOneAppend := min(i+1, len(m.times))
	m.check(t, got, i, max(endWithinLimit, endOfOneAppend))
}

// checkBackward checks a read that ends just before append j.
func (m *model) checkBackward(t *testing.T, got Part, j, limit int) {
	t.Helper()
	i := max(j-1, 0)
	for i > 0 && m.bounds[j]-m.bounds[i-1] <= int64(limit) {
		i--
	}
	m.check(t, got, i, j)
}

// checkReads compares Read, ReadBackward and TailAt with the model, at a random place and with a random limit.
func (m *model) checkReads(t *testing.T, s *Store, name string, rng *rand.Rand) {
	t.Helper()
	offset := rng.Int64N(int64(len(m.data)) + 10) // It may be past the end.
	limit := rng.IntN(1 << rng.IntN(19))          // Limits of every order of magnitude occur.
	n := rng.IntN(len(m.bounds))
	if rng.IntN(2) == 0 {
		offset = m.bounds[n]
	}
	m.checkForward(t, must(s.Read("run", name, offset, limit)), m.floor(offset), limit)
	m.checkBackward(t, must(s.ReadBackward("run", name, offset, limit)), m.floor(offset), limit)
	m.checkBackward(t, must(s.ReadBackward("run", name, End, limit)), len(m.times), limit)
	var until time.Time
	if n > 0 {
		until = m.times[n-1]
	}
	m.checkBackward(t, must(s.TailAt("run", name, until, limit)), n, limit)
}

func TestStreamsMatchAModel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, rng := newStore(t), rand.New(rand.NewPCG(1, 2))
		models, order := map[string]*model{}, []string{}
		for step := range 2000 {
			name := fmt.Sprint("agent ", rng.IntN(2+step/300)) // A further stream can appear after every 300 steps.
			if models[name] == nil {
				models[name] = &model{bounds: []int64{0}}
				order = append(order, name)
				models[name].checkReads(t, s, name, rng)
			}
			m := models[name]
			data := randomBytes(byte(step), 1+rng.IntN(1<<rng.IntN(18)))
			noError(t, s.Append("run", name, data))
			m.data = append(m.data, data...)
			m.times = append(m.times, time.Now())
			m.bounds = append(m.bounds, int64(len(m.data)))
			time.Sleep(5 * time.Millisecond) // This advances the test's fake clock, and takes no real time.
			switch rng.IntN(300) {
			case 0:
				s = reopen(t, s)
			case 1:
				noError(t, s.Commit())
				s = openCrashCopy(t, s)
			case 2:
				noError(t, s.Commit(Batch{Trace: "run", Summary: &Summary{}})) // Ending the run seals its output.
			}
			m.checkReads(t, s, name, rng)
		}
		var want []Stream
		for _, name := range order {
			want = append(want, Stream{name, int64(len(models[name].data))})
			equal(t, bytes.Equal(contents(s, "run", name), models[name].data), true)
		}
		equal(t, must(s.Streams("run")), want)
	})
}

func TestOutputIsStoredInTimeAndThenTheTimerStops(t *testing.T) {
	const storedWithin = 250 * time.Millisecond // docs/architecture.md promises this.
	synctest.Test(t, func(t *testing.T) {
		s := newStore(t)
		for _, want := range []string{"x", "xx"} {
			noError(t, s.Append("run", "a", []byte("x")))
			time.Sleep(storedWithin)
			synctest.Wait()
			equal(t, string(contents(openCrashCopy(t, s), "run", "a")), want)
			equal(t, s.flushTimer, nil)
		}
	})
}

func TestAFullDiskLosesNoAcceptedOutput(t *testing.T) {
	s := newStore(t)
	setMaxFileSize := func(bytes int) {
		s.writeMu.Lock()
		defer s.writeMu.Unlock()
		s.file.db.MaxSize = bytes
	}
	noError(t, s.Commit(Batch{Trace: "run", Events: numberedEvents(1, 1)}))
	setMaxFileSize(1) // The file can no longer grow, as on a full disk.
	var accepted []byte
	for data := randomBytes(1, 100_000); s.Append("run", "a", data) == nil; {
		accepted = append(accepted, data...)
		if len(accepted) > 2*bufferLimit {
			t.Fatal("the buffer has no bound")
		}
	}
	next := Batch{Trace: "run", Events: numberedEvents(2, 2)}
	if s.Commit(next) == nil {
		t.Fatal("an event was stored ahead of its output")
	}
	equal(t, must(eventsOf(s, "run", 0)), numberedEvents(1, 1))
	setMaxFileSize(0) // This removes the limit.
	noError(t, s.Commit(next))
	equal(t, bytes.Equal(contents(openCrashCopy(t, s), "run", "a"), accepted), true)
	noError(t, s.Append("run", "a", []byte("more")))
}

func TestFollowersSeeEveryByteThroughSealsAndCompaction(t *testing.T) {
	s, want := newStore(t), randomBytes(3, 3<<20)
	var wg sync.WaitGroup
	for _, name := range []string{"a", "b", "c"} {
		wg.Go(func() {
			for piece := range slices.Chunk(want, 3000) {
				if err := s.Append("run", name, piece); err != nil {
					t.Error(err)
				}
			}
		})
		wg.Go(func() {
			var got []byte
			for len(got) < len(want) && s.Wait(t.Context(), "run", name, int64(len(got))) == nil {
				got = append(got, must(s.Read("run", name, int64(len(got)), 50_000)).Data...)
			}
			if !bytes.Equal(got, want) {
				t.Errorf("the follower of %s saw other bytes", name)
			}
		})
	}
	for seq := range uint64(5) {
		noError(t, s.Commit(Batch{Trace: "run", Events: numberedEvents(seq+1, seq+1)}))
		noError(t, s.Compact())
	}
	wg.Wait()
	equal(t, bytes.Equal(contents(reopen(t, s), "run", "b"), want), true)
}

func TestWaitEndsAtAppendCancelOrClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := newStore(t), time.Now()
		wait := func(ctx context.Context, offset int64) chan error {
			done := make(chan error, 1)
			go func() { done <- s.Wait(ctx, "run", "a", offset) }()
			synctest.Wait()
			return done
		}
		ctx, cancel := context.WithCancel(t.Context())
		first := wait(t.Context(), 0)
		cancelled := wait(ctx, 1)
		closed := wait(t.Context(), 1)
		noError(t, s.Append("run", "a", []byte("x")))
		noError(t, <-first)
		equal(t, time.Since(began), 0) // The wait ended at the append, and not at the later flush.
		cancel()
		wantError(t, <-cancelled, context.Canceled)
		noError(t, s.Close())
		wantError(t, <-closed, ErrClosed)
		equal(t, len(s.followers), 0)
	})
}

func TestWatchedUntilTheLastRelease(t *testing.T) {
	s := newStore(t)
	releaseFirst, releaseSecond := s.Watch("run", "a"), s.Watch("run", "a")
	releaseFirst()
	releaseFirst() // A repeated call must not release the other watch.
	equal(t, []bool{s.Watched("run", "a"), s.Watched("run", "b")}, []bool{true, false})
	releaseSecond()
	equal(t, s.Watched("run", "a"), false)
}
