package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
)

// inbox is the list that the person answers from. While they are in it no row
// moves: new items go to the end, and a closed one keeps its row and the cursor.
// So a key that is held, or already on its way, can only answer what it was meant for.
type inbox struct {
	list
	rows     []inboxRow
	detail   pager
	request  int         // rows of the detail that hold what is to be allowed
	answered core.ItemID // the item whose answer is on its way
	drafts   map[core.ItemID]string
}

type inboxRow struct {
	core.InboxEntry
	closed bool
}

func (b *inbox) sync(open []core.InboxEntry, frozen bool) {
	if !frozen {
		b.rows = b.rows[:0]
	}
	place := map[core.ItemID]int{}
	for i := range b.rows {
		b.rows[i].closed, place[b.rows[i].ID] = true, i
	}
	for _, item := range open {
		if i, ok := place[item.ID]; ok {
			b.rows[i] = inboxRow{InboxEntry: item}
		} else {
			b.rows = append(b.rows, inboxRow{InboxEntry: item})
		}
	}
	b.n = len(b.rows)
	b.list.move(0)
}

// move steps through the items. Longer moves, and any with one item, scroll its detail.
func (b *inbox) move(by int) {
	if len(b.rows) > 1 && (by == 1 || by == -1) {
		b.list.move(by)
	} else {
		b.detail.scroll(by)
	}
}

// showInbox goes to the first item: of this run, or else of another.
func (m *model) showInbox() {
	if others := m.elsewhere(); len(m.digest.waiting) == 0 && len(others) > 0 && m.player == nil {
		call(m, api.State, api.RunRequest{Run: string(others[0].Trace)}, func(run *core.Run) {
			m.watch(run)
			m.refresh()
			m.goTo(onInbox)
		})
	} else if len(m.digest.waiting) == 0 {
		m.tell("Nothing needs you.") // to wait in an empty inbox would put the next item under a key on its way
	} else {
		m.inbox.sync(m.digest.waiting, false)
		m.inbox.cursor = 0
		m.goTo(onInbox)
	}
}

// returnTo goes to an item that is still open.
func (m *model) returnTo(id core.ItemID) {
	m.showInbox()
	m.inbox.cursor = max(slices.IndexFunc(m.inbox.rows, func(row inboxRow) bool { return row.ID == id }), 0)
}

// item is the open item under the cursor, if the person is in the inbox.
func (m *model) item() *core.Item {
	if b := &m.inbox; m.screen == onInbox && b.cursor < len(b.rows) {
		return m.run.Item(b.rows[b.cursor].ID)
	}
	return nil
}

func (m *model) drawItemRow(row inboxRow, w int) string {
	who := draw.Line(cmp.Or(string(row.Task), string(row.Agent)))
	who = draw.Fit(who, min(max(draw.Width(who), m.tree.idWidth-2), longestID))
	kind, title := draw.Fit(draw.Line(row.Kind), 12), draw.Line(row.Title)
	if row.closed {
		return draw.Faint.Paint(draw.Spread("· "+kind+draw.Join("  ", who, title), m.outcome(row.ID), w))
	}
	note := fmt.Sprintf("%4s", m.age(row.Opened))
	if row.Blocks > 0 && w > 60 {
		note = fmt.Sprintf("holds up %d %s", row.Blocks, note)
	}
	return draw.Spread(
		draw.Attention.Paint("▲ ")+draw.Yellow.Paint(kind)+draw.Join("  ", draw.Bold.Paint(who), title),
		draw.Faint.Paint(note),
		w,
	)
}

// outcome says what became of an item that is no longer open.
func (m *model) outcome(id core.ItemID) string {
	for _, e := range slices.Backward(m.log.events) {
		switch f := e.Data.(type) {
		case core.ItemAnswered:
			if f.Item == id {
				return draw.Line(fmt.Sprintf("%s, by %s", f.Option, strings.TrimPrefix(string(e.Actor), "person:")))
			}
		case core.ItemOpened:
			if f.ID == id {
				return "withdrawn"
			}
		}
	}
	return "closed"
}

// drawInboxStrip draws the first items under the panes.
func (m *model) drawInboxStrip(r rect) []string {
	box := draw.Box{Title: draw.Bold.Paint("Inbox"), Alert: true}
	w, h := box.Inside(r.w, r.h)
	var rows []string
	for _, item := range m.digest.waiting[:min(h, len(m.digest.waiting))] {
		rows = append(rows, m.drawItemRow(inboxRow{InboxEntry: item}, w))
	}
	if more := len(m.digest.waiting) - h; more > 0 {
		box.Foot = draw.Yellow.Paint(fmt.Sprintf("%d more", more))
	}
	m.frame.onClick(r, func(_, y int) {
		m.showInbox()
		m.inbox.list.move(min(y, h) - 1)
	})
	return box.Draw(rows, r.w, r.h)
}

type inboxScreen struct{}

var onInbox screen = inboxScreen{}

func (inboxScreen) move(m *model, by int) { m.inbox.move(by) }

func (inboxScreen) draw(m *model, r rect) []string {
	b := &m.inbox
	box := draw.Box{Title: draw.Bold.Paint("Inbox"), Focused: true}
	if len(b.rows) == 0 {
		return box.Draw([]string{draw.Faint.Paint("Nothing needs you.")}, r.w, r.h)
	}
	top, rest := r.cutTop(min(len(b.rows), max(r.h/4, 1)) + 2)
	rows := m.drawList(
		&b.list,
		len(b.rows),
		box,
		top,
		func(i, w int) string { return m.drawItemRow(b.rows[i], w) },
		func() {},
	)
	row := b.rows[b.cursor]
	box = draw.Box{
		Title: draw.Bold.Paint(draw.Line(row.Kind)),
		Note:  draw.Faint.Paint(draw.Line(row.ID)),
		Alert: !row.closed,
	}
	box.Foot = draw.Heading.Paint(m.keys.label("read-on")) + draw.Faint.Paint(" read on")
	m.frame.page = max(rest.h-3, 2)
	var at moment // an item reads the same for as long as it is open
	if row.closed {
		at = m.digest.of
	}
	return append(rows, b.detail.draw(string(row.ID), at, box, rest, func(p *draw.Page) { m.writeItem(p, row) })...)
}
