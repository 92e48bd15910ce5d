package tui

import (
	"bytes"
	"io"
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"github.com/muster/muster/tui/term"
	"github.com/muster/muster/tui/watch"
)

// These are keys as a terminal sends them. Escape is in the form that cannot be mistaken for the start of another key.
const (
	enter, tab, esc = "\r", "\t", "\x1b[27u"
	up, down, right = "\x1b[A", "\x1b[B", "\x1b[C"
	homeKey, end    = "\x1b[H", "\x1b[F"
	left            = "\x1b[D"
	shiftTab        = "\x1b[Z"

	altUp, altPageUp = "\x1b[1;3A", "\x1b[5;3~"
	clearLine        = "\x15" // This is ctrl+u.
	leaveShell       = "\x1d" // This is ctrl+].
)

// paste returns what a terminal sends when a text is pasted.
func paste(text string) string { return "\x1b[200~" + text + "\x1b[201~" }

func TestMain(m *testing.M) {
	time.Local = time.UTC
	os.Exit(m.Run())
}

// terminal runs the real UI on a PTY, and emulates the screen that a person would see.
type terminal struct {
	t      *testing.T
	keys   *os.File // keys is the PTY's master, to which the test writes what the person types.
	screen *term.Screen
	exited chan struct{} // exited is closed when the UI has ended.

	mu  sync.Mutex
	raw bytes.Buffer // raw holds all that the UI has written, with its escape sequences.
}

// app returns the UI for the daemon's newest run, with the daemon's clock and no terminal.
func (d *fakeDaemon) app(opts Options) *app {
	a := newApp(d.tb.Context())
	a.host.Now = func() time.Time { return locked(d, func() time.Time { return d.now }) }
	if err := a.startLive(d.client, opts); err != nil {
		d.tb.Fatal(err)
	}
	return a
}

// open shows the UI for the daemon's newest run.
func open(t *testing.T, d *fakeDaemon) *terminal { return openAt(t, d, 120, 36) }

func openAt(t *testing.T, d *fakeDaemon, w, h int) *terminal {
	return display(t, d.app(Options{}), w, h)
}

func openReplay(t *testing.T, archive watch.Archive) *terminal {
	a := newApp(t.Context())
	if err := a.startReplay(archive); err != nil {
		t.Fatal(err)
	}
	return display(t, a, 120, 36)
}

// display runs an app on a terminal of this size until the test ends. It returns once the first frame shows.
func display(t *testing.T, a *app, w, h int) *terminal {
	keys, tty, err := pty.Open()
	if err == nil {
		err = pty.Setsize(keys, &pty.Winsize{Cols: uint16(w), Rows: uint16(h)})
	}
	if err != nil {
		t.Fatal(err)
	}
	ui := &terminal{t: t, keys: keys, screen: term.NewScreen(w, h), exited: make(chan struct{})}
	go func() { _, _ = io.Copy(ui, keys) }()
	go func() {
		defer close(ui.exited)
		defer a.close()
		// SSH_TTY keeps Bubble Tea from asking whether the terminal has synchronized output.
		env := tea.WithEnvironment([]string{"TERM=xterm-256color", "SSH_TTY=1"})
		if err := a.runProgram(tty, tea.WithInput(tty), env); err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() {
		a.cancel()
		<-ui.exited
		tty.Close()
		keys.Close()
		ui.screen.Close()
	})
	ui.sees("muster")
	return ui
}

// Write takes the UI's output.
func (ui *terminal) Write(output []byte) (int, error) {
	ui.mu.Lock()
	defer ui.mu.Unlock()
	ui.raw.Write(output)
	if bytes.Contains(output, []byte(ansi.RequestPrimaryDeviceAttributes)) {
		// The program waits for this reply when it exits. The number 62 says that the terminal is a VT220.
		_, _ = ui.keys.WriteString(ansi.PrimaryDeviceAttributes(62))
	}
	return ui.screen.Write(output)
}

// sent reports whether the UI has ever written a sequence to the terminal.
func (ui *terminal) sent(sequence string) bool { return ui.count(sequence) > 0 }

func (ui *terminal) count(sequence string) int {
	ui.mu.Lock()
	defer ui.mu.Unlock()
	return strings.Count(ui.raw.String(), sequence)
}

// text returns what the screen shows, without styles.
func (ui *terminal) text() string {
	rows := ui.screen.Rows()
	for i, row := range rows {
		rows[i] = strings.TrimRight(ansi.Strip(row), " ")
	}
	return strings.Join(rows, "\n") + "\n"
}

func (ui *terminal) press(keys ...string) {
	ui.t.Helper()
	if _, err := ui.keys.WriteString(strings.Join(keys, "")); err != nil {
		ui.t.Fatal(err)
	}
}

// eventually waits until a condition holds, and reports whether it did so in time.
func eventually(holds func() bool) bool {
	tick, timeout := time.Tick(5*time.Millisecond), time.After(20*time.Second)
	for !holds() {
		select {
		case <-tick:
		case <-timeout:
			return false
		}
	}
	return true
}

// until waits until a condition holds, and fails the test if it never does.
func (ui *terminal) until(what string, holds func() bool) {
	ui.t.Helper()
	if !eventually(holds) {
		ui.t.Fatalf("waited in vain for %s; the screen is\n%s", what, ui.text())
	}
}

// sees waits for each of the texts in turn. They may be anywhere on the screen, and need not show at the same time.
func (ui *terminal) sees(texts ...string) {
	ui.t.Helper()
	for _, text := range texts {
		ui.until(text, func() bool { return strings.Contains(ui.text(), text) })
	}
}

func (ui *terminal) stopsSeeing(text string) {
	ui.t.Helper()
	ui.until("no more "+text, func() bool { return !strings.Contains(ui.text(), text) })
}

// settle returns once every key pressed so far has been handled. It opens and closes the help to find that out.
func (ui *terminal) settle() {
	ui.t.Helper()
	ui.press("?")
	ui.sees("to remap one")
	ui.press("?")
	ui.stopsSeeing("to remap one")
}

// answer presses an answer key on its own, and waits for its dialog.
func (ui *terminal) answer(key string) {
	ui.t.Helper()
	ui.press(key)
	ui.sees("esc close")
}

// gets waits for the daemon's first request of a type.
func gets[T any](ui *terminal, d *fakeDaemon) T {
	ui.t.Helper()
	ui.until("a request", func() bool { return len(received[T](d)) > 0 })
	return received[T](d)[0]
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in\n%s", part, text)
		}
	}
}
