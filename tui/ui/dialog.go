package ui

import (
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/textbox"
)

const (
	// A dialog without a text box cannot be confirmed after more than this many stray keys or pastes.
	maxStrayKeys = 3
	// A draft is saved this long after the last change, in case the UI is killed.
	draftDelay = 2 * time.Second
)

type dialogState int

const (
	editing    dialogState = iota
	submitting             // Submit is running.
	awaiting               // Submit has sent a request, and the reply has not come yet.
)

// Dialog asks for a text, for choices, or only for a yes. It shows below the screen and takes all keys.
type Dialog struct {
	// Title and About may hold untrusted text. The dialog cleans it before drawing it.
	Title, About string
	// Problem is the error of the last submission, or one that the dialog's owner has set beforehand. It may hold
	// untrusted text too.
	Problem string
	// Verb is the footer's word for the key that submits.
	Verb string
	// DismissHint replaces the footer's usual words for the key that closes the dialog.
	DismissHint string
	// Input is the text box. It is nil for a dialog that takes no text, and such a dialog must have no Draft.
	Input *textbox.Box
	// Required says that an empty text cannot be submitted.
	Required bool
	// Draft is the name under which the text is saved, soon after a change and when the dialog is closed. If it is
	// empty, nothing is saved. A dialog with a draft can also recall the texts that were sent before.
	Draft string
	// Settings are choices shown below the text.
	// With one setting, tab picks its next choice. With several, tab moves between them and changes nothing.
	Settings []*Setting
	// Note returns a remark to show below the text. It may be nil.
	Note func() string
	// Shortcuts returns more keys that work in the dialog. It may be nil.
	Shortcuts func() []keys.Binding
	// Repeats keeps the dialog open, with an empty text, after each submission.
	Repeats bool

	// Submit is required, and is called with the text. If it makes a [Request], the dialog stays open until the request
	// has succeeded.
	Submit func(text string)
	// Dismissed is called when the person closes the dialog without submitting it. It may be nil.
	Dismissed func()
	// Edited is called after each key or paste that goes to the text box. It is not called for a key that has a
	// binding, such as the one that completes a word. It may be nil.
	Edited func()
	// SubmitFailed is called with the error if the request that Submit made fails. It may be nil.
	SubmitFailed func(error)

	host      *Host
	drafts    *textbox.Store
	saveTimer *time.Timer
	state     dialogState
	// focus is 0 while the text box has the focus. Otherwise it is the position of the focused setting, counted from 1.
	focus int
	// strayKeys counts the keys and pastes that came to a dialog without a text box.
	strayKeys int
	area      Rect
	// above and below are the rows that are drawn above and below the text box.
	above, below []string
}

// Dialog returns the open dialog, or nil.
func (h *Host) Dialog() *Dialog { return h.dialog }

// Open shows a dialog in place of any other, and returns it.
func (h *Host) Open(d *Dialog) *Dialog {
	h.CloseDialog()
	h.dialog = d
	d.host = h
	d.drafts = h.Drafts
	d.state = editing
	if d.Draft != "" {
		draft, history := d.drafts.Load(d.Draft)
		d.Input.SetHistory(history)
		if d.Input.Text() == "" {
			d.Input.SetText(draft)
		}
	}
	return d
}

// CloseDialog closes the open dialog, if there is one, and keeps its text as a draft.
func (h *Host) CloseDialog() {
	if h.dialog != nil {
		h.dialog.saveDraft()
	}
	h.dialog = nil
}

// Ask opens a dialog for a text that must be given.
func (h *Host) Ask(title, placeholder, verb string, submit func(text string)) *Dialog {
	return h.Open(&Dialog{Title: title, Verb: verb, Input: textbox.New(placeholder), Required: true, Submit: submit})
}

// Confirm opens a dialog for a yes or a no.
func (h *Host) Confirm(question, about string, yes func()) *Dialog {
	return h.Open(&Dialog{Title: question, About: about, Verb: "yes", Submit: func(string) { yes() }})
}

