package tui

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/transcript"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/ui"
)

var seeds = flag.Int("seeds", 8, "how many random sessions to play")

// send gives the UI a message with no terminal around it, and starts the commands that follow. It drops the
// messages that those commands return.
func send(a *app, msg tea.Msg) {
	var run func(cmd tea.Cmd)
	run = func(cmd tea.Cmd) {
		batch, _ := cmd().(tea.BatchMsg)
		for _, cmd := range batch {
			go run(cmd)
		}
	}
	if _, cmd := a.Update(msg); cmd != nil {
		go run(cmd)
	}
}

// receive delivers one result, if one comes in time.
func receive(a *app, within time.Duration) bool {
	select {
	case result := <-a.host.Results():
		send(a, result)
		return true
	case <-time.After(within):
		return false
	}
}

// randomInput makes up what agents and the person do.
type randomInput struct{ *rand.Rand }

func pick[T any](r randomInput, from ...T) T { return from[r.IntN(len(from))] }

// text returns a text that is hard to draw. It may have control characters, wide characters, Markdown and long words.
func (r randomInput) text() (s string) {
	for range 1 + r.IntN(8) {
		s += pick(
			r,
			"word ",
			"\n",
			"\n\n",
			"\t",
			"\r",
			"\b",
			"\x00",
			"\xff\xfe",
			"\u009b2J",
			"\u202e",
			"\u0301",
			"漢字かな한글",
			"👩‍👩‍👧",
			"⚠️",
			"🇯🇵",
			"क्षि",
			"İ",
			"\x1b[2J",
			"\x1b]2;title\a",
			"\x1b]8;;x\x1b\\",
			"\x1b[",
			"\x1b",
			"```go\n",
			"\n```\n",
			"**",
			"`",
			"[a](b)",
			"\n| a | b |\n|-|-|\n| 漢 |\n",
			"\n# ",
			"\n- [ ] ",
			"\n> ",
			"\n@@ -1 +1 @@\n+",
			"\n-",
			strings.Repeat("x", r.IntN(300)),
			strings.Repeat("宽-", r.IntN(90)),
			strings.Repeat(" ", r.IntN(200)),
		)
	}
	return s
}

func (r randomInput) plan() core.Plan {
	plan := core.Plan{Risks: []string{r.text()}}
	for i := range 1 + r.IntN(6) {
		task := core.TaskSpec{
			ID:           core.TaskID(fmt.Sprint(pick(r, "t", "任务", strings.Repeat("long", 30)), r.IntN(1e6))),
			Title:        "t" + r.text(),
			Objective:    r.text(),
			Group:        pick(r, "", "g", r.text()),
			Criteria:     []string{r.text()},
			Verification: pick(r, nil, []string{"x" + r.text()}),
		}
		if i > 0 && r.IntN(3) == 0 {
			task.DependsOn = []core.TaskID{plan.Tasks[r.IntN(i)].ID}
		}
		plan.Tasks = append(plan.Tasks, task)
	}
	return plan
}

// act ends a check, if one is running. Then a random agent adds to its transcript and gives a random command. Half of
// the time it also makes its closing call and ends its turn. The core refuses many of these commands, which is also
// worth testing.
func (r randomInput) act(d *fakeDaemon) {
	_ = d.try("", d.checked(r.IntN(3) > 0))
	agents := locked(d, d.run.LiveAgents)
	if len(agents) == 0 {
		return
	}
	id := pick(r, agents...).ID
	d.write(
		string(id),
		transcript.Entry{
			Kind: transcript.Kind(1 + r.IntN(7)), // The seven kinds are numbered from 1.
			Text: r.text(),
			Plan: []transcript.PlanStep{{Text: r.text(), Status: r.text()}},
			Tool: &transcript.ToolCall{
				ID:      pick(r, "a", "b"),
				Title:   r.text(),
				Kind:    pick(r, "edit", r.text()),
				Status:  pick(r, "failed", r.text()),
				Command: pick(r, "", r.text()),
				Paths:   []string{r.text()},
				Output:  r.text(),
				Diffs:   []transcript.Diff{{Path: r.text() + ".go", Old: r.text(), New: r.text()}},
			},
		},
	)
	payload, _ := json.Marshal(map[string]string{"say": r.text()})
	_ = d.try(
		id,
		pick[core.Command](
			r,
			running(r.text()),
			core.AskHuman{Question: r.text(), Options: []string{r.text()}},
			core.WriteNote{Name: r.text(), Text: r.text()},
			core.ArtifactStored(d.storeArtifact(r.text()+pick(r, "", ".go"), r.text())),
			core.AgentStarted{Session: "s", Dir: r.text(), Host: pick(r, "", r.text())},
			core.SendMessage{To: string(pick(r, agents...).ID), Type: r.text(), Payload: payload},
		),
	)
	if r.IntN(2) == 0 {
		closingCalls := map[core.Role]core.Command{
			core.Planner:  core.SubmitPlan{Plan: r.plan()},
			core.Executor: core.Report{Summary: r.text(), Success: r.IntN(5) > 0},
			core.Reviewer: pick(r, approval, rejection(r.text())),
			core.Guardian: pick(r, approval, rejection(r.text())),
		}
		_ = d.try(id, closingCalls[d.role(id)])
		_ = d.try(id, d.ending(id, pick(r, core.Finished, core.Finished, core.Finished, core.Crashed, core.Unavailable)))
	}
}

