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

// send gives the UI a message with no terminal around it, and starts the work that follows.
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
	case f := <-a.host.Results():
		send(a, f)
		return true
	case <-time.After(within):
		return false
	}
}

type randomInput struct{ *rand.Rand }

func pick[T any](c randomInput, from ...T) T { return from[c.IntN(len(from))] }

func (c randomInput) text() (s string) {
	for range 1 + c.IntN(8) {
		s += pick(
			c,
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
			strings.Repeat("x", c.IntN(300)),
			strings.Repeat("宽-", c.IntN(90)),
			strings.Repeat(" ", c.IntN(200)),
		)
	}
	return s
}

func (c randomInput) plan() core.Plan {
	plan := core.Plan{Risks: []string{c.text()}}
	for i := range 1 + c.IntN(6) {
		task := core.TaskSpec{
			ID:        core.TaskID(fmt.Sprint(pick(c, "t", "任务", strings.Repeat("long", 30)), c.IntN(1e6))),
			Title:     "t" + c.text(),
			Objective: c.text(),
			Group: pick(
				c,
				"",
				"g",
				c.text(),
			),
			Criteria:     []string{c.text()},
			Verification: pick(c, nil, []string{"x" + c.text()}),
		}
		if i > 0 && c.IntN(3) == 0 {
			task.DependsOn = []core.TaskID{plan.Tasks[c.IntN(i)].ID}
		}
		plan.Tasks = append(plan.Tasks, task)
	}
	return plan
}

// act gives a random command from a random agent. The core refuses many of these, which is also worth testing.
func (c randomInput) act(d *fakeDaemon) {
	_ = d.try("", d.checked(c.IntN(3) > 0))
	agents := locked(d, d.run.LiveAgents)
	if len(agents) == 0 {
		return
	}
	id := pick(c, agents...).ID
	d.write(
		string(id),
		transcript.Entry{
			Kind: transcript.Kind(1 + c.IntN(7)),
			Text: c.text(),
			Plan: []transcript.PlanStep{{Text: c.text(), Status: c.text()}},
			Tool: &transcript.ToolCall{
				ID:      pick(c, "a", "b"),
				Title:   c.text(),
				Kind:    pick(c, "edit", c.text()),
				Status:  pick(c, "failed", c.text()),
				Command: pick(c, "", c.text()),
				Paths: []string{
					c.text(),
				},
				Output: c.text(),
				Diffs:  []transcript.Diff{{Path: c.text() + ".go", Old: c.text(), New: c.text()}},
			},
		},
	)
	payload, _ := json.Marshal(map[string]string{"say": c.text()})
	_ = d.try(
		id,
		pick[core.Command](
			c,
			running(c.text()),
			core.AskHuman{Question: c.text(), Options: []string{c.text()}},
			core.WriteNote{Name: c.text(), Text: c.text()},
			core.ArtifactStored(
				d.keep(c.text()+pick(c, "", ".go"), c.text()),
			),
			core.AgentStarted{Session: "s", Dir: c.text(), Host: pick(c, "", c.text())},
			core.SendMessage{To: string(pick(c, agents...).ID), Type: c.text(), Payload: payload},
		),
	)
	if c.IntN(2) == 0 {
		_ = d.try(
			id,
			map[core.Role]core.Command{core.Planner: core.SubmitPlan{Plan: c.plan()}, core.Executor: core.Report{Summary: c.text(), Success: c.IntN(5) > 0},
				core.Reviewer: pick(c, approval, rejection(c.text())), core.Guardian: pick(c, approval, rejection(c.text()))}[d.role(id)],
		)
		_ = d.try(id, d.ending(id, pick(c, core.Finished, core.Finished, core.Finished, core.Crashed, core.Unavailable)))
	}
}

func (d *fakeDaemon) role(id core.AgentID) core.Role {
	return locked(d, func() core.Role { return d.run.Agent(id).Role })
}

// input returns a random input. It is usually a key that works on the current screen.
func (c randomInput) input(a *app) tea.Msg {
	at := tea.Mouse{
		X:      c.IntN(a.size.W + 1),
		Y:      c.IntN(a.size.H + 1),
		Button: pick(c, tea.MouseLeft, tea.MouseWheelUp, tea.MouseWheelDown),
	}
	switch c.IntN(25) {
	case 0:
		return tea.WindowSizeMsg{
			Width:  pick(c, c.IntN(30), c.IntN(220), 80, 120),
			Height: pick(c, c.IntN(12), c.IntN(60), 24, 40),
		}
	case 1:
		return tea.PasteMsg{Content: c.text()}
	case 2:
		return tea.MouseClickMsg(at)
	case 3:
		return tea.MouseWheelMsg(at)
	}
	if _, typing := a.focused().(ui.TextScreen); typing && c.IntN(2) == 0 {
		return tea.KeyPressMsg{Code: 'x', Text: pick(c, "x", "字", " ", "@", "/")}
	}
	action := pick(c, a.bindings()...).Action
	if (action == keys.Cancel || action == keys.Abort) && c.IntN(10) > 0 {
		action = keys.Back
	}
	return tea.KeyPressMsg{Text: pick(c, action.Defaults...)}
}

var sgr = regexp.MustCompile("\x1b\\[[0-9;:]*m")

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
		obeyed := func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }
		if !utf8.ValidString(row) || strings.ContainsFunc(sgr.ReplaceAllString(row, ""), obeyed) {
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
			c, d := randomInput{rand.New(rand.NewPCG(uint64(seed), 0))}, newFakeDaemon(t)
			d.diff = bucketDiff + c.text() + c.text()
			d.do("", start("Goal "+c.text(), pick(c, nil, new(c.plan()), new(c.plan()))))
			a := d.app(Options{Demo: seed%2 == 0})
			defer a.close()
			send(a, tea.WindowSizeMsg{Width: 100, Height: 30})
			for step := range 400 {
				if step%4 == 0 {
					c.act(d)
				}
				send(a, c.input(a))
				if a.keyboard.pending != nil {
					send(a, ui.Result(a.keyboard.runPending))
				}
				for checkFrame(t, a); (len(a.host.Results()) > 0 || step%5 == 0) && receive(a, 200*time.Microsecond); {
					checkFrame(t, a)
				}
			}
		})
	}
}
