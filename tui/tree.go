package tui

import (
	"fmt"
	"slices"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
)

const longestID = 16 // columns

// tree is the coordinator's pane: the run, its tasks by group, and who works on each.
type tree struct {
	list
	rows    []treeRow
	open    map[core.TaskID]bool // tasks whose agents and checks show; "" is the run
	idWidth int
}

// treeRow is an agent or check, a task, a group, or with none of them the run.
type treeRow struct {
	treeKey
	branch string
	spec   *core.TaskSpec // of a task that is only proposed
}

type treeKey struct {
	task   core.TaskID
	stream string
	group  string
}

func (t *tree) row() treeRow {
	if t.cursor >= len(t.rows) {
		return treeRow{}
	}
	return t.rows[t.cursor]
}

func (t *tree) find(key treeKey) bool {
	at := slices.IndexFunc(t.rows, func(r treeRow) bool { return r.treeKey == key })
	if at >= 0 {
		t.cursor = at
	}
	return at >= 0
}

// growTree lists the rows anew, and keeps the cursor on the one it was on.
func (m *model) growTree() {
	t, was := &m.tree, m.tree.row().treeKey
	crews := map[core.TaskID][]string{}
	for _, a := range m.run.Agents {
		if a.Task == "" || t.open[a.Task] {
			crews[a.Task] = append(crews[a.Task], string(a.ID))
		}
	}
	t.rows, t.idWidth = append(t.rows[:0], treeRow{}), 0
	m.addCrew("", crews[""], "")
	for _, group := range grouped(m.taskRows()) {
		if name := group[0].group; name != "" {
			t.rows = append(t.rows, treeRow{treeKey: treeKey{group: name}})
		}
		for i, row := range group {
			under := ""
			if row.group != "" {
				row.branch, under = branch(i, len(group))
			}
			row.group = ""
			t.rows, t.idWidth = append(t.rows, row), max(t.idWidth, min(draw.Width(row.branch+draw.Line(row.task)), longestID))
			m.addCrew(row.task, crews[row.task], under)
		}
	}
	if t.n = len(t.rows); !t.find(was) {
		t.move(0)
	}
}

func branch(i, n int) (own, under string) {
	if i == n-1 {
		return "└ ", "  "
	}
	return "├ ", "│ "
}

func (m *model) taskRows() (rows []treeRow) {
	for _, t := range m.run.Tasks {
		rows = append(rows, treeRow{treeKey: treeKey{task: t.ID, group: t.Group}})
	}
	if p := m.run.Proposal; p != nil {
		for i, spec := range p.Tasks {
			if m.run.Task(spec.ID) == nil {
				rows = append(rows, treeRow{treeKey: treeKey{task: spec.ID, group: spec.Group}, spec: &p.Tasks[i]})
			}
		}
	}
	return rows
}

// grouped gathers each group at the place of its first task.
func grouped(rows []treeRow) (groups [][]treeRow) {
	place := map[string]int{}
	for _, row := range rows {
		if at, ok := place[row.group]; ok && row.group != "" {
			groups[at] = append(groups[at], row)
		} else {
			place[row.group], groups = len(groups), append(groups, []treeRow{row})
		}
	}
	return groups
}

func (m *model) addCrew(task core.TaskID, streams []string, under string) {
	if m.tree.open[task] {
		for _, c := range m.log.checksOf[task] {
			if c.started <= m.run.Seq {
				streams = append(streams, string(c.job.ID))
			}
		}
	}
	for i, stream := range streams {
		own, _ := branch(i, len(streams))
		m.tree.rows = append(m.tree.rows, treeRow{treeKey: treeKey{task: task, stream: stream}, branch: under + own})
	}
}

// focusTree moves the focus to the tree, at the task that it was on.
func (m *model) focusTree() {
	if t := m.task(); t != nil && m.focus == inPanes {
		m.tree.find(treeKey{task: t.ID})
	}
	m.focus = inTree
}

func (m *model) unfoldRow(open bool) {
	row := m.tree.row()
	if m.tree.open[row.task] = open; !open && row.stream != "" {
		m.tree.find(treeKey{task: row.task})
	}
	m.growTree()
}

func (m *model) openRow() {
	if stream := m.tree.row().stream; stream != "" {
		m.showPane(stream)
	} else {
		m.focus = inDetail
	}
}

func (m *model) drawTree(r rect) []string {
	box := draw.Box{Title: draw.Bold.Paint("Tasks"), Focused: m.focus == inTree && m.dialog == nil}
	if m.run.Proposal != nil {
		box.Note = draw.Yellow.Paint("proposed")
	}
	if len(m.digest.critical) > 0 {
		box.Foot = draw.Faint.Paint("◆ critical path")
	}
	return m.drawList(&m.tree.list, len(m.tree.rows), box, r, m.drawTreeRow, func() { m.focus = inTree })
}

func (m *model) drawTreeRow(i, w int) string {
	row := m.tree.rows[i]
	lead := draw.Faint.Paint(row.branch)
	switch {
	case row.stream != "":
		s, _ := m.sourceOf(row.stream)
		mark, state := m.sourceState(row.stream, s)
		name := s.name()
		if s.agent != nil {
			name = draw.Line(row.stream) + " " + draw.Faint.Paint(backend(s.agent))
		}
		if !s.live {
			state = ""
		}
		return draw.Spread(lead+mark+" "+name, state, w)
	case row.group != "":
		return draw.Faint.Paint("┌ " + draw.Line(row.group))
	case row.task == "":
		mark, style := runMark(m.run.State)
		return style.Paint(mark) + " " + draw.Bold.Paint(draw.Line(m.run.Goal))
	}
	return m.drawTaskRow(row, w)
}

func (m *model) drawTaskRow(row treeRow, w int) string {
	t, mark := m.run.Task(row.task), draw.Faint.Paint("◌")
	if t == nil {
		t = &core.Task{TaskSpec: *row.spec, Stage: core.TaskPending}
	} else {
		mark = taskMark(t.Status())
	}
	id, title := draw.Bold.Paint(draw.Line(t.ID)), draw.Line(t.Title)
	if m.digest.critical[t.ID] {
		title = draw.Faint.Paint("◆ ") + title
	}
	left := draw.Faint.Paint(row.branch) + mark + " " + draw.Fit(id, max(min(m.tree.idWidth, w/3+2)-draw.Width(row.branch), 1)) + "  " + title
	return draw.Spread(left, draw.Cut(m.taskNote(t), max(w/3, w-draw.Width(left)-1)), w)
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