func (d *fakeDaemon) role(id core.AgentID) core.Role {
	return locked(d, func() core.Role { return d.run.Agent(id).Role })
}

// input returns a random input. It is usually a key that works on the current screen.
func (r randomInput) input(a *app) tea.Msg {
	at := tea.Mouse{
		X:      r.IntN(a.size.W + 1),
		Y:      r.IntN(a.size.H + 1),
		Button: pick(r, tea.MouseLeft, tea.MouseWheelUp, tea.MouseWheelDown),
	}
	switch r.IntN(25) {
	case 0:
		return tea.WindowSizeMsg{
			Width:  pick(r, r.IntN(30), r.IntN(220), 80, 120),
			Height: pick(r, r.IntN(12), r.IntN(60), 24, 40),
		}
	case 1:
		return tea.PasteMsg{Content: r.text()}
	case 2:
		return tea.MouseClickMsg(at)
	case 3:
		return tea.MouseWheelMsg(at)
	}
	if _, typing := a.focused().(ui.TextScreen); typing && r.IntN(2) == 0 {
		return tea.KeyPressMsg{Code: 'x', Text: pick(r, "x", "字", " ", "@", "/")}
	}
	action := pick(r, a.bindings()...).Action
	// These two actions end the run, so they are made rare.
	if (action == keys.Cancel || action == keys.Abort) && r.IntN(10) > 0 {
		action = keys.Back
	}
	return tea.KeyPressMsg{Text: pick(r, action.Defaults...)}
}

// sgr matches the escape sequences that set a style, which are the only ones that a frame may hold.
var sgr = regexp.MustCompile("\x1b\\[[0-9;:]*m")

// checkFrame fails the test unless the frame fills the screen exactly, has no control characters, and has its cursor
// on the screen.
func checkFrame(t *testing.T, a *app) {
	t.Helper()
	rows := a.frame.Rows
	if len(rows) != a.size.H {
		t.Fatalf("%d rows on a screen of %d:\n%s", len(rows), a.size.H, strings.Join(rows, "\n"))
	}
	for _, row := range rows {
		if draw.Width(row) != a.size.W {
			t.Fatalf("a row of %d on a screen of %d: %q", draw.Width(row), a.size.W, row)
		}
	}
	for _, row := range append(slices.Clone(rows), a.modes.title) {
		isControl := func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }
		if !utf8.ValidString(row) || strings.ContainsFunc(sgr.ReplaceAllString(row, ""), isControl) {
			t.Fatalf("a terminal would obey %q", row)
		}
	}
	if c := a.frame.Cursor; c != nil && (c.X < 0 || c.X >= a.size.W || c.Y < 0 || c.Y >= a.size.H) {
		t.Fatalf("the cursor is at %v on a screen of %d×%d", c.Position, a.size.W, a.size.H)
	}
}

func TestNoInputBreaksAFrame(t *testing.T) {
	t.Setenv("SHELL", "cat")
	t.Setenv("TMPDIR", t.TempDir())
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := randomInput{rand.New(rand.NewPCG(uint64(seed), 0))}
			d := newFakeDaemon(t)
			d.diff = bucketDiff + r.text() + r.text()
			d.do("", start("Goal "+r.text(), pick(r, nil, new(r.plan()), new(r.plan()))))
			a := d.app(Options{Demo: seed%2 == 0})
			defer a.close()
			send(a, tea.WindowSizeMsg{Width: 100, Height: 30})
			for step := range 400 {
				if step%4 == 0 {
					r.act(d)
				}
				send(a, r.input(a))
				if a.keyboard.pending != nil {
					send(a, ui.Result(a.keyboard.runPending))
				}
				checkFrame(t, a)
				// Results that are queued are always delivered. Every fifth step also waits a moment for more.
				for len(a.host.Results()) > 0 || step%5 == 0 {
					delivered := receive(a, 200*time.Microsecond)
					if !delivered {
						break
					}
					checkFrame(t, a)
				}
			}
		})
	}
}
