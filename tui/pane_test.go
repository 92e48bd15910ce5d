package tui

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/transcript"
	"github.com/muster/muster/tui/watch"
)

func TestOnlyPanesInViewAreFollowed(t *testing.T) {
	d := busy(t, 6)
	ui := openAt(t, d, 80, 24)
	// follows waits until exactly these executors are followed. Each digit of want is an executor's number.
	follows := func(want string) {
		t.Helper()
		ui.until("the daemon to be followed for "+want, func() bool {
			return want == locked(d, func() (got string) {
				for i := 1; i <= 6; i++ {
					got += strings.Repeat(fmt.Sprint(i), d.following[fmt.Sprint("code-", i)])
				}
				return got
			})
		})
	}
	follows("12")
	d.say("code-3", "said out of view")
	ui.press("]")
	follows("34")
	ui.sees("said out of view")
	d.say("code-3", ", and more")
	ui.sees("said out of view, and more")
	ui.press("z")
	follows("3")
	ui.press("T")
	follows("")
}

func TestADaemonsArchiveReadsTheOutputOfItsOwnRun(t *testing.T) {
	archive := watch.DaemonArchive(done(t).client, trace)
	part, err := archive.Output(t.Context(), api.OutputRequest{Stream: "code-1"})
	equal(t, err, nil)
	contains(t, string(part.Data), "last words")
}

func TestScrollingSearchingAndCopying(t *testing.T) {
	d := busy(t, 1)
	for i := range 40 {
		var lines strings.Builder
		for j := range 500 {
			fmt.Fprintf(&lines, "line %d of the story\n", i*500+j)
		}
		d.say("code-1", lines.String())
	}
	ui := open(t, d)
	ui.sees("line 19999 of")
	ui.press("/", "LINE 1234 of", enter)
	ui.sees("line 1234 of", "scrolled back")
	d.say("code-1", "the latest\n")
	ui.press("n")
	ui.sees("No further match", "line 1234 of")
	ui.press(esc, "g")
	ui.sees("line 0 of")
	ui.press("c")
	ui.until("the clipboard", func() bool {
		// The text's length is a multiple of three, so its base64 has no padding and is a prefix of the whole copy's.
		encoded := base64.StdEncoding.EncodeToString([]byte("line 0 of the story\nline 1 of the st"))
		return ui.sent("\x1b]52;c;" + encoded) // The sequence sets the clipboard. Only its start is compared.
	})
	ui.press("f")
	ui.sees("the latest")
}

func TestCopyingLeavesOutWhatIsFolded(t *testing.T) {
	d := busy(t, 1)
	d.write(
		"code-1",
		transcript.Entry{Kind: transcript.Prompt, Text: "A long\nassignment"},
		transcript.Entry{Kind: transcript.Say, Text: "Done.\n"},
	)
	ui := open(t, d)
	ui.sees("Done.")
	ui.press("c")
	ui.sees("Copied 1 line.")
	ui.press("x", "c")
	ui.sees("Copied 3 lines.")
}

func TestAgentTextStaysText(t *testing.T) {
	d := busy(t, 1)
	// These sequences would set the title, put "owned" (in base64) on the clipboard, start a link, and leave the
	// alternate screen.
	hostile := "\x1b]2;owned\a\x1b]52;c;b3duZWQ=\a\x1b]8;;http://owned\a\x1b[?1049l"
	const split = len("\x1b]2;o") // The first sequence arrives in two parts.
	d.write(
		"code-1",
		transcript.Entry{Kind: transcript.Say, Text: hostile[:split]},
		transcript.Entry{Kind: transcript.Say, Text: hostile[split:] + "in words"},
		transcript.Entry{Kind: transcript.Terminal, Text: hostile + "10%\r\x1b[32m100% on the terminal\r\n"},
	)
	ui := open(t, d)
	ui.sees("in words")
	ui.press("o")
	ui.sees("100% on the terminal")
	for _, sequence := range []string{"owned", "b3duZWQ=", "\x1b[?1049l"} {
		equal(t, ui.sent(sequence), false)
	}
}

func TestEachLineOfAnAgentsTerminalStartsAtTheLeft(t *testing.T) {
	d := busy(t, 1)
	d.write("code-1", transcript.Entry{Kind: transcript.Say, Text: "in words"},
		transcript.Entry{Kind: transcript.Terminal, Text: "first line\nsecond line\r\nthird line\n"})
	ui := open(t, d)
	ui.sees("in words")
	ui.press("o")
	ui.sees("┃ first line", "┃ second line", "┃ third line")
}