// RequestInDialog calls send at once, which must make a [Request]. Until the reply comes, a dialog shows the title and
// takes whatever the person types. If the request fails, the dialog stays open, so that they can try again.
func (h *Host) RequestInDialog(title, about string, send func()) {
	dialog := h.Confirm(title, about, send)
	dialog.Verb = "try again"
	dialog.Send()
}

// ShowRefusal says in a dialog why something cannot be done. The dialog absorbs whatever the person was about to type,
// which would otherwise run as commands.
func (h *Host) ShowRefusal(title, about string) *Dialog {
	return h.Open(&Dialog{Title: title, About: about, Verb: "ok", Submit: func(string) {}})
}

// markAwaiting makes the dialog whose Submit is running wait for a reply, and returns that dialog. It returns nil if no
// Submit is running.
func (h *Host) markAwaiting() *Dialog {
	if h.dialog == nil || h.dialog.state != submitting {
		return nil
	}
	h.dialog.state = awaiting
	return h.dialog
}

// TakesText makes a dialog a [TextScreen].
func (d *Dialog) TakesText() {}

// Keys implements [Screen].
func (d *Dialog) Keys() []keys.Binding {
	var shortcuts []keys.Binding
	// Once the person has typed a stray letter, the next letter is probably not meant as a shortcut.
	if d.Shortcuts != nil && d.strayKeys == 0 {
		shortcuts = d.Shortcuts()
	}
	submit := keys.Submit.Does(d.Send).If(d.state == editing).WithHint(d.Verb)
	if d.inText() && d.state == editing && d.Input.HalfTyped() {
		submit = keys.Submit.Does(d.withSave(d.Input.Complete)).WithHint("pick")
	}
	dismiss := keys.Dismiss.Does(d.dismiss).HintIf(d.DismissHint != "", d.DismissHint)
	return slices.Concat([]keys.Binding{submit}, shortcuts, d.textKeys(), d.settingKeys(), []keys.Binding{dismiss})
}

// inText reports whether the text box has the focus.
func (d *Dialog) inText() bool { return d.Input != nil && d.focus == 0 }

func (d *Dialog) textKeys() []keys.Binding {
	if !d.inText() || d.state != editing {
		return nil
	}
	box := d.Input
	edit := func() {
		d.host.Edit(box.Text(), ".md", func(edited string) { d.SetText(strings.TrimSpace(edited)) })
	}
	return []keys.Binding{
		keys.Complete.Does(d.withSave(box.Complete)).If(box.Completing()),
		keys.Earlier.Does(d.withSave(box.Up)),
		keys.Later.Does(d.withSave(box.Down)),
		keys.NewLine.Does(d.withSave(box.NewLine)),
		keys.Editor.Does(edit).RankIf(d.Draft == "", keys.Hidden),
	}
}

// Update implements [Screen]. A [Layout] gives the room that the dialog may take; it uses the bottom of that.
func (d *Dialog) Update(msg Message) {
	switch msg := msg.(type) {
	case Layout:
		d.layout(msg.Area)
	case Key:
		d.edit(func() { d.Input.Press(msg.KeyPressMsg) })
	case Paste:
		d.edit(func() { d.Input.Paste(msg.Text) })
	}
}

// edit makes a change to the text, and schedules the saving of the draft. In a dialog without a text box, it only
// counts the key.
func (d *Dialog) edit(change func()) {
	if d.Input == nil {
		d.strayKeys++
		return
	}
	if d.state != editing {
		return
	}
	d.focus = 0
	change()
	if d.Edited != nil {
		d.Edited()
	}
	d.scheduleSave()
}

// SetText replaces the text of an open dialog, and schedules the saving of the draft.
func (d *Dialog) SetText(text string) {
	d.Input.SetText(text)
	d.scheduleSave()
}

// withSave returns a function that makes a change to the text, and then schedules the saving of the draft.
func (d *Dialog) withSave(change func()) func() {
	return func() {
		change()
		d.scheduleSave()
	}
}

func (d *Dialog) scheduleSave() {
	if d.saveTimer != nil {
		d.saveTimer.Reset(draftDelay)
	} else if d.Draft != "" {
		d.saveTimer = d.host.After(d.host.Context, draftDelay, d.saveDraft)
	}
}

