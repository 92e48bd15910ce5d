package overview

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/label"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

const (
	// In a tree that is narrower than this, each task's title gets a line of its own, if all rows then fit.
	oneLineTasksWidth = 70
	// A task's note names at most this many of the tasks that it waits for.
	maxDependencies = 8
)

// tree lists the run, its tasks by group, and the agents, checks and artifacts of each.
type tree struct {
	ui.List
	run *watch.Run
	// version is the run's version when the rows were last listed.
	version int
	rows    []row
	// expanded says which tasks show their agents, checks and artifacts. The empty id stands for the run itself.
	expanded map[core.TaskID]bool
	// taskCount counts the rows that are tasks.
	taskCount int
	// idWidth is the width of the column of task ids, including the tree drawing.
	idWidth int
	// hasCriticalPath says that some task is marked as being on the critical path.
	hasCriticalPath bool
	// twoLineTasks says that each task's title is drawn on a line of its own.
	twoLineTasks bool
}

// rowKey identifies a row. A stream is an agent, a check or an artifact. The zero key is the row of the run itself.
type rowKey struct {
	task   core.TaskID
	stream string
	group  string
}

type row struct {
	rowKey
	// treeLines are drawn in front of the row, and treeLinesBelow in front of the lines under it.
	treeLines, treeLinesBelow string
	// proposed is set for a task that so far exists only in a proposed plan.
	proposed *view.Task
}

func (r row) isTask() bool { return r.task != "" && r.stream == "" }

func (t *tree) selected() row {
	if t.Cursor >= len(t.rows) {
		return row{}
	}
	return t.rows[t.Cursor]
}

// selectRow moves the cursor to a row, if the tree has it.
func (t *tree) selectRow(key rowKey) {
	if at := slices.IndexFunc(t.rows, func(r row) bool { return r.rowKey == key }); at >= 0 {
		t.Cursor = at
	}
}

// refresh lists the rows again if the run has changed.
func (t *tree) refresh() {
	if t.rows == nil || t.version != t.run.Version {
		t.rebuild()
	}
}

// rebuild lists the rows, and keeps the cursor on the row that it was on.
func (t *tree) rebuild() {
	selectedKey := t.selected().rowKey
	// The agents without a task are always listed. Those of a task are listed while it is expanded.
	agents := map[core.TaskID][]string{}
	for _, agent := range t.run.Agents {
		if agent.Task == "" || t.expanded[agent.Task] {
			agents[agent.Task] = append(agents[agent.Task], string(agent.ID))
		}
	}
	t.version = t.run.Version
	t.rows = append(t.rows[:0], row{}) // The first row is the run's own.
	t.idWidth = 0
	t.hasCriticalPath = slices.ContainsFunc(t.run.Tasks, func(task *view.Task) bool { return task.Critical })
	t.addStreams("", agents[""], "")
	tasks := t.taskRows()
	t.taskCount = len(tasks)
	for _, group := range grouped(tasks) {
		name := group[0].group
		if name != "" {
			t.rows = append(t.rows, row{rowKey: rowKey{group: name}})
		}
		for i, r := range group {
			if name != "" {
				r.treeLines, r.treeLinesBelow = label.TreeLines(i, len(group))
			}
			r.group = "" // Only the row of a group's heading has the group in its key.
			t.rows = append(t.rows, r)
			idWidth := draw.Width(r.treeLines + draw.Line(r.task))
			t.idWidth = max(t.idWidth, min(idWidth, label.MaxIDWidth))
			t.addStreams(r.task, agents[r.task], r.treeLinesBelow)
		}
	}
	t.SetCount(len(t.rows))
	t.selectRow(selectedKey)
}

// taskRows returns a row for each task of the run, and then one for each task that is only proposed.
func (t *tree) taskRows() []row {
	rows := make([]row, 0, len(t.run.Tasks))
	for _, task := range t.run.Tasks {
		rows = append(rows, row{rowKey: rowKey{task: task.ID, group: task.Group}})
	}
	if t.run.Proposal == nil {
		return rows
	}
	for _, spec := range t.run.Proposal.Plan.Tasks {
		if t.run.Task(spec.ID) == nil {
			proposed := &view.Task{TaskSpec: spec, Status: core.TaskPending}
			rows = append(rows, row{rowKey: rowKey{task: spec.ID, group: spec.Group}, proposed: proposed})
		}
	}
	return rows
}

// grouped splits tasks into their groups, in the order of each group's first task. A task without a group is a group
// of its own.
func grouped(tasks []row) [][]row {
	var groups [][]row
	position := map[string]int{}
	for i, task := range tasks {
		if at, ok := position[task.group]; ok && task.group != "" {
			groups[at] = append(groups[at], task)
		} else {
			position[task.group] = len(groups)
			// The capacity is limited, so that appending to the group does not overwrite the next task.
			groups = append(groups, tasks[i:i+1:i+1])
		}
	}
	return groups
}

// addStreams adds a row for each of the agents. If the task is expanded, it also adds its checks and its artifacts.
func (t *tree) addStreams(task core.TaskID, agents []string, indent string) {
	streams := agents
	if t.expanded[task] {
		for _, check := range t.run.History.Checks(task, t.run.Seq) {
			streams = append(streams, string(check.ID))
		}
		for _, id := range t.run.ArtifactsOf(task) {
			streams = append(streams, watch.ArtifactStream(id, task))
		}
	}
	for i, stream := range streams {
		own, _ := label.TreeLines(i, len(streams))
		t.rows = append(t.rows, row{rowKey: rowKey{task: task, stream: stream}, treeLines: indent + own})
	}
}

