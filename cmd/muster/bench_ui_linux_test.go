package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/creack/pty"
)

// display is the UI on a terminal of 200×50.
type display struct {
	harness
	tty    *os.File
	output chan []byte
}

func (r harness) display(args ...string) (d display, leave func()) {
	cmd := r.command(r.path("bin/muster"), args...)
	tty, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 200, Rows: 50})
	r.must(err)
	d = display{r, tty, make(chan []byte, 1<<16)}
	go func() {
		defer close(d.output)
		for buf := make([]byte, 64<<10); ; {
			n, err := tty.Read(buf)
			d.output <- slices.Clone(buf[:n])
			if err != nil {
				return
			}
		}
	}()
	return d, func() {
		r.must(cmd.Process.Kill())
		_ = cmd.Wait() // The error only says that it was killed.
		tty.Close()
	}
}

// until presses keys, and returns how long it takes for a text to be painted.
func (d display) until(keys, text string) time.Duration {
	for range len(d.output) {
		<-d.output
	}
	began := time.Now()
	_, err := d.tty.WriteString(keys)
	d.must(err)
	for painted := []byte(nil); !bytes.Contains(painted, []byte(text)); {
		select {
		case more := <-d.output:
			painted = append(painted, more...)
		case <-time.After(10 * time.Second):
			d.tb.Fatalf("%q was not painted:\n%q", text, painted)
		}
	}
	return time.Since(began)
}

// BenchmarkKeyToPaint types a message while agents stream.
func BenchmarkKeyToPaint(b *testing.B) {
	for _, load := range []struct{ agents, rate int }{{10, 20}, {200, 5}} {
		b.Run(fmt.Sprintf("%d agents at %d lines a second", load.agents, load.rate), func(b *testing.B) {
			ui, leave := streaming(b, load.agents, load.rate).display()
			defer leave()
			ui.until("", "lazy")
			ui.until("m", "close")
			var times []time.Duration
			for b.Loop() {
				for key := 'Ā'; key < 'Ā'+100; key++ {
					time.Sleep(20*time.Millisecond + rand.N(50*time.Millisecond))
					times = append(times, ui.until(string(key), string(key)))
				}
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)*95/100].Seconds()*1000, "p95-ms")
		})
	}
}

// BenchmarkReopen opens a run of a million updates, with no daemon running, and jumps about in its replay.
func BenchmarkReopen(b *testing.B) {
	r := newBench(b, "", "- {role: developer, steps: [{flood: 1000000}, {say: Ωmega, pause: 1h}]}")
	r.run("muster", "run", "--workflow", "solo", "--detach", "Talk.")
	if !eventually(func() bool { return bytes.Contains([]byte(r.run("muster", "transcript")), []byte("Ωmega")) }) {
		b.Fatal("the agent did not finish")
	}
	var opens, seeks []time.Duration
	for b.Loop() {
		for range 9 {
			r.run("muster", "daemon", "stop")
			began := time.Now()
			ui, leave := r.display("replay")
			ui.until("", "Ω")
			opens = append(opens, time.Since(began))
			_, err := ui.tty.WriteString("\x1b[H")
			r.must(err)
			time.Sleep(100 * time.Millisecond)
			seeks = append(seeks, ui.until("\x1b[F", "Ω"))
			leave()
		}
	}
	b.ReportMetric(median(opens), "ms/open")
	b.ReportMetric(median(seeks), "ms/seek")
}
