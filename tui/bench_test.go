package tui

import (
	"fmt"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/transcript"
)

const sentence = "the quick brown fox jumps over the **lazy** dog\n"

// loaded is a model at 200×50 whose first pane has all of its transcript.
func loaded(b *testing.B, agents, lines int) (*model, *pane) {
	d := busy(b, agents)
	for i := range agents {
		d.say(fmt.Sprint("code-", i+1), strings.Repeat(sentence, 100))
	}
	for range lines/100 - 1 {
		d.say("code-1", strings.Repeat(sentence, 100))
	}
	m := d.model()
	b.Cleanup(m.close)
	if err := m.openLive(Options{}); err != nil {
		b.Fatal(err)
	}
	send(m, tea.WindowSizeMsg{Width: 200, Height: 50})
	for _, key := range []string{"g", "G"} {
		for receive(m, 200*time.Millisecond) {
			continue
		}
		send(m, tea.KeyPressMsg{Text: key})
	}
	if got := strings.Count(m.pane().feed.Text(true), "\n"); got != lines {
		b.Fatalf("%d of %d lines are loaded", got, lines)
	}
	return m, m.pane()
}

// BenchmarkFrame is the cost of one more line and the frame that shows it.
func BenchmarkFrame(b *testing.B) {
	line := api.Part{Data: transcript.Append(nil, transcript.Entry{Kind: transcript.Say, Text: sentence})}
	for _, agents := range []int{1, 10, 100} {
		b.Run(fmt.Sprint(agents, "-agents"), func(b *testing.B) {
			m, p := loaded(b, agents, 100)
			for b.Loop() {
				m.Update(finished(func() { p.feed.Append(line) }))
			}
		})
	}
}

// BenchmarkScroll is the cost of a key that pages back, and its frame.
func BenchmarkScroll(b *testing.B) {
	for _, lines := range []int{100, 100_000} {
		b.Run(fmt.Sprint(lines, "-lines"), func(b *testing.B) {
			m, p := loaded(b, 1, lines)
			for b.Loop() {
				m.Update(tea.KeyPressMsg{Code: tea.KeyPgUp})
				if p.feed.NearStart() {
					p.feed.Follow()
				}
			}
		})
	}
}

// BenchmarkEvent is the cost of an event and its frame, in a run of this many tasks.
func BenchmarkEvent(b *testing.B) {
	for _, tasks := range []int{50, 500, 5000} {
		b.Run(fmt.Sprint(tasks, "-tasks"), func(b *testing.B) {
			var plan core.Plan
			for i := range tasks {
				plan.Tasks = append(plan.Tasks, core.TaskSpec{ID: core.TaskID(fmt.Sprint("t", i)), Title: "Write a part"})
				if i >= 10 {
					plan.Tasks[i].DependsOn = []core.TaskID{plan.Tasks[i-10].ID}
				}
			}
			d := newDaemon(b)
			d.do("", start("Write the parts", &plan))
			m := d.model()
			b.Cleanup(m.close)
			m.setSubject(d.run, daemonRun{d.client, ""}, &history{events: d.log, lanes: map[core.TaskID]*lane{}})
			m.Update(tea.WindowSizeMsg{Width: 200, Height: 50})
			for b.Loop() {
				m.Update(finished(func() { m.fold(core.Event{Seq: m.run.Seq + 1, Data: core.NoteWritten{Name: "n"}}) }))
			}
		})
	}
}