func (d *Dialog) text() string {
	if d.Input == nil {
		return ""
	}
	return d.Input.Text()
}

// saveDraft saves the text as a draft. The timer can also fire after the dialog has been closed. Nothing is saved then,
// because the old text could replace a newer draft of the same name.
func (d *Dialog) saveDraft() {
	if d.Draft != "" && d == d.host.dialog {
		d.host.Fail(d.drafts.Save(d.Draft, d.Input.Draft()))
	}
}

// Send submits the dialog, as its key would.
func (d *Dialog) Send() {
	if d.state != editing || (d.Required && d.text() == "") {
		return
	}
	// A sentence that is typed in the wrong place can open this dialog by accident. The enter key at the end of that
	// sentence must not confirm it.
	if d.strayKeys > maxStrayKeys {
		d.dismiss()
		d.host.ShowNoticeUntilKey("You typed text into a yes-or-no question, so it was cancelled. Nothing was changed.")
		return
	}
	d.state, d.Problem = submitting, ""
	d.Submit(d.text())
	// The submission is over unless Submit has sent a request or has closed the dialog.
	if d.state == submitting && d == d.host.dialog {
		d.finish(nil)
	}
}

// finish ends a submission. With an error, the dialog stays open and shows it.
func (d *Dialog) finish(err error) {
	d.state = editing
	if err != nil {
		d.Problem = err.Error()
		if d.SubmitFailed != nil {
			d.SubmitFailed(err)
		}
		return
	}
	d.markSent()
	if !d.Repeats {
		d.host.CloseDialog()
	}
}

// markSent moves the text from the draft to the history.
func (d *Dialog) markSent() {
	if d.Draft == "" {
		return
	}
	d.host.Fail(d.drafts.Sent(d.Draft, d.text()))
	_, history := d.drafts.Load(d.Draft)
	d.Input.SetText("")
	d.Input.SetHistory(history)
}

func (d *Dialog) dismiss() {
	d.host.CloseDialog()
	if d.Dismissed != nil {
		d.Dismissed()
	}
}

// Height returns how many rows the dialog took at the latest [Layout].
func (d *Dialog) Height() int { return d.area.H }

// layout fits the dialog into the bottom of room. If room is short, the About text is cut first.
func (d *Dialog) layout(room Rect) {
	width, height := draw.Box{}.Inside(room.W, room.H)
	above, below := draw.Page{Width: width}, draw.Page{Width: width}
	above.Text("", draw.Plain, d.About)
	if d.Note != nil {
		below.Text("  ", draw.Cyan, d.Note())
	}
	below.Rows = append(below.Rows, d.drawSettings(width)...)
	below.Text(draw.Red.Paint("✗ "), draw.Red, d.Problem)
	usedRows := len(below.Rows)
	if d.Input != nil {
		d.Input.Resize(width, height-usedRows)
		usedRows += len(d.Input.Rows())
	}
	roomAbove := max(height-usedRows, 0)
	d.above = above.Rows[:min(len(above.Rows), roomAbove)]
	d.below = below.Rows
	_, d.area = room.CutBottom(len(d.above) + usedRows + draw.EdgeRows)
}

// Draw implements [Screen].
func (d *Dialog) Draw(frame *Frame) []string {
	box := draw.Box{Title: draw.Bold.Paint(draw.Line(d.Title)), Focused: true}
	if d.state == awaiting {
		box.Note = "working…"
	}
	var input []string
	if d.Input != nil {
		input = d.Input.Rows()
	}
	frame.Cursor = nil
	if d.inText() {
		cursor := d.Input.Cursor()
		// The text starts after the box's left side and margin, and below its top edge.
		cursor.X = min(cursor.X+2, d.area.W-1)
		cursor.Y = d.area.Y + min(cursor.Y+1+len(d.above), d.area.H-1)
		frame.Cursor = cursor
	}
	return box.Draw(slices.Concat(d.above, input, d.below), d.area.W, d.area.H)
}

// Done ends the submission at once, and counts the text as sent. A Submit function calls it before it opens another
// dialog, or makes a [Request] that this dialog should not wait for.
func (d *Dialog) Done() { d.finish(nil) }
