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

// terminalUI is muster's UI on a pseudo-terminal of 200 columns and 50 rows.
type terminalUI struct {
	harness
	tty    *os.File
	output chan []byte
}

// startUI runs muster with args on a pseudo-terminal. The caller must call stop.
func (r harness) startUI(args ...string) (ui terminalUI, stop func()) {
	cmd := r.command(r.path("bin/muster"), args...)
	tty, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 200, Rows: 50})
	r.must(err)
	ui = terminalUI{harness: r, tty: tty, output: make(chan []byte, 1<<16)}
	go func() {
		defer close(ui.output)
		buf := make([]byte, 64<<10)
		for {
			n, err := tty.Read(buf)
			ui.output <- slices.Clone(buf[:n])
			if err != nil {
				return
			}
		}
	}()
	return ui, func() {
		r.must(cmd.Process.Kill())
		_ = cmd.Wait() // The error only says that it was killed.
		tty.Close()
	}
}

// pressAndWait discards the output so far, presses keys, and returns how long it takes for a text to be painted.
func (ui terminalUI) pressAndWait(keys, text string) time.Duration {
	for range len(ui.output) {
		<-ui.output
	}
	began := time.Now()
	_, err := ui.tty.WriteString(keys)
	ui.must(err)
	var painted []byte
	for !bytes.Contains(painted, []byte(text)) {
		select {
		case more := <-ui.output:
			painted = append(painted, more...)
		case <-time.After(10 * time.Second):
			ui.tb.Fatalf("%q was not painted:\n%q", text, painted)
		}
	}
	return time.Since(began)
}

// BenchmarkKeyToPaint measures the time from a key press to its echo, while a person types a message and agents stream.
func BenchmarkKeyToPaint(b *testing.B) {
	for _, load := range []struct{ agents, rate int }{{10, 20}, {200, 5}} {
		b.Run(fmt.Sprintf("%d agents at %d lines a second", load.agents, load.rate), func(b *testing.B) {
			ui, stop := startStreamingRun(b, load.agents, load.rate).startUI()
			defer stop()
			ui.pressAndWait("", "lazy")   // This word is in the text that the agents print.
			ui.pressAndWait("m", "close") // This word is in the footer of the box for a message.
			var times []time.Duration
			for b.Loop() {
				// Nothing else paints these letters, so each one on the screen is the echo of its key.
				for key := 'Ā'; key < 'Ā'+100; key++ {
					time.Sleep(20*time.Millisecond + rand.N(50*time.Millisecond))
					times = append(times, ui.pressAndWait(string(key), string(key)))
				}
			}
			slices.Sort(times)
			percentile95 := times[len(times)*95/100]
			b.ReportMetric(percentile95.Seconds()*1000, "p95-ms")
		})
	}
}

// BenchmarkReopen opens a run of a million updates, with no daemon running, and jumps from the start of its replay
// to the end. The Ω in the agent's last word shows that the end has been painted.
func BenchmarkReopen(b *testing.B) {
	r := newBench(b, "", "- {role: developer, steps: [{flood: 1000000}, {say: Ωmega, pause: 1h}]}")
	r.run("muster", "run", "--workflow", "solo", "--detach", "Talk.")
	if !eventually(func() bool { return bytes.Contains([]byte(r.run("muster", "transcript")), []byte("Ωmega")) }) {
		b.Fatal("the agent did not finish")
	}
	const (
		homeKey = "\x1b[H"
		endKey  = "\x1b[F"
	)
	const samplesPerIteration = 9
	var opens, seeks []time.Duration
	for b.Loop() {
		for range samplesPerIteration {
			r.run("muster", "daemon", "stop")
			began := time.Now()
			ui, stop := r.startUI("replay")
			ui.pressAndWait("", "Ω")
			opens = append(opens, time.Since(began))
			_, err := ui.tty.WriteString(homeKey)
			r.must(err)
			time.Sleep(100 * time.Millisecond)
			seeks = append(seeks, ui.pressAndWait(endKey, "Ω"))
			stop()
		}
	}
	b.ReportMetric(medianMilliseconds(opens), "ms/open")
	b.ReportMetric(medianMilliseconds(seeks), "ms/seek")
}
