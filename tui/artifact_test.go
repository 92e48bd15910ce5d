package tui

import (
	"fmt"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/watch"
)

// storeArtifact gives the daemon the content of an artifact. The run learns of it only through a command.
func (d *fakeDaemon) storeArtifact(name, content string) (a core.Artifact) {
	d.change(func() {
		a = core.Artifact{ID: core.ArtifactID(fmt.Sprint("a", len(d.artifacts))), Name: name, Size: int64(len(content))}
		d.artifacts[a.ID] = content
	})
	return a
}

// numbered returns a text whose lines are "line 1.", "line 2." and so on.
func numbered(lines int) string {
	var b strings.Builder
	for i := range lines {
		fmt.Fprintf(&b, "line %d.\r\n", i+1)
	}
	return b.String()
}

// withArtifacts returns a daemon with a run whose first task has handed in three artifacts.
func withArtifacts(t *testing.T) *fakeDaemon {
	d, report := busy(t, 2), core.Report{Summary: "Mapped.", Success: true}
	for _, a := range []core.Artifact{
		d.storeArtifact("logo.png", "\x89PNG\x00"),
		d.storeArtifact("glob.py", "# not a heading\na **b** c\n"),
		d.storeArtifact("routes.md", "# Routes\n**All** open\x1b]2;owned\a\n"+numbered(500)),
	} {
		d.do("code-1", core.ArtifactStored(a))
		report.Artifacts = append(report.Artifacts, a.ID)
	}
	d.finish("code-1", report)
	return d
}

func TestReadingArtifacts(t *testing.T) {
	ui := open(t, withArtifacts(t))
	ui.press(shiftTab)
	ui.sees("≡ routes.md 5 KiB; A opens it")
	ui.press("A")
	ui.sees("│ Routes", "│ All open", "▼ more")
	ui.press(enter, "/", "line 321.", enter)
	ui.sees("┏ ≡ t1 · routes.md", "line 320.")
	ui.press(esc, esc, up)
	ui.sees("# not a heading", "a **b** c")
	ui.press(up)
	ui.sees("This is not text.")
	ui.press(esc)
	ui.sees("┏ ○ t1 · code")
	// routes.md has an escape sequence that would set the terminal's title to "owned".
	equal(t, ui.sent("owned"), false)
}

func TestReadingABundlesArtifacts(t *testing.T) {
	ui := openReplay(t, watch.DaemonArchive(withArtifacts(t).client, trace))
	ui.press("A")
	ui.sees("≡ t1 · routes.md", "All open")
}

func TestALongLogDoesNotBuryAHalt(t *testing.T) {
	d := newFakeDaemon(t)
	task := core.TaskSpec{ID: "t1", Title: "Write", Verification: []string{"make"}}
	d.do("", start("Goal", &core.Plan{Tasks: []core.TaskSpec{task}}))
	for range 2 { // The second rejection halts the task.
		d.report("code-1")
		for range 2 { // A check that fails is run a second time.
			end := d.checked(false) // The check fails.
			end.Checks[0].Output = numbered(400)
			end.Checks[0].Log = new(d.storeArtifact("log of make", numbered(2000)))
			d.do("", end)
		}
	}
	ui := openAt(t, d, 120, 56)
	ui.press("i")
	ui.sees("Attempt 2", "Attempt 1", "line 400.", "o accept  Accept the work anyway")
	ui.press("A")
	ui.sees("line 2000.")
	ui.press(enter, "g")
	ui.sees("line 1.")
}
