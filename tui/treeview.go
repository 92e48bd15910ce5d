package tui

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
)

func (m *model) drawTree(r rect) []string {
	box := draw.Box{Title: draw.Bold.Paint("Tasks"), Focused: m.focus == inTree && m.dialog == nil}
	if m.run.Proposal != nil {
		box.Note = draw.Yellow.Paint("proposed")
	}
	if len(m.digest.critical) > 0 {
		box.Foot = draw.Faint.Paint("◆ critical path")
	}
	// Where there is height to spare, a title gets a line of its own.
	roomy := r.w < 70 && len(m.tree.rows)+len(m.run.Tasks)+len(cmp.Or(m.run.Proposal, &core.Plan{}).Tasks) <= r.h-2
	row := func(i, w int) string { return m.drawTreeRow(m.tree.rows[i], w, roomy) }
	rows := m.drawList(&m.tree.list, len(m.tree.rows), box, r, row, func() { m.focus = inTree })
	m.frame.spots[len(m.frame.spots)-1].scroll = m.tree.slide
	return rows
}

func (m *model) drawTreeRow(row treeRow, w int, roomy bool) string {
	lead := draw.Faint.Paint(row.branch)
	switch {
	case row.stream != "":
		s, _ := m.sourceOf(row.stream)
		mark, state := m.sourceState(row.stream, s)
		name := s.name()
		if s.agent != nil {
			name = draw.Line(row.stream) + " " + draw.Faint.Paint(backend(s.agent))
		}
		if !s.live && s.artifact == nil {
			state = ""
		}
		return draw.Spread(lead+mark+" "+name, state, w)
	case row.group != "":
		return draw.Faint.Paint("┌ " + draw.Line(row.group))
	case row.task == "":
		mark, style := runMark(m.run.State)
		return style.Paint(mark) + " " + draw.Bold.Paint(draw.Line(m.run.Goal))
	}
	return m.drawTaskRow(row, w, roomy)
}

func (m *model) drawTaskRow(row treeRow, w int, roomy bool) string {
	t, mark := m.run.Task(row.task), draw.Faint.Paint("◌")
	if t == nil {
		t = &core.Task{TaskSpec: *row.spec, Stage: core.TaskPending}
	} else {
		mark = taskMark(t.Status())
	}
	lead, id, title := draw.Faint.Paint(row.branch)+mark+" ", draw.Bold.Paint(draw.Line(t.ID)), draw.Line(t.Title)
	critical := " "
	if m.digest.critical[t.ID] {
		critical = draw.Faint.Paint("◆")
	} else if len(m.digest.critical) == 0 {
		critical = ""
	}
	left, below := lead+id+" "+critical, "\n"+draw.Faint.Paint(row.under)+"  "+title
	if !roomy {
		left, below = lead+draw.Fit(id, max(min(m.tree.idWidth, w/3+2)-draw.Width(row.branch), 1))+" "+critical+" "+title, ""
	}
	return draw.Spread(left, draw.Cut(m.taskNote(t), max(w/3, w-draw.Width(left)-1)), w) + below
}

// taskNote is the most that can be said of a task in a word or two.
func (m *model) taskNote(t *core.Task) string {
	var try string
	if n := len(t.Attempts); n > 1 {
		try = draw.Yellow.Paint(fmt.Sprint("try ", n))
	}
	switch status := t.Status(); status {
	case core.TaskPending:
		return draw.Faint.Paint(m.waitsFor(t))
	case core.TaskBlocked:
		return draw.Yellow.Paint(m.blockedOn(t))
	case core.TaskRunning:
		return draw.Join(" ", try, draw.Faint.Paint(m.age(t.Started)))
	case core.TaskDone:
		return draw.Join(" ", flagList(t.Flags), draw.Faint.Paint(draw.Took(t.Ended.Sub(t.Started))))
	default:
		return draw.Faint.Paint(draw.Line(status))
	}
}

func (m *model) waitsFor(t *core.Task) string {
	open := slices.DeleteFunc(slices.Clone(t.DependsOn), func(id core.TaskID) bool {
		dep := m.run.Task(id)
		return dep != nil && dep.Stage == core.TaskDone
	})
	switch {
	case len(open) > 0:
		return "after " + joined(open[:min(len(open), 8)])
	case t.Held:
		return "held"
	}
	return ""
}

func (m *model) blockedOn(t *core.Task) string {
	for _, item := range m.run.Inbox {
		if item.Task == t.ID {
			return draw.Line(item.Kind)
		}
	}
	if t.TakenOver {
		return "taken over"
	}
	return "blocked"
}
