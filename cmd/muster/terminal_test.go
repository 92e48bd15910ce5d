package main

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/muster/muster/runtime/core"
)

// newParallelHome marks a test as parallel, and builds a scratch home whose agents follow these rules first.
func newParallelHome(t *testing.T, rules string) scratchHome {
	t.Parallel()
	home := scratchHome{t.TempDir()}
	t.Cleanup(func() { check(t, home.shutDown()) })
	check(t, home.write("rules.yaml", rules))
	check(t, home.build())
	return home
}

// status returns the status of the newest run, or the zero value if there is no run.
func (home scratchHome) status() (s core.Status) {
	output, _ := home.command("muster", "status", "--json").Output()
	_ = json.Unmarshal(output, &s)
	return s
}

// A terminal is a pseudo-terminal on which muster is running.
type terminal struct {
	*testing.T
	cmd    *exec.Cmd
	master *os.File

	mu     sync.Mutex
	output strings.Builder
}

// open starts muster on a new pseudo-terminal.
func (home scratchHome) open(t *testing.T, args ...string) *terminal {
	term := &terminal{T: t, cmd: home.command("muster", args...)}
	master, err := pty.StartWithSize(term.cmd, &pty.Winsize{Rows: 50, Cols: 160})
	check(t, err)
	// A test hangs up by closing the master while it is being read. Go can do that only for a non-blocking file.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	check(t, errors.Join(err, unix.SetNonblock(fd, true), master.Close()))
	term.master = os.NewFile(uintptr(fd), "terminal")
	go io.Copy(term, term.master) //nolint:errcheck // The copy always ends with an error, when the terminal closes.
	t.Cleanup(func() {
		term.master.Close()
		_ = term.cmd.Process.Kill() // This fails if the process has already ended.
	})
	return term
}

func (t *terminal) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.output.Write(p)
}

func (t *terminal) printed() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.output.String()
}

// shows waits until muster has printed a text, and ends the test if it never does.
func (t *terminal) shows(text string) {
	t.Helper()
	if !eventually(func() bool { return strings.Contains(t.printed(), text) }) {
		t.Fatalf("the terminal never showed %q:\n%q", text, t.printed())
	}
}

func (t *terminal) press(keys string) {
	t.Helper()
	_, err := t.master.WriteString(keys)
	check(t.T, err)
}

// exits waits for muster to exit, which it must do with the given code.
func (t *terminal) exits(want exitCode) {
	t.Helper()
	if !eventually(func() bool { return exited(t.cmd.Process.Pid) }) {
		t.Fatalf("muster did not end:\n%q", t.printed())
	}
	err := t.cmd.Wait()
	if t.cmd.ProcessState.ExitCode() != int(want) {
		t.Fatalf("muster ended with %v, not %d:\n%q", err, want, t.printed())
	}
}

func TestAnUntrustedFileIsShownAndAskedAbout(t *testing.T) {
	home := newParallelHome(t, "")
	check(t, home.write("repo/muster.yaml", "checks: [test -f README.md] # \u202ehidden\n"))
	for _, c := range []struct {
		reply string
		code  exitCode
	}{{"\n", exitUsage}, {"y\n", exitOK}} {
		term := home.open(t, "run", "--detach", "Write it.")
		term.shows("checks: [test -f README.md] # ⟨U+202E⟩hidden")
		term.shows("[y/N]")
		term.press(c.reply)
		term.exits(c.code)
		started := home.status().Trace != ""
		wantStarted := c.code == exitOK
		if started != wantStarted {
			t.Fatalf("after %q, started = %v, want %v", c.reply, started, wantStarted)
		}
	}
}

func TestAPatchCannotDriveTheTerminal(t *testing.T) {
	home := newParallelHome(t, `- role: developer
  steps:
    - write: {path: a.txt, text: "before\e]0;title\aafter\n"}
      call: {tool: report_to_parent, args: {success: true, summary: Done.}}
`)
	check(t, home.command("muster", "run", "--workflow", "solo", "Write it.").Run())
	term := home.open(t, "diff")
	term.shows("+beforeafter")
	term.exits(exitOK)
}
