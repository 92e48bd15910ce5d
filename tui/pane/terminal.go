package pane

import (
	"bytes"
	"strings"

	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/feed"
	"github.com/muster/muster/tui/term"
)

// terminal shows what an agent wrote to its own terminal, in place of its messages.
type terminal struct {
	shown         bool         // The person has switched the pane to the terminal.
	screen        *term.Screen // screen is nil until it is needed.
	width, height int
	offset        int64 // The screen shows the transcript up to this offset.
}

// close frees the screen. The next call of rows builds it again from the start of the feed.
func (t *terminal) close() {
	if t.screen != nil {
		t.screen.Close()
	}
	*t = terminal{shown: t.shown}
}

// rows writes the new output to the screen, and returns what it then shows.
func (t *terminal) rows(source *feed.Feed, width, height int) []string {
	if t.screen == nil || t.width != width || t.height != height {
		t.close()
		t.screen = term.NewScreen(width, height)
		t.width, t.height = width, height
	}
	output := source.Terminal(t.offset)
	output = output[max(len(output)-feed.Tail, 0):] // Older output would scroll off the screen anyway.
	// Output is stored as the agent wrote it, so the CR that a terminal adds before each LF is missing.
	output = bytes.ReplaceAll(output, []byte("\n"), []byte("\r\n"))
	_, _ = t.screen.Write(output) // It fails only once the screen is closed.
	t.offset = source.End()
	rows := t.screen.Rows()
	if strings.TrimSpace(strings.Join(rows, "")) == "" {
		return []string{draw.Faint.Paint("Nothing on its terminal.")}
	}
	return rows
}
