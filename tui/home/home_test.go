package home

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/muster/muster/runtime/catalog"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/ui"
)

var update = flag.Bool("update", false, "rewrite the frames in testdata")

var morning = time.Date(2027, 1, 12, 8, 30, 0, 0, time.UTC)

func ago(minutes int) time.Time { return morning.Add(-time.Duration(minutes) * time.Minute) }

func dollars(usd float64) core.Spent { return core.Spent{USD: &usd} }

// overnight returns a machine on which several runs were left unattended.
func overnight() catalog.Machine {
	question := core.InboxEntry{Blocks: 3}
	question.ID, question.Kind, question.Opened = "b1-1", core.QuestionItem, ago(310)
	question.Title = "Should old invoices keep their rounding?"
	return catalog.Machine{Repositories: []catalog.Repository{
		{Path: "/home/ada/src/api", Runs: []catalog.Run{
			{
				Trace: "a1", Title: "Move the handlers to the new router", State: core.Executing, Tasks: 9, Merged: 4,
				Started: ago(200), Spent: dollars(6.1),
				Waits: []core.ProviderWait{{Provider: "claude", Until: ago(-90), Long: true}},
			},
			{
				Trace: "a2", Title: "Add rate limiting", State: core.Done, Ended: ago(420), Spent: dollars(2.4), Proven: 3,
				Size: catalog.Size{Files: 6, Added: 312, Removed: 14},
			},
			{Trace: "a4", Title: "Why is the cache so slow?", State: core.Waiting, Started: ago(900)},
			{Trace: "a3", Title: "Fix the flaky login test", State: core.Done, Applied: true, Ended: ago(1500)},
		}},
		{Path: "/home/ada/src/billing", Runs: []catalog.Run{
			{Trace: "b1", Title: "Store amounts in cents", State: core.Blocked, Inbox: []core.InboxEntry{question}},
			{Trace: "b2", Title: "Upgrade the PDF library", State: core.Failed, Ended: ago(380), Spent: dollars(0.85)},
		}},
		{Path: "/home/ada/src/notes"},
		{Path: "/home/ada/src/web", Runs: []catalog.Run{
			{Trace: "w1", Title: "Add a dark theme", State: core.Executing, Tasks: 5, Merged: 2, Started: ago(25)},
			{
				Trace: "w2", Title: "Paginate the order history", State: core.Done, Ended: ago(95), Spent: dollars(11.2),
				Proven: 2, Unproven: 1, PullRequest: "PR #48 green", Size: catalog.Size{Files: 11, Added: 540, Removed: 96},
			},
		}},
	}}
}

// fixture is the home screen with a clock that the test sets.
type fixture struct {
	*Screen
	now    time.Time
	routed []string // routed records the calls of the screen's routes.
}

func newFixture(t testing.TB, machine catalog.Machine) *fixture {
	f := &fixture{now: morning}
	host := ui.NewHost(t.Context())
	stateHome := t.TempDir()
	host.Now = func() time.Time { return f.now }
	// Of the runs of overnight that have ended, only a3 ended before this visit.
	if err := catalog.SetLastVisit(stateHome, ago(600)); err != nil {
		t.Fatal(err)
	}
	f.Screen = New(host, stateHome, Routes{
		Open: func(repo string, trace core.TraceID, item core.ItemID) {
			f.routed = append(f.routed, fmt.Sprintf("open %s %s %s", repo, trace, item))
		},
		NewGoal: func(repo string) { f.routed = append(f.routed, "goal "+repo) },
	})
	f.SetMachine(machine)
	return f
}

// show lays the screen out at a size, and returns its text without styles.
func (f *fixture) show(width, height int) string {
	f.Update(ui.Layout{Area: ui.Rect{W: width, H: height}, Focused: true})
	return ansi.Strip(strings.Join(f.Draw(&ui.Frame{Now: f.now}), "\n"))
}

func (f *fixture) press(action *keys.Action) {
	bindings := f.Keys()
	if at := slices.IndexFunc(bindings, func(b keys.Binding) bool { return b.Action == action && b.Enabled }); at >= 0 {
		bindings[at].Run(0)
	}
}

// The status bar and the footer leave the screen 22 of 24 rows.
func TestHomeFrames(t *testing.T) {
	for _, width := range []int{45, 80} {
		got, file := newFixture(t, overnight()).show(width, 22)+"\n", fmt.Sprintf("testdata/overnight-%d.txt", width)
		if *update {
			if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if want, _ := os.ReadFile(file); got != string(want) {
			t.Errorf("the frame differs from %s, which -update rewrites:\n%s", file, got)
		}
	}
}

func TestKeysLeadToTheSelectedRow(t *testing.T) {
	f := newFixture(t, overnight())
	f.show(80, 22)
	f.press(keys.OpenRun)

	// The cursor stays on its run when another becomes more urgent.
	f.Update(ui.Move{Rows: 1})
	changed := overnight()
	changed.Repositories[0].Runs[0].State = core.Paused
	f.SetMachine(changed)
	f.show(80, 22)
	f.press(keys.OpenRun)

	f.setFilter("NOTES")
	f.show(80, 22)
	f.press(keys.NewGoal)
	want := []string{"open /home/ada/src/billing b1 b1-1", "open /home/ada/src/web w1 ", "goal /home/ada/src/notes"}
	if !slices.Equal(f.routed, want) {
		t.Errorf("got %q, want %q", f.routed, want)
	}
}

func TestARunIsNewUntilTheNextVisit(t *testing.T) {
	f := newFixture(t, overnight())
	// The second absence is shorter than sameVisit, and the third is longer.
	for _, step := range []struct {
		away  time.Duration
		isNew bool
	}{{0, true}, {time.Minute, true}, {time.Hour, false}} {
		f.now = f.now.Add(step.away)
		if screen := f.show(80, 22); strings.Contains(screen, "Ended since you last looked") != step.isNew {
			t.Errorf("after %s away, whether runs are listed as new should be %t:\n%s", step.away, step.isNew, screen)
		}
		f.Update(ui.Hide{})
	}
}

func TestEverySizeIsFilledExactlyAndTextStaysText(t *testing.T) {
	machine := overnight()
	machine.Repositories[0].Path = "/src/\x1b]0;title\a名前が長いリポジトリ\n"
	machine.Repositories[0].Runs[0].Title = "\x1b[2Jtwo\nlines"
	f := newFixture(t, machine)
	for width := 4; width < 130; width += 7 {
		for height := 2; height < 40; height += 5 {
			f.Update(ui.Move{Rows: width%5 - 1}) // This varies the selected row.
			f.show(width, height)
			rows := f.Draw(&ui.Frame{Now: f.now})
			wrong := func(row string) bool {
				return draw.Width(row) != width || strings.ContainsAny(row, "\a\n") || strings.Contains(row, "\x1b[2J")
			}
			if len(rows) != height || slices.ContainsFunc(rows, wrong) {
				t.Fatalf("want %d columns by %d rows with no control characters, got %q", width, height, rows)
			}
		}
	}
}