// setExpanded shows or hides the streams of the task under the cursor.
func (t *tree) setExpanded(expanded bool) {
	selected := t.selected()
	if selected.group != "" {
		return
	}
	t.expanded[selected.task] = expanded
	if !expanded {
		t.selectRow(rowKey{task: selected.task})
	}
	t.rebuild()
}

func (t *tree) layout(area ui.Rect) {
	t.twoLineTasks = area.W < oneLineTasksWidth && len(t.rows)+t.taskCount <= area.H-draw.EdgeRows
	t.Lines = func(i int) int {
		if t.twoLineTasks && t.rows[i].isTask() {
			return 2
		}
		return 1
	}
	t.Layout(len(t.rows), area)
}

func (t *tree) draw(frame *ui.Frame, tints draw.Tints, focused bool) []string {
	box := draw.Box{Title: draw.Bold.Paint("Tasks"), Focused: focused}
	if t.run.Proposal != nil {
		box.Note = draw.Yellow.Paint("proposed")
	}
	if t.hasCriticalPath {
		box.BottomRight = draw.Faint.Paint("◆ longest chain")
	}
	return t.Draw(box, tints, func(i, width int) string { return t.drawRow(frame, t.rows[i], width) })
}

func (t *tree) drawRow(frame *ui.Frame, r row, width int) string {
	switch {
	case r.stream != "":
		return drawSource(draw.Faint.Paint(r.treeLines), t.run.Source(r.stream), width)
	case r.group != "":
		return draw.Faint.Paint("┌ " + draw.Line(r.group))
	case r.task == "":
		return label.RunMark(t.run.State) + " " + draw.Bold.Paint(draw.Line(t.run.Goal))
	}
	return t.drawTask(frame, r, width)
}

func drawSource(treeLines string, source watch.Source, width int) string {
	mark, state := label.SourceState(source)
	name := label.SourceName(source)
	if source.Agent != nil {
		name += " " + draw.Faint.Paint(label.RunsOn(source.Agent))
	}
	if !source.Running && source.Artifact == nil { // For an agent or a check that has ended, the mark says enough.
		state = ""
	}
	return draw.Spread(treeLines+mark+" "+name, state, width)
}

func (t *tree) drawTask(frame *ui.Frame, r row, width int) string {
	task := cmp.Or(r.proposed, t.run.Task(r.task))
	mark := label.TaskMark(task.Status)
	if r.proposed != nil {
		mark = draw.Faint.Paint("◌")
	}
	var critical string
	if task.Critical {
		critical = draw.Faint.Paint("◆")
	} else if t.hasCriticalPath {
		critical = " " // This lines the title up with those of the marked tasks.
	}
	lead := draw.Faint.Paint(r.treeLines) + mark + " "
	id := draw.Bold.Paint(draw.Line(task.ID))
	title := draw.Line(task.Title)
	var left, secondLine string
	if t.twoLineTasks {
		left = lead + id + " " + critical
		secondLine = "\n" + draw.Faint.Paint(r.treeLinesBelow) + "  " + title
	} else {
		columnWidth := min(t.idWidth, width/3+2) // The ids get at most about a third of the row.
		idWidth := max(columnWidth-draw.Width(r.treeLines), 1)
		left = lead + draw.Fit(id, idWidth) + " " + critical + " " + title
	}
	// The note gets the room that is left, but may take a third of the row in any case.
	noteWidth := max(width-draw.Width(left)-1, width/3)
	note := draw.Cut(t.taskNote(frame, task), noteWidth)
	return draw.Spread(left, note, width) + secondLine
}

// taskNote describes a task's state in a word or two.
func (t *tree) taskNote(frame *ui.Frame, task *view.Task) string {
	switch task.Status {
	case core.TaskPending:
		return draw.Faint.Paint(t.waitsFor(task))
	case core.TaskBlocked:
		if task.WaitsFor == "" && task.TakenOver {
			return draw.Yellow.Paint("taken over")
		}
		return draw.Yellow.Paint(cmp.Or(draw.Line(task.WaitsFor), "blocked"))
	case core.TaskRunning:
		var attempt string
		if len(task.Attempts) > 1 {
			attempt = draw.Yellow.Paint(fmt.Sprint("attempt ", len(task.Attempts)))
		}
		return draw.Join(" ", attempt, draw.Faint.Paint(frame.Age(task.Started)))
	case core.TaskDone:
		return draw.Join(" ", label.Flags(task.Flags), draw.Faint.Paint(draw.Took(task.Ended.Sub(task.Started))))
	}
	return draw.Faint.Paint(draw.Line(task.Status))
}

// waitsFor says why a pending task has not started. It is empty if no dependency or delegation is missing.
func (t *tree) waitsFor(task *view.Task) string {
	unmerged := slices.DeleteFunc(slices.Clone(task.DependsOn), func(id core.TaskID) bool {
		dependency := t.run.Task(id)
		return dependency != nil && dependency.Status == core.TaskDone
	})
	switch {
	case len(unmerged) > 0:
		return "after " + draw.List(unmerged[:min(len(unmerged), maxDependencies)])
	case task.Undelegated:
		return "not assigned"
	}
	return ""
}
