// Package inbox is the screen on which the person reads and answers a run's items.
package inbox

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/label"
	"github.com/muster/muster/tui/pages"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// Screen is a run's inbox. While the person is in it, no row moves: a new item goes to the end, and a closed one keeps
// its row and the cursor. So a key that was pressed just before the list changed still answers the item that it was
// meant for.
type Screen struct {
	host *ui.Host
	run  *watch.Run
	// emptied is called when the person has answered the run's last item.
	emptied func()

	rows []view.Item
	// version is the run's version when the rows were last updated.
	version  int
	list     ui.List
	detail   ui.Pager    // detail shows the selected item in full, below the list.
	hasKeys  bool        // The screen gets the keys, because no dialog is open.
	mustRead int         // The person must have seen this many rows of the detail before they may allow the item.
	answered core.ItemID // An answer to this item has been sent, and has not been refused.
	// edits holds what the person last saved in their editor, for each item.
	edits map[core.ItemID]string
}

// New returns the inbox of a run.
func New(host *ui.Host, run *watch.Run, emptied func()) *Screen {
	return &Screen{host: host, run: run, emptied: emptied, edits: map[core.ItemID]string{}}
}

// Enter lists the open items afresh. It puts the cursor on the given item, or else on the first.
func (s *Screen) Enter(id core.ItemID) {
	s.rows, s.version = slices.Clone(s.run.Inbox), s.run.Version
	s.list.Cursor = max(slices.IndexFunc(s.rows, func(item view.Item) bool { return item.ID == id }), 0)
}

// Item returns the item under the cursor, or nil if that has been closed or the list is empty.
func (s *Screen) Item() *view.Item {
	if s.list.Cursor >= len(s.rows) {
		return nil
	}
	return s.run.Item(s.rows[s.list.Cursor].ID)
}

// refresh updates the rows in place, and adds new items at the end. In a replay, it lists only the items that are open.
func (s *Screen) refresh() {
	if !s.run.Live() {
		s.rows = s.rows[:0]
	}
	position := map[core.ItemID]int{}
	for i, item := range s.rows {
		position[item.ID] = i
	}
	for _, item := range s.run.Inbox {
		if i, listed := position[item.ID]; listed {
			s.rows[i] = item
		} else {
			s.rows = append(s.rows, item)
		}
	}
	s.version = s.run.Version
}

// Keys implements [ui.Screen].
func (s *Screen) Keys() []keys.Binding {
	item := s.Item()
	overflows := s.detail.Len() > s.detail.Height()
	halfPage := max(s.detail.Height()/2, 1)
	return append(s.answerKeys(),
		keys.ReadOn.Does(func() { s.detail.Scroll(halfPage) }).If(overflows),
		keys.ReadBack.Does(func() { s.detail.Scroll(-halfPage) }).If(overflows),
		keys.NextItem.Does(func() { s.list.Cursor = (s.list.Cursor + 1) % len(s.rows) }).If(len(s.rows) > 1),
		keys.CopyItem.Does(func() { s.host.Copy(item.Detail) }).If(item != nil),
	)
}

// Update implements [ui.Screen].
func (s *Screen) Update(msg ui.Message) {
	switch msg := msg.(type) {
	case ui.Layout:
		s.layout(msg)
	case ui.Move:
		// A move by one row goes to another item, if there is one. A longer move scrolls the item.
		if len(s.rows) > 1 && (msg.Rows == 1 || msg.Rows == -1) {
			s.list.Update(msg)
		} else {
			s.detail.Update(msg)
		}
	case ui.Wheel:
		s.detail.Update(msg)
	case ui.Click:
		s.list.Update(msg)
	}
}

func (s *Screen) layout(msg ui.Layout) {
	if s.version != s.run.Version {
		s.refresh()
	}
	s.hasKeys = msg.Focused
	if len(s.rows) == 0 {
		s.list.Layout(0, msg.Area)
		return
	}
	listRows := min(len(s.rows), max(msg.Area.H/4, 1))
	listArea, detailArea := msg.Area.CutTop(listRows + draw.EdgeRows)
	s.list.Layout(len(s.rows), listArea)
	id := s.rows[s.list.Cursor].ID
	document := ui.Document{Name: string(id), Version: s.run.Version, Write: s.writeItem}
	if item := s.Item(); item == nil {
		document.Name += " closed"
	} else {
		// Writing a large plan is slow, so an open item is written again only when its own content has changed.
		document.Version = item.ContentVersion
	}
	s.detail.Layout(document, detailArea)
}

