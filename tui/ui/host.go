package ui

import (
	"context"
	"errors"
	"fmt"
	"image/color"
	"os"
	"os/exec"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/textbox"
)

const (
	// noticeTime is how long a notice from [Host.ShowNotice] stays.
	noticeTime = 5 * time.Second
	// maxQueuedResults is how many results may wait for the UI before [Host.Post] blocks.
	maxQueuedResults = 1024
	// longestNotification is how many characters of its text a desktop notification shows.
	longestNotification = 120
)

// Host is what every screen can use: the person's settings, the notice, the dialog, the terminal and background work.
// Only Post is safe to call from another goroutine.
type Host struct {
	// Context ends when the UI does.
	Context context.Context
	Now     func() time.Time
	Keys    keys.Map
	// Tints are the background colours of selected, added and removed rows.
	Tints      draw.Tints
	Background color.Color // Background is nil until the terminal has reported its colour.
	Terminal   *os.File    // Terminal is the output for programs that are given the terminal.
	Drafts     *textbox.Store
	Notice     Notice

	dialog   *Dialog
	results  chan Result
	commands []tea.Cmd
}

// NewHost returns a host with the default keys, whose drafts are kept in memory.
func NewHost(ctx context.Context) *Host {
	return &Host{
		Context: ctx,
		Now:     time.Now,
		Drafts:  textbox.NewStore(""),
		results: make(chan Result, maxQueuedResults),
	}
}

// Notice is a remark above the footer. The next key removes it.
type Notice struct {
	Text    string
	Until   time.Time // Until is when the notice disappears. If it is zero, the notice stays until a key is pressed.
	Failure bool      // The notice is drawn as an error.
}

// ShowNotice shows a notice for a few seconds.
func (h *Host) ShowNotice(text string) { h.Notice = Notice{Text: text, Until: h.Now().Add(noticeTime)} }

// ShowNoticeUntilKey shows a notice until the next key.
func (h *Host) ShowNoticeUntilKey(text string) { h.Notice = Notice{Text: text} }

// Fail shows an error, if there is one. It does not show the loss of the daemon, because the status bar does.
func (h *Host) Fail(err error) {
	if err != nil && !errors.Is(err, api.ErrGone) {
		h.Notice = Notice{Text: err.Error(), Failure: true}
	}
}

// Command queues a Bubble Tea command, which starts when the present event has been handled.
func (h *Host) Command(command tea.Cmd) { h.commands = append(h.commands, command) }

// HasCommands reports whether any command is queued.
func (h *Host) HasCommands() bool { return len(h.commands) > 0 }

// TakeCommands returns the queued commands and forgets them.
func (h *Host) TakeCommands() tea.Cmd {
	commands := h.commands
	h.commands = nil
	return tea.Batch(commands...)
}

// Copy puts text on the clipboard, and says so.
func (h *Host) Copy(content string) {
	h.Command(tea.SetClipboard(content))
	h.ShowNotice("Copied " + text.Count(draw.Lines(content), "line") + ".")
}

// RingBell sounds the terminal's bell and sends a desktop notification.
func (h *Host) RingBell(news string) {
	notification := ansi.Notify("muster: " + text.Line(news, longestNotification))
	h.Command(tea.Raw("\a" + notification))
}

// Exec gives the whole terminal to a program, and calls done when it has ended.
func (h *Host) Exec(cmd *exec.Cmd, done func(error)) {
	if h.Terminal != nil {
		cmd.Stdout = h.Terminal
	}
	h.Command(tea.ExecProcess(cmd, func(err error) tea.Msg {
		if err != nil {
			err = fmt.Errorf("running %s: %w", strings.Join(cmd.Args, " "), err)
		}
		return Result(func() { done(err) })
	}))
}
