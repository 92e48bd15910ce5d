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

func newWorld(t *testing.T, rules string) scratchHome {
	t.Parallel()
	w := scratchHome{t.TempDir()}
	t.Cleanup(func() { check(t, w.end()) })
	check(t, w.write("rules.yaml", rules))
	check(t, w.build())
	return w
}

// status returns the status of the newest run, or the zero value if there is no run.
func (w scratchHome) status() (s core.Status) {
	output, _ := w.command("muster", "status", "--json").Output()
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

func (w scratchHome) open(t *testing.T, args ...string) *terminal {
	term := &terminal{T: t, cmd: w.command("muster", args...)}
	master, err := pty.StartWithSize(term.cmd, &pty.Winsize{Rows: 50, Cols: 160})
	check(t, err)
	// Only a file in the poller can be closed while it is being read, as a hang-up needs.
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

func (t *terminal) exits(want exitCode) {
	t.Helper()
	if !eventually(func() bool { return exited(t.cmd.Process.Pid) }) {
		t.Fatalf("muster did not end:\n%q", t.printed())
	}
	if err := t.cmd.Wait(); t.cmd.ProcessState.ExitCode() != int(want) {
		t.Fatalf("muster ended with %v, not %d:\n%q", err, want, t.printed())
	}
}

func TestAnUntrustedFileIsShownAndAskedAbout(t *testing.T) {
	w := newWorld(t, "")
	check(t, w.write("repo/muster.yaml", "checks: [test -f README.md] # \u202ehidden\n"))
	for _, c := range []struct {
		reply string
		code  exitCode
	}{{"\n", exitUsage}, {"y\n", exitOK}} {
		term := w.open(t, "run", "--detach", "Write it.")
		term.shows("checks: [test -f README.md] # ⟨U+202E⟩hidden")
		term.shows("[y/N]")
		term.press(c.reply)
		term.exits(c.code)
		if started := w.status().Trace != ""; started != (c.code == exitOK) {
			t.Fatalf("after %q, started = %v", c.reply, started)
		}
	}
}

func TestAPatchCannotDriveTheTerminal(t *testing.T) {
	w := newWorld(t, `- role: developer
  steps:
    - write: {path: a.txt, text: "before\e]0;title\aafter\n"}
      call: {tool: report_to_parent, args: {success: true, summary: Done.}}
`)
	check(t, w.command("muster", "run", "--workflow", "solo", "Write it.").Run())
	term := w.open(t, "diff")
	term.shows("+beforeafter")
	term.exits(exitOK)
}