func (s *Screen) writeItem(page *draw.Page) {
	item, key := s.Item(), s.host.Keys.First
	if item == nil {
		page.Text("", draw.Bold, "Closed: "+s.run.History.Outcome(s.rows[s.list.Cursor].ID)+".")
		page.Text("", draw.Faint,
			fmt.Sprintf("Press %s for the first open item, or %s to go back.", key(keys.Inbox), key(keys.Back)))
		return
	}
	s.mustRead = pages.Writer{Page: page, Run: s.run, Keys: s.host.Keys}.Item(item)
	if item.Kind == core.PlanItem || item.Kind == core.PermissionItem || item.Kind == core.QuestionItem {
		return
	}
	// For the other kinds of item, one word in the footer does not explain an option.
	options := slices.DeleteFunc(s.answerKeys(), func(binding keys.Binding) bool { return !binding.Enabled })
	if len(options) > 0 {
		page.Section("What you can do")
	}
	for _, option := range options {
		lead := draw.Attention.Paint(key(option.Action)) + " " + draw.Fit(option.Hint, hintWidth)
		page.Add(lead, draw.Faint.Paint(explain(item, option)))
	}
}

// explain says what an answer key does for an item.
func explain(item *view.Item, option keys.Binding) string {
	switch {
	// For the options of a pull request's item, the key's hint is the name of the option.
	case item.Pull != nil && item.Allows(core.Option(option.Hint)):
		return item.Pull.Explain(core.Option(option.Hint))
	case option.Action == keys.Allow:
		return item.MeaningOfAllow()
	}
	return option.Action.Help
}

// Draw implements [ui.Screen].
func (s *Screen) Draw(frame *ui.Frame) []string {
	box := draw.Box{Title: draw.Bold.Paint("Inbox"), Focused: s.hasKeys}
	if len(s.rows) == 0 {
		return box.Draw([]string{draw.Faint.Paint("Nothing needs you.")}, s.list.Area().W, s.list.Area().H)
	}
	subjectWidth := widestSubject(s.rows)
	rows := s.list.Draw(box, s.host.Tints, func(i, width int) string {
		item := &s.rows[i]
		if s.run.Item(item.ID) != nil {
			return drawRow(frame, item, subjectWidth, width)
		}
		// The item has been closed.
		kind := kindColumn(item)
		subject := draw.Fit(subjectOf(item), subjectWidth+2)
		left := "· " + kind + subject + draw.Line(item.Title)
		return draw.Faint.Paint(draw.Spread(left, draw.Line(s.run.History.Outcome(item.ID)), width))
	})
	selected := s.rows[s.list.Cursor]
	return append(rows, s.detail.Draw(draw.Box{
		Title:       draw.Bold.Paint(draw.Line(selected.Kind)),
		Note:        draw.Faint.Paint(draw.Line(selected.ID)),
		BottomRight: draw.Heading.Paint(s.host.Keys.First(keys.ReadOn)) + draw.Faint.Paint(" read on"),
		Alert:       s.Item() != nil,
	})...)
}

// DrawStrip draws the first few items in a small box, which other screens include. The hint is shown in the box's top
// edge, and may be empty.
func DrawStrip(frame *ui.Frame, items []view.Item, area ui.Rect, hint string) []string {
	box := draw.Box{Title: draw.Bold.Paint("Inbox"), Note: draw.Yellow.Paint(hint), Alert: true}
	width, height := box.Inside(area.W, area.H)
	if more := len(items) - height; more > 0 {
		box.BottomRight, items = draw.Yellow.Paint(fmt.Sprintf("%d more", more)), items[:height]
	}
	var rows []string
	for i := range items {
		rows = append(rows, drawRow(frame, &items[i], widestSubject(items), width))
	}
	return box.Draw(rows, area.W, area.H)
}

// These are the widths of the column of the items' kinds, and of the column of the options' hints.
const kindWidth, hintWidth = 11, 8

// kindColumn returns an item's kind, padded or cut to kindWidth, with a space after it.
func kindColumn(item *view.Item) string { return draw.Fit(draw.Line(item.Kind), kindWidth) + " " }

// subjectOf names the task that an item is about, or else its agent.
func subjectOf(item *view.Item) string {
	return draw.Cut(draw.Line(cmp.Or(string(item.Task), string(item.Agent))), label.MaxIDWidth)
}

func widestSubject(items []view.Item) int {
	widest := 0
	for i := range items {
		widest = max(widest, draw.Width(subjectOf(&items[i])))
	}
	return widest
}

func drawRow(frame *ui.Frame, item *view.Item, subjectWidth, width int) string {
	kind := draw.Yellow.Paint(kindColumn(item))
	subject := draw.Bold.Paint(draw.Fit(subjectOf(item), subjectWidth))
	left := draw.Attention.Paint("▲ ") + kind + draw.Join("  ", subject, draw.Line(item.Title))
	note := fmt.Sprintf("%4s", frame.Age(item.Opened))
	// The number of tasks that wait is shown only if the title need not be cut for it.
	blocks := "blocks " + text.Count(item.Blocks, "task") + " " + note
	if item.Blocks > 0 && draw.Width(left+blocks) < width {
		note = blocks
	}
	return draw.Spread(left, draw.Faint.Paint(note), width)
}