func TestAFinishedAgentStaysReadable(t *testing.T) {
	ui := open(t, done(t))
	ui.press(tab, down, right, down, enter)
	ui.sees("last words", "┏ ✓ t1 · code", "finished", "reports: Added a")
	ui.press(esc, down)
	ui.sees("┏ Tasks", "approves: It holds.", "✓ routes.go:12")
	ui.press(esc)
	ui.sees("1 of 1 task merged")
}

func TestPanesShowWhatAgentsTellEachOther(t *testing.T) {
	d, plan := newFakeDaemon(t), shopPlan()
	d.do("", start("Goal", &plan))
	d.do("code-1", core.SendMessage{To: "limiter", Type: "hint", Payload: []byte(`{"burst":10}`)})
	ui := openAt(t, d, 200, 60)
	ui.sees(`to limiter: hint {"burst":10}`)
	d.report("code-1")
	d.finish("reviewer-1", rejection("Half the routes."))
	ui.sees("rejected: Half the routes.", "✗ README.md:31: `Limit` is not defined")
	d.report("code-1")
	d.finish("reviewer-1+1", approval)
	ui.sees(`from survey: hint {"burst":10}`)
	d.do("code-2", core.AskHuman{Question: "Per user?"})
	ui.sees("asks: Per user?")
}

func TestOutputKeepsItsPlaceBeforeAnEventThatOutranIt(t *testing.T) {
	d := busy(t, 1)
	ui := open(t, d)
	ui.sees("Nothing yet")
	d.do("code-1", core.AskHuman{Question: "Per user?"})
	ui.sees("asks: Per user?")
	d.change(func() { d.now = d.now.Add(-time.Second) })
	d.say("code-1", "I had better ask.\n")
	ui.sees("I had better ask.")
	equal(t, strings.Index(ui.text(), "I had better") < strings.Index(ui.text(), "asks:"), true)
}

func TestAnAgentOnAWorker(t *testing.T) {
	d := busy(t, 1)
	d.ready.Providers = []api.Provider{{Name: "one", Installed: true, Login: []string{"true"}}}
	d.do("code-1", core.AgentStarted{Session: "s", Dir: "/ws", Host: "a-long-name-in-rack-2"})
	d.do("code-1", core.AgentSpent{Usage: core.Usage{USD: 1.84, Priced: true}, Context: core.Window{Used: 41, Size: 100}})
	ui := openAt(t, d, 80, 24)
	ui.sees("@a-long-name-in-rack-2 one", "context 41% · $1.84")
	ui.stopsSeeing("take over")
	ui.press("t")
	ui.sees("Its workspace is on the worker a-long-name-in-rack-2")
	ui.press(esc, shiftTab, enter, "z")
	ui.sees("on        @a-long-name-in-rack-2 one", "cost      $1.84", "Workspace on a-long-name-in-rack-2")
	d.do("code-1", d.ending("code-1", core.Unavailable))
	ui.sees("needs you")
	ui.press("i")
	ui.sees("waiting   t1", "a worker has its own log-in", "r retry")
	ui.stopsSeeing("L log in")
}

func TestSteering(t *testing.T) {
	d := busy(t, 2)
	ui := open(t, d)
	pasted := strings.Repeat("a\tlong line\n", 20000)
	ui.press(tab, "!", "Read: ", paste(strings.ReplaceAll(pasted, "\n", "\r")), "quickly")
	ui.sees("Read: [paste 1: 20000 lines]quickly")
	ui.press(enter)
	said := gets[api.SayRequest](ui, d)
	equal(t, said.To == "t2" && said.Text == "Read: "+pasted+"quickly" && said.Now, true)
	ui.sees("from ada: Read: a", "Sent to t2")
	ui.press("r", tab, right, right, enter)
	equal(t, gets[core.RetryTask](ui, d), core.RetryTask{Task: "t2", Agent: "doc"})
	ui.sees("attempt 2", "Retrying")
	ui.press("s", enter)
	ui.sees("Skipped t2")
	ui.press("p", enter)
	ui.sees("PAUSED", "Paused.")
	ui.press("p")
	ui.sees("EXECUTING")
	ui.press("X", enter)
	ui.sees("CANCELLED")
}

