// Package paint writes frames to a terminal.
//
// Bubble Tea reads the keys and sets the terminal's modes, but its renderer parses and compares every cell of a pane
// that has scrolled. That would double the UI's work while agents print. This package compares rows as strings, and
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

// Terminal is the output that Bubble Tea writes to. Bubble Tea's own view is always empty. Terminal paints the latest
// frame while the alternate screen is showing, and paints it again after Bubble Tea has erased the screen.
// It is safe for concurrent use.
type Terminal struct {
	file *os.File

	mu      sync.Mutex
	profile colorprofile.Profile
	active  bool        // The terminal is showing the alternate screen.
	wanted  Frame       // wanted is the latest frame.
	shown   []string    // shown is nil if the screen's content is not known.
	cursor  *tea.Cursor // cursor is the one that the terminal shows. It is nil while the cursor is hidden.
	buffer  []byte      // buffer is reused for the output of each frame.
}

// New returns a terminal that writes to a file.
func New(file *os.File) *Terminal { return &Terminal{file: file, profile: colorprofile.TrueColor} }

// Fd returns the file's descriptor, so that Bubble Tea can read the terminal's size and set its modes.
func (t *Terminal) Fd() uintptr { return t.file.Fd() }

// Read exists because Bubble Tea recognises a terminal only if it can also be read.
func (t *Terminal) Read(p []byte) (int, error) { return t.file.Read(p) }

// Close does nothing, because the file belongs to the caller.
func (t *Terminal) Close() error { return nil }

// Write passes on what Bubble Tea writes. It paints the frame again if that output enters the alternate screen or
// erases it.
func (t *Terminal) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	lastIndex := func(sequence string) int { return bytes.LastIndex(p, []byte(sequence)) }
	enteredAt, leftAt := lastIndex(ansi.SetModeAltScreenSaveCursor), lastIndex(ansi.ResetModeAltScreenSaveCursor)
	if leftAt >= 0 && t.active { // Painting has changed these two modes, so they are restored for the person's shell.
		_, _ = t.file.WriteString(ansi.SetCursorStyle(0) + ansi.SetModeAutoWrap) // The write below reports a failure.
	}
	// The two are equal only if p has neither sequence. Otherwise the later one counts.
	if enteredAt != leftAt {
		t.active = enteredAt > leftAt
	}
	n, err := t.file.Write(p)
	erased := lastIndex(ansi.EraseEntireScreen) >= 0 || lastIndex(ansi.EraseScreenBelow) >= 0
	if enteredAt >= 0 || erased {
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

// flush writes what turns the screen into the wanted frame. The caller holds t.mu.
func (t *Terminal) flush() {
	if !t.active {
		return
	}
	cursor := t.wanted.Cursor
	repaintsAll := t.shown == nil
	out := t.buffer[:0]
	if t.cursor != nil || repaintsAll {
		out = append(out, ansi.ResetModeTextCursorEnable...) // The cursor is hidden while it moves.
	}
	lengthBefore := len(out)
	out = appendChanges(out, t.shown, t.wanted.Rows)
	if len(out) == lengthBefore && sameCursor(cursor, t.cursor) {
		return
	}
	if cursor != nil {
		out = appendMove(out, cursor.X, cursor.Y)
		if repaintsAll || t.cursor == nil || t.cursor.Shape != cursor.Shape {
			// The styles 2, 4 and 6 are a block, an underline and a bar that do not blink.
			out = append(out, ansi.SetCursorStyle(2*int(cursor.Shape)+2)...)
		}
		out = append(out, ansi.SetModeTextCursorEnable...)
	}
	t.shown, t.cursor = t.wanted.Rows, cursor
	t.buffer = out
	// A failure to write is ignored. If the terminal has gone, its input ends, and that ends the program.
	_, _ = t.file.Write(t.convertColours(out))
}

// sameCursor reports whether two cursors are equal, or are both hidden.
func sameCursor(a, b *tea.Cursor) bool {
	if a == nil || b == nil {
		return a == b
	}
	return *a == *b
}

// convertColours returns output that uses only the colours that the terminal has.
func (t *Terminal) convertColours(out []byte) []byte {
	// Colours beyond the basic 16 start with "38;", "48;" or "58;".
	onlyBasicColours := !bytes.Contains(out, []byte("8;"))
	if onlyBasicColours && t.profile >= colorprofile.ANSI {
		return out
	}
	var converted bytes.Buffer
	writer := colorprofile.Writer{Forward: &converted, Profile: max(t.profile, colorprofile.ASCII)}
	_, _ = writer.Write(out) // A write to a buffer never fails.
	return converted.Bytes()
}
