// Package term emulates a terminal inside a pane. It shows what an agent wrote to its own terminal, or a person's
// shell.
package term

import (
	"cmp"
	"image/color"
	"io"
	"slices"
	"sync"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/vt"

	"github.com/muster/muster/runtime/text"
)

// Screen is an emulated terminal. Only text and its styles come out of it. It is safe for concurrent use.
type Screen struct {
	mu sync.Mutex
	vt *vt.Emulator
	// scrolledRows is how many rows the screen is scrolled back.
	scrolledRows int
}

// NewScreen returns a screen that takes no input. It keeps one row of scrollback, which is the least that the emulator
// allows. The caller must close it.
func NewScreen(w, h int) *Screen { return newScreen(w, h, 1, io.Discard) }

// newScreen returns a screen that keeps a number of rows as scrollback. What the terminal sends to its program, such as
// keys and the answers to queries, is written to replies.
func newScreen(w, h, scrollback int, replies io.Writer) *Screen {
	s := &Screen{vt: vt.NewEmulator(max(w, 2), max(h, 1))}
	s.vt.SetScrollbackSize(scrollback)
	// A write to the emulator blocks unless its replies are read. The copy ends when the screen is closed.
	go func() { _, _ = io.Copy(replies, s.vt) }()
	return s
}

// Write takes a program's output.
func (s *Screen) Write(output []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.scrolledRows == 0 {
		return s.vt.Write(output)
	}
	// The view moves back by the number of new rows, so that the rows being read stay in view. A full scrollback does
	// not grow, so its limit is raised while the new rows are counted. Twice the limit is enough, because the view
	// cannot move back further than the limit.
	limit, before := s.vt.Scrollback().MaxLines(), s.vt.ScrollbackLen()
	s.vt.SetScrollbackSize(2 * limit)
	n, err := s.vt.Write(output)
	added := s.vt.ScrollbackLen() - before
	s.vt.SetScrollbackSize(limit)
	s.scroll(-added)
	return n, err
}

// Scroll moves through the scrollback. A negative number moves to older rows. A full-screen program has no scrollback.
func (s *Screen) Scroll(by int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scroll(by)
}

// scroll is [Screen.Scroll] for a caller that holds s.mu.
func (s *Screen) scroll(by int) {
	s.scrolledRows = max(min(s.scrolledRows-by, s.vt.ScrollbackLen()), 0)
	if s.vt.IsAltScreen() {
		s.scrolledRows = 0
	}
}

// ScrolledBack reports whether the screen shows older rows than its last.
func (s *Screen) ScrolledBack() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.scrolledRows > 0
}

// SetBackground sets the background colour that is reported to a program that asks, as an editor does to pick its
// theme.
func (s *Screen) SetBackground(c color.Color) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.vt.SetDefaultBackgroundColor(c)
}

// Rows draws the screen.
func (s *Screen) Rows() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	rows, line := make([]string, s.vt.Height()), make(uv.Line, s.vt.Width())
	for y := range rows {
		for x := range line {
			line[x] = safe(s.cellAt(x, y-s.scrolledRows))
		}
		rows[y] = line.Render()
	}
	return rows
}

// cellAt returns a cell of the screen. Rows above the first come from the scrollback, whose lines have no trailing
// blanks.
func (s *Screen) cellAt(x, y int) uv.Cell {
	if y >= 0 {
		return *s.vt.CellAt(x, y)
	}
	return *cmp.Or(s.vt.ScrollbackCellAt(x, s.vt.ScrollbackLen()+y), &uv.EmptyCell)
}

// safe removes a cell's link, and any characters that are not safe to draw.
func safe(cell uv.Cell) uv.Cell {
	cell.Link = uv.Link{}
	if len(cell.Content) > 1 {
		cell.Content = text.Clean(cell.Content)
		if cell.Content == "" {
			cell.Empty()
		}
	}
	return cell
}

// Close frees the screen.
func (s *Screen) Close() { _ = s.vt.Close() }

// queue holds the input that waits for a program. A write must not block, because the emulator waits for it while the
// screen's lock is held. So a full queue drops the input.
type queue chan []byte

func (q queue) Write(p []byte) (int, error) {
	select {
	case q <- slices.Clone(p):
	default: // The program has stopped reading. A real terminal would drop the input too.
	}
	return len(p), nil
}
