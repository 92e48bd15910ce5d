// Package paint writes frames to a terminal.
//
// Bubble Tea reads the keys and sets the terminal's modes, but its renderer parses and compares every cell of a pane
// that has scrolled, which was half of the UI's work while agents print. This package compares rows as strings, and
// has the terminal scroll the rows that have only moved.
package paint

import (
	"bytes"
	"os"
	"sync"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
)

// Frame is what the terminal is to show. Its rows are all as wide as the terminal, and each ends with no style set.
type Frame struct {
	Rows   []string
	Cursor *tea.Cursor // If Cursor is nil, the cursor is hidden.
}

// Terminal is the output that Bubble Tea is given, with a view that is always empty. It paints the latest frame
// whenever Bubble Tea has the alternate screen, and paints it again after Bubble Tea has erased that.
// It is safe for concurrent use.
type Terminal struct {
	file *os.File

	mu      sync.Mutex
	profile colorprofile.Profile
	active  bool // The terminal is showing the alternate screen.
	wanted  Frame
	shown   []string // shown is nil if the screen's content is not known.
	cursor  *tea.Cursor
	buffer  []byte
}

// New returns a terminal that writes to a file.
func New(file *os.File) *Terminal { return &Terminal{file: file, profile: colorprofile.TrueColor} }

// Fd returns the file's descriptor, so that Bubble Tea can read the terminal's size and set its modes.
func (t *Terminal) Fd() uintptr { return t.file.Fd() }

// Read exists because Bubble Tea recognises a terminal only if it can also be read.
func (t *Terminal) Read(p []byte) (int, error) { return t.file.Read(p) }

// Close does nothing, because the file belongs to the caller.
func (t *Terminal) Close() error { return nil }

// Write passes on what Bubble Tea writes.
func (t *Terminal) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	has := func(sequence string) int { return bytes.LastIndex(p, []byte(sequence)) }
	entered, left := has(ansi.SetModeAltScreenSaveCursor), has(ansi.ResetModeAltScreenSaveCursor)
	if left >= 0 && t.active {
		_, _ = t.file.WriteString(ansi.SetCursorStyle(0) + ansi.SetModeAutoWrap) // The write below reports a failure.
	}
	if entered != left {
		t.active = entered > left
	}
	n, err := t.file.Write(p)
	if entered >= 0 || has(ansi.EraseEntireScreen) >= 0 || has(ansi.EraseScreenBelow) >= 0 {
		t.shown = nil
		t.flush()
	}
	return n, err
}

// SetProfile says which colours the terminal has.
func (t *Terminal) SetProfile(profile colorprofile.Profile) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.profile, t.shown = profile, nil
}

// Forget makes the next frame repaint every row. A terminal that is resized may move or drop what it showed.
func (t *Terminal) Forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.shown = nil
}

// Paint shows a frame. The caller does not change its rows afterwards.
func (t *Terminal) Paint(frame Frame) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wanted = frame
	t.flush()
}

func (t *Terminal) flush() {
	if !t.active {
		return
	}
	cursor, whole := t.wanted.Cursor, t.shown == nil
	out := t.buffer[:0]
	out = append(out, ansi.ResetModeTextCursorEnable...)
	start := len(out)
	out = appendChanges(out, t.shown, t.wanted.Rows)
	sameCursor := (cursor == nil && t.cursor == nil) || (cursor != nil && t.cursor != nil && *cursor == *t.cursor)
	if len(out) == start && sameCursor {
		return
	}
	if t.cursor != nil || whole {
		start = 0 // The cursor is hidden while it moves.
	}
	if cursor != nil {
		out = appendMove(out, cursor.X, cursor.Y)
		if whole || t.cursor == nil || t.cursor.Shape != cursor.Shape {
			out = append(out, ansi.SetCursorStyle(2*int(cursor.Shape)+2)...)
		}
		out = append(out, ansi.SetModeTextCursorEnable...)
	}
	t.shown, t.cursor, t.buffer = t.wanted.Rows, cursor, out
	// A failure to write is ignored. If the terminal has gone, its input ends, and that ends the program.
	if t.profile >= colorprofile.ANSI && !bytes.Contains(out, []byte("8;")) {
		_, _ = t.file.Write(out[start:]) // It has only the colours that every terminal has.
		return
	}
	var converted bytes.Buffer
	_, _ = (&colorprofile.Writer{Forward: &converted, Profile: max(t.profile, colorprofile.ASCII)}).Write(out[start:])
	_, _ = t.file.Write(converted.Bytes())
}
