package storage

import (
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"
)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// appendLine appends line n of some made-up output. It starts with a hash of n, so that it does not compress too well.
func appendLine(buf []byte, n int) []byte {
	return fmt.Appendf(buf, "%08x line %d of what the agent has to say about its task\n", uint32(n)*2654435761, n)
}

// BenchmarkBurst stores 15 MB, in appends of one line or of many.
func BenchmarkBurst(b *testing.B) {
	for _, lines := range []int{1, 500} {
		var appends [][]byte
		for n, size := 0, 0; size < 15e6; {
			var data []byte
			for range lines {
				data = appendLine(data, n)
				n++
			}
			appends = append(appends, data)
			size += len(data)
		}
		b.Run(fmt.Sprint(lines, " lines"), func(b *testing.B) {
			s, began := newStore(b), cpuTime()
			for b.Loop() {
				for _, data := range appends {
					if err := s.Append("run", "a", data); err != nil {
						b.Fatal(err)
					}
				}
				noError(b, s.Commit())
			}
			b.ReportMetric((cpuTime()-began).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}

// BenchmarkFiftyStreams runs in real time. Ten times a second, it appends six lines to each of 50 streams.
func BenchmarkFiftyStreams(b *testing.B) {
	s, names := newStore(b), make([]string, 50)
	for i := range names {
		names[i] = fmt.Sprint("agent-", i)
	}
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	var buf []byte
	began := cpuTime()
	for n := 0; b.Loop(); <-tick.C {
		for i := range 6 * len(names) {
			buf = appendLine(buf[:0], n)
			n++
			if err := s.Append("run", names[i/6], buf); err != nil {
				b.Fatal(err)
			}
		}
	}
	b.ReportMetric(100*float64(cpuTime()-began)/float64(b.Elapsed()), "%cpu")
}

func BenchmarkCommit(b *testing.B) {
	s, data := newStore(b), randomBytes(1, 300)
	for seq := uint64(1); b.Loop(); seq++ {
		events := []Event{{Seq: seq, Data: data}}
		noError(b, s.Commit(Batch{Trace: "run", Events: events, Summary: &Summary{Open: true, Data: data}}))
	}
}

func BenchmarkMillionUpdates(b *testing.B) {
	s, began := newStore(b), time.Now()
	for n := range 1_000_000 {
		noError(b, s.Append("run", "a", appendLine(nil, n)))
	}
	took := time.Since(began)
	b.Run("open and tail", func(b *testing.B) {
		for b.Loop() {
			noError(b, s.Close())
			s = must(Open(s.file.path))
			must(s.ReadBackward("run", "a", End, 64<<10))
		}
	})
	b.Run("seek by time", func(b *testing.B) {
		for b.Loop() {
			must(s.TailAt("run", "a", began.Add(rand.N(took)), 64<<10))
		}
	})
	noError(b, s.Close())
}

func BenchmarkOpen(b *testing.B) {
	for _, count := range []int{10, 1000} {
		b.Run(fmt.Sprint(count, " runs"), func(b *testing.B) {
			s := newStore(b)
			for i := range count {
				summary := &Summary{Open: i == 3, Data: randomBytes(1, 500)} // Just one run is open.
				// The id is about as long as a real one. The seeds repeat after 256 runs, so i makes it unique.
				trace := fmt.Sprintf("%x%d", randomBytes(byte(i), 14), i)
				noError(b, s.Commit(Batch{Trace: trace, Events: numberedEvents(1, 200), Summary: summary}))
			}
			noError(b, s.Close())
			for b.Loop() {
				s := must(Open(s.file.path))
				must(s.OpenRuns())
				must(s.Newest())
				noError(b, s.Close())
			}
		})
	}
}

// BenchmarkWatched asks about a stream that nobody watches, while another stream is watched.
func BenchmarkWatched(b *testing.B) {
	s := newStore(b)
	release := s.Watch("run", "a")
	defer release()
	for b.Loop() {
		s.Watched("run", "b")
	}
}
