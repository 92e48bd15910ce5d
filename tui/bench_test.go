package tui

import (
	"fmt"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/ui"
)

const sentence = "the quick brown fox jumps over the **lazy** dog\n"

// drain delivers results until none has come for a while.
func drain(a *app) {
	for receive(a, 200*time.Millisecond) {
		continue
	}
}

// loaded returns the UI at 200×50, with all of its first pane's transcript loaded. lines is the length of that
// transcript, and must be a multiple of 100. Each of the other agents has said 100 lines.
func loaded(b *testing.B, agents, lines int) *app {
	d := busy(b, agents)
	for i := range agents {
		d.say(fmt.Sprint("code-", i+1), strings.Repeat(sentence, 100))
	}
	for range lines/100 - 1 {
		d.say("code-1", strings.Repeat(sentence, 100))
	}
	a := d.app(Options{})
	b.Cleanup(a.close)
	send(a, tea.WindowSizeMsg{Width: 200, Height: 50})
	// The key g goes to the start, which loads the whole transcript. The key G returns to the end.
	for _, key := range []string{"g", "G"} {
		drain(a)
		send(a, tea.KeyPressMsg{Text: key})
	}
	return a
}

// BenchmarkFrame measures laying out and drawing a frame.
func BenchmarkFrame(b *testing.B) {
	for _, agents := range []int{1, 10, 100} {
		b.Run(fmt.Sprint(agents, "-agents"), func(b *testing.B) {
			a := loaded(b, agents, 100)
			for b.Loop() {
				a.Update(ui.Result(func() {}))
			}
		})
	}
}

// BenchmarkScroll measures a key that pages back, together with its frame.
func BenchmarkScroll(b *testing.B) {
	for _, lines := range []int{100, 100_000} {
		b.Run(fmt.Sprint(lines, "-lines"), func(b *testing.B) {
			a := loaded(b, 1, lines)
			for page := 1; b.Loop(); page++ {
				key := tea.KeyPressMsg{Code: tea.KeyPgUp}
				// A page has a little under 50 lines, so this returns to the end shortly before the start is reached.
				if page%(lines/50) == 0 {
					key.Code = tea.KeyEnd
				}
				a.Update(key)
			}
		})
	}
}

// BenchmarkEvent measures the frame that follows a change, in runs of several sizes.
func BenchmarkEvent(b *testing.B) {
	for _, tasks := range []int{50, 500, 5000} {
		b.Run(fmt.Sprint(tasks, "-tasks"), func(b *testing.B) {
			const chains = 10 // The tasks form this many chains of dependencies.
			var plan core.Plan
			for i := range tasks {
				plan.Tasks = append(plan.Tasks, core.TaskSpec{ID: core.TaskID(fmt.Sprint("t", i)), Title: "Write a part"})
				if i >= chains {
					plan.Tasks[i].DependsOn = []core.TaskID{plan.Tasks[i-chains].ID}
				}
			}
			d := newFakeDaemon(b)
			d.do("", start("Write the parts", &plan))
			a := d.app(Options{})
			b.Cleanup(a.close)
			send(a, tea.WindowSizeMsg{Width: 200, Height: 50})
			drain(a)
			for b.Loop() {
				a.Update(ui.Result(func() { a.run.Version++ }))
			}
		})
	}
}