func TestTakingOver(t *testing.T) {
	t.Setenv("SHELL", "/bin/sh")
	d := busy(t, 1)
	ui := open(t, d)
	ui.press("t")
	ui.sees("other keys go to it")
	ui.press("echo quit $MUSTER_SLOT > mine; stty size", enter)
	ui.sees("32 118") // These are the rows and columns that are left for the shell on a terminal of 36 by 120.
	mine, _ := os.ReadFile(filepath.Join(d.workspace, "mine"))
	equal(t, string(mine), "quit 7\n") // The fake daemon sets MUSTER_SLOT to 7.
	ui.press(leaveShell)
	ui.sees("Leave the workspace of t1")
	ui.press(esc, "exit", enter)
	ui.sees(" exit\n", "come back to it later")
	ui.stopsSeeing("other keys go")
	ui.press("By hand", tab, enter)
	equal(t, gets[core.HandBack](ui, d), core.HandBack{Task: "t1", Submit: true, Text: "By hand"})
	ui.sees("t1 · reviewer")
}

// These are the codes with which a terminal reports the mouse.
const leftButton, leftDrag, wheelUp, wheelDown = 0, 32, 64, 65

// mouse returns what a terminal sends for a mouse event at a column and a row, which are counted from 1.
func mouse(code, x, y int) string { return fmt.Sprintf("\x1b[<%d;%d;%dM", code, x, y) }

func TestTheMouseInAShell(t *testing.T) {
	t.Setenv("SHELL", "/bin/sh")
	ui := open(t, busy(t, 1))
	ui.press("t")
	ui.sees("other keys go to it")
	// Mode 1002 makes a terminal report the mouse. A final "l" turns a mode off, and a final "h" turns it on.
	ui.until("the mouse to be left to the terminal", func() bool { return ui.sent("\x1b[?1002l") })
	// The program in the shell asks for presses and releases (modes 1000 and 1006), and prints what it is sent.
	// "at ease" is put together by printf, so that the echo of the typed line does not match it.
	ui.press(`stty -icanon -echo; printf '\033[?1000;1006hat %s\n' ease; cat -v`, enter)
	ui.sees("at ease")
	ui.until("the mouse to be taken again", func() bool { return ui.count("\x1b[?1002h") == 2 })
	ui.press(
		mouse(leftButton, 9, 1), // This is on the status bar, outside the shell.
		mouse(leftButton, 11, 7),
		mouse(leftDrag, 12, 7),
		"\x1b[<0;12;36m", // The button is released below the shell.
		mouse(wheelDown, 11, 7),
	)
	// The positions count from the shell's corner. The release is moved to the shell's last row, and the drag is not
	// sent.
	ui.sees("\n ^[[<0;10;5M^[[<0;11;32m^[[<65;10;5M")
}

func TestScrollingBackInAShell(t *testing.T) {
	t.Setenv("SHELL", "/bin/sh")
	ui := open(t, busy(t, 1))
	ui.press("t")
	ui.sees("alt+pgup scroll")
	ui.press("i=0; while [ $i -lt 50 ]; do echo row$((i+=1)).; done", enter)
	ui.sees("row50.")
	ui.stopsSeeing("row1.")
	ui.press(altPageUp)
	ui.sees("row1.", "scrolled back")
	ui.press("x")
	ui.sees("row50.")
	ui.stopsSeeing("scrolled back")
}

func TestTheWheelScrollsWhatItIsOver(t *testing.T) {
	d := busy(t, 60)
	d.say("code-2", strings.Repeat("more\n", 99))
	ui := open(t, d)
	ui.sees("│ more")
	// Column 60 of row 12 is in the second pane, and column 8 of row 4 is in the tree.
	ui.press(mouse(wheelUp, 60, 12), strings.Repeat(mouse(wheelDown, 8, 4), 10))
	ui.sees("scrolled back", "● t60", "┏ ● t1 ")
}

func TestClickingAndTheWheel(t *testing.T) {
	d := busy(t, 2)
	d.say("code-2", strings.Repeat("more\n", 99))
	ui := open(t, d)
	ui.sees("more")
	// Column 60 of row 30 is in the second pane, and column 8 of row 4 is a task's row in the tree.
	ui.press(mouse(leftButton, 60, 30), mouse(wheelUp, 60, 30))
	ui.sees("┏ ● t2", "scrolled back")
	ui.press(mouse(leftButton, 8, 4))
	ui.sees("┏ Tasks", "Attempt 1, by code")
}
