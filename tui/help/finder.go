package help

import (
	"slices"
	"strings"

	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/textbox"
	"github.com/muster/muster/tui/ui"
)

// maxInputRows is how many rows of the query show.
const maxInputRows = 2

// finderKeyWidth is the width of the column of keys in the finder.
const finderKeyWidth = 10

// Finder searches all actions as the person types, and runs the one that they pick.
type Finder struct {
	host *ui.Host
	// beneath returns the bindings of the screen that the finder covers, as they are now.
	beneath func() []keys.Binding
	leave   func()

	input     *textbox.Box
	inputArea ui.Rect
	query     string
	entries   []entry
	list      ui.List
}

// entry is an action that matches the query.
type entry struct {
	action  *keys.Action
	section string
	binding *keys.Binding // binding is nil if the action does not work on the screen beneath.
}

// NewFinder returns the list of all actions.
func NewFinder(host *ui.Host, beneath func() []keys.Binding, leave func()) *Finder {
	return &Finder{host: host, beneath: beneath, leave: leave, input: textbox.New("What do you want to do?")}
}

// TakesText makes the finder a [ui.TextScreen].
func (f *Finder) TakesText() {}

// Keys implements [ui.Screen].
func (f *Finder) Keys() []keys.Binding {
	return []keys.Binding{
		keys.Submit.Does(f.run).If(len(f.entries) > 0).WithHint("do it"),
		keys.Earlier.Does(func() { f.list.Move(-1) }),
		keys.Later.Does(func() { f.list.Move(1) }),
		keys.Dismiss.Does(f.leave),
	}
}

func (f *Finder) run() {
	picked := f.entries[f.list.Cursor]
	if picked.binding == nil {
		f.host.ShowNotice("That does not work here. It belongs to: " + picked.section + ".")
		return
	}
	f.leave()
	picked.binding.Run(0) // The action runs as it would for the first of its keys.
}

// Update implements [ui.Screen].
func (f *Finder) Update(msg ui.Message) {
	switch msg := msg.(type) {
	case ui.Key:
		f.input.Press(msg.KeyPressMsg)
	case ui.Paste:
		f.input.Paste(draw.Line(msg.Text))
	case ui.Layout:
		f.search()
		width, _ := draw.Box{}.Inside(msg.Area.W, msg.Area.H)
		f.input.Resize(width, 1)
		var listArea ui.Rect
		f.inputArea, listArea = msg.Area.CutTop(min(len(f.input.Rows()), maxInputRows) + draw.EdgeRows)
		f.list.Layout(len(f.entries), listArea)
	default:
		f.list.Update(msg)
	}
}

// search lists the actions that match, with those that work on the screen beneath first.
func (f *Finder) search() {
	if query := f.input.Text(); query != f.query {
		f.query, f.list.Cursor = query, 0
	}
	beneath := usable(f.beneath())
	// position returns the index of an action's binding in beneath. An action without one comes after them all.
	position := func(action *keys.Action) int {
		at := slices.IndexFunc(beneath, func(binding keys.Binding) bool { return binding.Action == action })
		if at < 0 {
			return len(beneath)
		}
		return at
	}
	f.entries = f.entries[:0]
	for _, section := range keys.Sections {
		for _, action := range section.Actions {
			if !ui.Matches(f.query, action.Name+" "+action.Hint+" "+action.Help) {
				continue
			}
			found := entry{action: action, section: section.Title}
			if at := position(action); at < len(beneath) {
				found.binding = &beneath[at]
			}
			f.entries = append(f.entries, found)
		}
	}
	slices.SortStableFunc(f.entries, func(a, b entry) int { return position(a.action) - position(b.action) })
}

// Draw implements [ui.Screen].
func (f *Finder) Draw(frame *ui.Frame) []string {
	frame.Cursor = f.input.Cursor()
	// The text starts after the box's left side and margin, and below its top edge.
	frame.Cursor.X = min(frame.Cursor.X+2, f.inputArea.W-1)
	frame.Cursor.Y = f.inputArea.Y + min(frame.Cursor.Y+1, f.inputArea.H-1)
	inputBox := draw.Box{Title: draw.Bold.Paint("All actions"), Focused: true}
	rows := inputBox.Draw(f.input.Rows(), f.inputArea.W, f.inputArea.H)
	listBox := draw.Box{Title: draw.Faint.Paint(text.Count(len(f.entries), "action")), Focused: true}
	return append(rows, f.list.Draw(listBox, f.host.Tints, func(i, width int) string {
		found := f.entries[i]
		key := draw.Fit(draw.Line(f.host.Keys.First(found.action)), finderKeyWidth)
		if found.binding == nil {
			return draw.Faint.Paint(draw.Spread(key+found.action.Help, strings.ToLower(found.section), width))
		}
		return draw.Heading.Paint(key) + found.action.Help
	})...)
}
