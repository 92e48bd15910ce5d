package tui

import (
	"fmt"
	"slices"
	"strings"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"

	"github.com/muster/muster/tui/draw"
)

const (
	// A longer paste stands in the box as a label, which keeps typing quick.
	longestPaste = 1000
	inputRows    = 8
	mostStrays   = 3
)

type dialogState int

const (
	editing    dialogState = iota
	submitting             // within submit
	awaiting               // the daemon's answer
)

// dialog asks for a text, a choice, both, or only a yes.
type dialog struct {
	title, about string // untrusted
	verb         string // for the key that submits
	input        *textarea.Model
	required     bool
	pastes       []string // labels and what they stand for, in pairs
	choices      []string
	choice       int
	submit       func(text string, choice int)
	dismissed    func()
	refused      func(error) // may put another dialog in its place

	state   dialogState
	problem string
	strays  int // keys typed where there is no input
}

func newInput(placeholder, text string) *textarea.Model {
	input := textarea.New()
	styles := textarea.Styles{Cursor: textarea.CursorStyle{Shape: tea.CursorBar}}
	styles.Focused.Placeholder = styles.Focused.Placeholder.Faint(true)
	styles.Focused.Selection = styles.Focused.Selection.Reverse(true)
	input.SetStyles(styles)
	input.SetVirtualCursor(false)
	input.Prompt, input.Placeholder, input.ShowLineNumbers = "", placeholder, false
	input.DynamicHeight, input.MaxHeight, input.MaxWidth, input.MaxContentHeight = true, inputRows, 0, far
	input.KeyMap.Paste.SetEnabled(false) // it would read the clipboard of the machine at the far end of SSH
	input.SetValue(text)
	input.Focus()
	return &input
}

// ask opens a dialog for a text that must be given.
func (m *model) ask(title, placeholder, verb string, submit func(string)) *dialog {
	m.dialog = &dialog{title: title, verb: verb, input: newInput(placeholder, ""), required: true,
		submit: func(text string, _ int) { submit(text) }}
	return m.dialog
}

func (m *model) confirm(question, about string, yes func()) {
	m.dialog = &dialog{title: question, about: about, verb: "yes", submit: func(string, int) { yes() }}
}

// inform refuses in a box, where the letters of what is probably being typed already are not taken for keys.
func (m *model) inform(title, about string) {
	m.dialog = &dialog{title: title, about: about, verb: "close", submit: func(string, int) {}}
}

func (d *dialog) text() string {
	if d.input == nil {
		return ""
	}
	return strings.TrimSpace(strings.NewReplacer(d.pastes...).Replace(d.input.Value()))
}

func (d *dialog) edit(msg tea.Msg) {
	if d.input == nil {
		d.strays++
	} else if d.state == editing {
		*d.input, _ = d.input.Update(msg)
	}
}

func (d *dialog) paste(text string) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	if len(text) > longestPaste || strings.Contains(text, "\t") {
		label := fmt.Sprintf(
			"[paste %d: %s]",
			len(d.pastes)/2+1,
			draw.Count(strings.Count(strings.TrimRight(text, "\n"), "\n")+1, "line"),
		)
		d.pastes, text = append(d.pastes, label, text), label
	}
	d.edit(tea.PasteMsg{Content: draw.Clean(text)})
}

func (d *dialog) choose(by int) { d.choice = (d.choice + by + len(d.choices)) % len(d.choices) }

func (m *model) submitDialog() {
	d := m.dialog
	if d.state != editing || (d.required && d.text() == "") {
		return
	}
	// A sentence that was typed in the wrong place can open a question. Its enter must not say yes.
	if d.strays > mostStrays {
		m.dismissDialog()
		m.warn("Nothing was done, since that box took no text.")
		return
	}
	d.state, d.problem = submitting, ""
	d.submit(d.text(), d.choice)
	if d.state == submitting && m.dialog == d {
		m.dialog = nil
	}
}

func (m *model) dismissDialog() {
	d := m.dialog
	m.dialog = nil
	if d.dismissed != nil {
		d.dismissed()
	}
}

// drawDialog draws the dialog at the bottom of r, as high as it needs to be.
func (m *model) drawDialog(r rect) []string {
	d := m.dialog
	box := draw.Box{Title: draw.Bold.Paint(draw.Line(d.title)), Focused: true}
	if d.state == awaiting {
		box.Note = "working…"
	}
	w, room := box.Inside(r.w, r.h)
	above, below := draw.Page{Width: w}, draw.Page{Width: w}
	above.Text("", draw.Plain, d.about)
	below.Rows = d.drawChoices(w)
	below.Text(draw.Red.Paint("✗ "), draw.Red, d.problem)
	var input []string
	if d.input != nil {
		d.input.SetWidth(max(w-2, 1))
		for i, row := range strings.Split(d.input.View(), "\n") {
			input = append(input, draw.Blue.Paint([]string{"› ", "  "}[min(i, 1)])+strings.TrimRight(row, " "))
		}
	}
	above.Rows = above.Rows[:max(min(len(above.Rows), room-len(input)-len(below.Rows)), 0)]
	rows := slices.Concat(above.Rows, input, below.Rows)
	h := min(len(rows)+2, r.h)
	if d.input != nil {
		c := d.input.Cursor()
		c.X, c.Y = min(c.X+4, r.w-1), min(c.Y+r.y+r.h-h+1+len(above.Rows), r.y+r.h-1)
		m.frame.cursor = c
	}
	return box.Draw(rows, r.w, h)
}

func (d *dialog) drawChoices(w int) (rows []string) {
	for i, choice := range d.choices {
		cell := draw.Faint.Paint("○ " + draw.Line(choice))
		if i == d.choice {
			cell = draw.Blue.Paint("● ") + draw.Bold.Paint(draw.Line(choice))
		}
		if last := len(rows) - 1; last >= 0 && draw.Width(rows[last]+cell)+3 <= w {
			rows[last] += "   " + cell
		} else {
			rows = append(rows, cell)
		}
	}
	return rows
}
