package tui

import (
	"slices"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
)

const longestID = 16 // columns

// tree is the coordinator's pane: the run, its tasks by group, and who works on each.
type tree struct {
	list
	rows    []treeRow
	open    map[core.TaskID]bool // tasks whose agents, checks and artifacts show; "" is the run
	idWidth int
}

// treeRow is an agent, check or artifact, a task, a group, or with none of them the run.
type treeRow struct {
	treeKey
	branch, under string         // what leads to it, and what goes on below it
	spec          *core.TaskSpec // of a task that is only proposed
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
			if row.group != "" {
				row.branch, row.under = branch(i, len(group))
			}
			row.group = ""
			t.rows, t.idWidth = append(t.rows, row), max(t.idWidth, min(draw.Width(row.branch+draw.Line(row.task)), longestID))
			m.addCrew(row.task, crews[row.task], row.under)
		}
	}
	t.n = len(t.rows)
	if !t.find(was) {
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
		for _, id := range m.artifactsOf(task) {
			streams = append(streams, artifactStream(id, task))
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
	if row.group != "" {
		return
	}
	m.tree.open[row.task] = open
	if !open && row.stream != "" {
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
