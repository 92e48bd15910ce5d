// Package textbox is the box in which the person writes to an agent. It has completion, a history and drafts.
package textbox

import (
	"fmt"
	"math"
	"strings"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"

	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/tui/draw"
)

const (
	// A paste of more bytes than longestPaste is shown as a label, which keeps typing quick.
	longestPaste = 1000
	// A text that is set, such as a draft, is shown as a label only above this many bytes.
	longestSetText = 8 * longestPaste
	maxRows        = 8   // The box grows to this many rows, and then scrolls.
	promptWidth    = 2   // The mark in front of the text takes this many columns.
	cachedLines    = 256 // See [Box.update].
)

// Box is a text that the person edits.
type Box struct {
	// Suggest lists the completions of the word before the cursor. The argument first says that it is the text's
	// first word. Suggest may be nil.
	Suggest func(word string, first bool) []Suggestion
	// RewritePaste may change pasted text before it is inserted. It may be nil.
	RewritePaste func(text string) string

	area textarea.Model
	// pastes alternates labels and the pasted texts that they stand for, as strings.NewReplacer takes them.
	pastes  []string
	history []string
	// historyIndex is the position of the recalled text in history. It is len(history) while none is recalled.
	historyIndex int
	// unsent holds what the person was writing, while a recalled text shows in its place.
	unsent     string
	completion completion
	rows       []string
}

// New returns an empty box that shows a placeholder.
func New(placeholder string) *Box {
	area := textarea.New()
	styles := textarea.Styles{Cursor: textarea.CursorStyle{Shape: tea.CursorBar}}
	styles.Focused.Placeholder = styles.Focused.Placeholder.Faint(true)
	styles.Focused.Selection = styles.Focused.Selection.Reverse(true)
	area.SetStyles(styles)
	area.SetVirtualCursor(false)
	area.Prompt = ""
	area.Placeholder = placeholder
	area.ShowLineNumbers = false
	area.DynamicHeight = true
	area.MaxHeight = maxRows
	area.MaxWidth = 0 // The width has no limit.
	area.MaxContentHeight = math.MaxInt32
	// Over SSH, this key would read the clipboard of the wrong machine.
	area.KeyMap.Paste.SetEnabled(false)
	area.Focus()
	return &Box{area: area}
}

// Text returns what the person has written, with long pastes in full.
func (b *Box) Text() string {
	return strings.TrimSpace(strings.NewReplacer(b.pastes...).Replace(b.area.Value()))
}

// Visible returns the text as it is shown, with labels in place of long pastes.
func (b *Box) Visible() string { return b.area.Value() }

// SetText replaces the text.
func (b *Box) SetText(text string) {
	b.area.Reset()
	b.pastes = nil
	b.insert(text, longestSetText)
}

// Press takes a key that edits the text.
func (b *Box) Press(key tea.KeyPressMsg) { b.update(key) }

// update passes a message to the text area. During an update, the area shrinks its cache of wrapped lines to MaxHeight
// entries. A text of more than maxRows lines would then be wrapped again many times for each key. MaxHeight is
// therefore raised for the time of the update.
func (b *Box) update(msg tea.Msg) {
	b.area.DynamicHeight, b.area.MaxHeight = false, cachedLines
	b.area, _ = b.area.Update(msg)
	b.area.DynamicHeight, b.area.MaxHeight = true, maxRows
	b.area.SetWidth(b.area.Width()) // This fits the height to the text.
}

// NewLine starts a new line.
func (b *Box) NewLine() { b.Press(tea.KeyPressMsg{Code: tea.KeyEnter}) }

// Paste inserts text at the cursor.
func (b *Box) Paste(text string) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	if b.RewritePaste != nil {
		text = b.RewritePaste(text)
	}
	b.insert(text, longestPaste)
}

// insert inserts content at the cursor. It inserts a label instead if the content has more than longest bytes, or has
// tabs, which the text area would turn into spaces.
func (b *Box) insert(content string, longest int) {
	if len(content) > longest || strings.Contains(content, "\t") {
		number := len(b.pastes)/2 + 1
		label := fmt.Sprintf("[paste %d: %s]", number, text.Count(draw.Lines(content), "line"))
		b.pastes = append(b.pastes, label, content)
		content = label
	}
	b.update(tea.PasteMsg{Content: draw.Clean(content)})
}

// SetHistory gives the texts that were sent before, oldest first.
func (b *Box) SetHistory(history []string) { b.history, b.historyIndex = history, len(history) }

// Up picks the previous completion, if any are offered. Otherwise it moves the cursor up a row. In the first row, it
// recalls an earlier text.
func (b *Box) Up() {
	switch {
	case b.browsingCompletions():
		b.completion.step(-1)
	case b.area.Line() > 0 || b.area.LineInfo().RowOffset > 0:
		b.Press(tea.KeyPressMsg{Code: tea.KeyUp})
	case b.historyIndex > 0:
		b.recall(b.historyIndex - 1)
	}
}

// Down is the opposite of Up.
func (b *Box) Down() {
	line := b.area.LineInfo()
	switch {
	case b.browsingCompletions():
		b.completion.step(1)
	case b.area.Line() < b.area.LineCount()-1 || line.RowOffset < line.Height-1:
		b.Press(tea.KeyPressMsg{Code: tea.KeyDown})
	case b.historyIndex < len(b.history):
		b.recall(b.historyIndex + 1)
	}
}

// browsingCompletions reports whether the arrows move through completions. It is false while a recalled text shows
// unchanged, so that the arrows go on through the history.
func (b *Box) browsingCompletions() bool {
	return len(b.completion.offered) > 0 && !b.showsRecalled()
}

// showsRecalled reports whether the box shows a text from the history, unchanged.
func (b *Box) showsRecalled() bool {
	return b.historyIndex < len(b.history) && b.Text() == b.history[b.historyIndex]
}

// Draft returns the text to save as a draft. While a recalled text shows unchanged, that is the unsent text, if there
// is one. The recalled text is in the history already.
func (b *Box) Draft() string {
	if b.unsent != "" && b.showsRecalled() {
		return b.unsent
	}
	return b.Text()
}

// recall shows the text at a position in the history. The position after the last stands for the unsent text.
func (b *Box) recall(position int) {
	if b.historyIndex == len(b.history) {
		b.unsent = b.Text()
	}
	b.historyIndex = position
	if position == len(b.history) {
		b.SetText(b.unsent)
	} else {
		b.SetText(b.history[position])
	}
}

// Resize lays the text and its completions out at a width. The text takes up to maxRows rows, whatever the height is.
// The completions get what is left of the height.
func (b *Box) Resize(width, height int) {
	b.area.SetWidth(max(width-promptWidth, 1))
	b.rows = b.rows[:0]
	prompt := draw.Blue.Paint("› ")
	for row := range strings.SplitSeq(b.area.View(), "\n") {
		b.rows = append(b.rows, prompt+strings.TrimRight(row, " "))
		prompt = draw.Spaces(promptWidth)
	}
	b.suggest()
	b.rows = append(b.rows, b.completion.draw(width, height-len(b.rows))...)
}

// Rows returns the text and its completions, as the latest Resize laid them out.
func (b *Box) Rows() []string { return b.rows }

// Cursor returns the cursor's position within the rows.
func (b *Box) Cursor() *tea.Cursor {
	cursor := b.area.Cursor()
	cursor.X += promptWidth
	return cursor
}
