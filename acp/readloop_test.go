package acp

import (
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

func TestOnlyFrequentSmallWritesAreReadOnTicks(t *testing.T) {
	for _, c := range []struct {
		name         string
		reads, bytes int
		every        time.Duration
		want         bool
	}{
		{"sixty lines a second", 60, 200, time.Second / 60, true},
		{"five lines a second", 60, 200, time.Second / 5, false},
		{"a short burst", 100, 200, time.Millisecond, false},
		{"a flood of small writes", 100_000, 200, 20 * time.Microsecond, false},
	} {
		now, got := time.Now(), false
		w := writeRate{since: now}
		for range c.reads {
			now = now.Add(c.every)
			got = w.addRead(c.bytes, now) || got
		}
		if got != c.want {
			t.Errorf("%s: addRead is %t, want %t", c.name, got, c.want)
		}
		if w.addRead(c.bytes, now.Add(time.Minute)) {
			t.Errorf("%s: addRead is true after a minute of silence, want false", c.name)
		}
	}
}

func TestReadingSwitchesToTicksAndBack(t *testing.T) {
	a := newFakeSession(t, &recorder{})
	// The poller watches the pipe only while the output is read at once, and not on ticks.
	isPolled := func() bool {
		a.conn.stdout.mu.Lock()
		defer a.conn.stdout.mu.Unlock()
		return a.conn.stdout.polled != nil
	}
	sent := 0
	writeUntilPolledIs := func(want bool) func() bool {
		return func() bool {
			<-time.After(5 * time.Millisecond)
			a.send(chunkLine("x"))
			sent++
			return isPolled() == want
		}
	}
	eventually(t, "it is read on ticks", writeUntilPolledIs(false))
	a.conn.Drain()
	if got := len(a.got.said()); got != sent {
		t.Errorf("Drain delivered %d chunks of %d", got, sent)
	}
	eventually(t, "it is read on ticks again", writeUntilPolledIs(false))
	a.conn.SetWatched(func() bool { return true })
	eventually(t, "it is read at once", writeUntilPolledIs(true))
	eventually(t, "the tick stops", func() bool {
		ticker.Lock()
		defer ticker.Unlock()
		return ticker.next == nil
	})
}

// counter is a Handler that stores none of the updates.
type counter struct {
	recorder
	batches atomic.Int64
}

func (c *counter) Updates([]Update) { c.batches.Add(1) }

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkIngest times one chunk of a flood through a real pipe. The CPU
// figure includes writing it.
func BenchmarkIngest(b *testing.B) {
	const burst = 5000
	var lines strings.Builder
	for i := range burst {
		end := " "
		if i%4 == 3 {
			end = "\n"
		}
		lines.WriteString(chunkLine(fmt.Sprintf("chunk %d of the stream%s", i, end)) + "\n")
	}
	a := newFakeSession(b, &counter{})
	b.ReportAllocs()
	b.ResetTimer()
	before, sent := cpuTime(b), 0
	for ; sent < b.N; sent += burst {
		_, err := a.out.WriteString(lines.String())
		must(b, err)
	}
	a.conn.Drain()
	b.ReportMetric(float64(cpuTime(b)-before)/float64(sent), "cpu-ns/op")
}

// BenchmarkFiftyUnwatched has fifty agents each write sixty lines a second. The
// CPU figure includes their writing.
func BenchmarkFiftyUnwatched(b *testing.B) {
	h, peers := &counter{}, make([]*fakeAgent, 50)
	for i := range peers {
		peers[i] = newFakeSession(b, h)
	}
	line, frames := chunkLine("the quick brown fox jumps over the lazy dog\n"), time.Tick(time.Second/60)
	second := func() {
		for range 60 {
			<-frames
			for _, a := range peers {
				a.send(line)
			}
		}
	}
	second() // The connections switch to reading on ticks before the measurement starts.
	before, batches := cpuTime(b), h.batches.Load()
	for b.Loop() {
		second()
	}
	b.ReportMetric(100*float64(cpuTime(b)-before)/float64(b.Elapsed()), "cpu-%")
	b.ReportMetric(float64(h.batches.Load()-batches)/b.Elapsed().Seconds(), "batches/s")
}
