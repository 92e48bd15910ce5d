// Package overview is a run's main screen: the tree of tasks beside the agents' panes, above the first inbox items.
package overview

import (
	"cmp"
	"slices"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/inbox"
	"github.com/muster/muster/tui/label"
	"github.com/muster/muster/tui/pages"
	"github.com/muster/muster/tui/pane"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// sideBySideWidth is how many columns the tree and a pane need together.
const sideBySideWidth = 72

// The tree takes three tenths of the width, within these limits.
const minTreeWidth, maxTreeWidth = 34, 56

// A screen with fewer rows than this shows no inbox items.
const minHeightForInbox = 12

// focus is the part of the screen that gets the keys. It also decides what the main area, beside the tree, shows.
type focus int

const (
	onTiles  focus = iota // The main area shows the panes of the agents and checks that are at work.
	onTree                // The main area shows the page or the pane of the tree's selected row.
	onDetail              // The main area shows the same as for onTree, but gets the keys itself.
)

// Routes are the functions that the screen calls to open other screens.
type Routes struct {
	OpenItem func(core.ItemID)
	TakeOver func(core.TaskID)
}

// Screen is the overview of one run.
type Screen struct {
	host   *ui.Host
	run    *watch.Run
	routes Routes

	focus  focus
	zoomed bool
	tree   tree
	tiles  tiles
	page   ui.Pager // page shows the run or a task while no pane is in view.

	hasKeys                       bool // The screen gets the keys, because no dialog is open.
	treeArea, mainArea, inboxArea ui.Rect
}

// New returns the overview of a run.
func New(host *ui.Host, run *watch.Run, routes Routes) *Screen {
	return &Screen{
		host:   host,
		run:    run,
		routes: routes,
		tree:   tree{run: run, expanded: map[core.TaskID]bool{}},
		tiles:  tiles{host: host, run: run, perPage: 1, panes: map[string]*pane.Pane{}},
	}
}

// stream identifies the pane of the selected tile or row. It is empty if that has no pane. See [watch.Source].
func (s *Screen) stream() string {
	if s.focus == onTiles {
		return s.tiles.selected
	}
	return s.tree.selected().stream
}

// pane returns the pane of the selected tile or row, or nil.
func (s *Screen) pane() *pane.Pane { return s.tiles.panes[s.stream()] }

// Task returns the task that has the focus, or nil.
func (s *Screen) Task() *view.Task {
	if s.focus == onTiles {
		return s.run.Task(s.run.Source(s.stream()).Task)
	}
	return s.run.Task(s.tree.selected().task)
}

// ShowTiles moves the focus to the agents that are at work.
func (s *Screen) ShowTiles() { s.focus = onTiles }

// ShowArtifacts lists a task's artifacts in the tree, with the cursor on the last. The task must have some.
func (s *Screen) ShowArtifacts(task core.TaskID) {
	ids := s.run.ArtifactsOf(task)
	s.tree.expanded[task] = true
	s.tree.rebuild()
	s.tree.selectRow(rowKey{task: task, stream: watch.ArtifactStream(ids[len(ids)-1], task)})
	s.focus, s.zoomed = onTree, false
}

// Update implements [ui.Screen].
func (s *Screen) Update(msg ui.Message) {
	switch msg := msg.(type) {
	case ui.Layout:
		s.layout(msg)
	case ui.Hide:
		s.tiles.hideAll()
	case ui.Move:
		s.move(msg)
	case ui.Wheel:
		s.wheel(msg)
	case ui.Click:
		s.click(msg)
	}
}

func (s *Screen) move(msg ui.Move) {
	switch focused := s.pane(); {
	case s.focus == onTree:
		s.tree.Update(msg)
	case focused != nil:
		focused.Update(msg)
	default:
		s.page.Update(msg)
	}
}

// wheel scrolls what is under the pointer, and leaves the focus where it is.
func (s *Screen) wheel(msg ui.Wheel) {
	switch stream := s.tiles.at(msg.X, msg.Y); {
	case s.treeArea.Has(msg.X, msg.Y):
		s.tree.Update(msg)
	case stream != "":
		s.tiles.panes[stream].Update(msg)
	default:
		s.page.Update(msg)
	}
}

func (s *Screen) click(msg ui.Click) {
	switch stream := s.tiles.at(msg.X, msg.Y); {
	case s.treeArea.Has(msg.X, msg.Y):
		s.tree.Update(msg)
		s.focus = onTree
	case s.inboxArea.Has(msg.X, msg.Y):
		lastLine := s.inboxArea.H - draw.EdgeRows - 1
		line := max(min(s.inboxArea.RowInBox(msg.Y), lastLine), 0) // A click on an edge counts for the nearest item.
		s.routes.OpenItem(s.run.Inbox[line].ID)
	case stream != "":
		s.focusPane(stream)
	case s.focus == onTree:
		s.focus = onDetail
	}
}

// focusPane moves the focus to a stream's tile. If the stream has no tile, the focus goes to the detail.
func (s *Screen) focusPane(stream string) {
	s.focus = onDetail
	if slices.Contains(s.tiles.streams, stream) {
		s.focus, s.tiles.selected = onTiles, stream
	}
}

// focusTree moves the focus to the tree. If it was on a task's tile, that task's row is selected.
func (s *Screen) focusTree() {
	if task := s.Task(); task != nil && s.focus == onTiles {
		s.tree.selectRow(rowKey{task: task.ID})
	}
	s.focus = onTree
}

// cycle moves the focus through the tree and the tiles, and wraps around.
func (s *Screen) cycle(by int) {
	// Stop 0 is the tree, and the others are the tiles. With no tiles, the run's page is a stop in their place.
	stops := 1 + max(len(s.tiles.streams), 1)
	at := 0
	if s.focus == onTiles {
		at = s.tiles.position() + 1
	}
	at = ui.Cycle(at, by, stops)
	if at == 0 {
		s.focusTree()
		return
	}
	s.focus = onTiles
	s.tiles.selectAt(at - 1)
}

func (s *Screen) layout(msg ui.Layout) {
	s.hasKeys = msg.Focused
	s.tree.refresh()
	// The selected tile stays after its agent has finished, while the person has zoomed in, has a dialog open or has
	// scrolled back.
	focused := s.pane()
	inUse := focused != nil && (s.zoomed || !s.hasKeys || !focused.Following())
	s.tiles.refresh(s.focus == onTiles && inUse)
	s.divide(msg.Area)
	s.tree.layout(s.treeArea)

	var streams []string
	var focusedStream string
	switch stream := s.stream(); {
	case s.mainArea.W == 0 || stream == "": // No pane shows.
	case s.focus != onTiles || s.zoomed:
		s.tiles.perPage = 1
		streams = []string{stream}
	default:
		s.tiles.perPage = ui.TilesIn(s.mainArea)
		streams = s.tiles.page()
	}
	if s.hasKeys && s.focus != onTree {
		focusedStream = s.stream()
	}
	s.tiles.show(streams, s.mainArea, focusedStream, s.zoomed)
	if s.mainArea.W > 0 && len(streams) == 0 {
		s.layoutPage()
	}
}

// divide splits the area among the parts of the screen. The tree or the main area gets no width if it is hidden.
func (s *Screen) divide(area ui.Rect) {
	s.inboxArea = ui.Rect{}
	if items := len(s.run.Inbox); items > 0 && area.H >= minHeightForInbox && !s.zoomed {
		itemRows := min(items, area.H/6) // The items take at most a sixth of the height.
		area, s.inboxArea = area.CutBottom(itemRows + draw.EdgeRows)
	}
	switch {
	case area.W >= sideBySideWidth && !s.zoomed:
		treeWidth := min(max(area.W*3/10, minTreeWidth), maxTreeWidth)
		s.treeArea, s.mainArea = area.CutLeft(treeWidth)
	case s.focus == onTree:
		s.treeArea, s.mainArea = area.CutLeft(area.W)
	default:
		s.treeArea, s.mainArea = area.CutLeft(0)
	}
}

// pageTask returns the task that the page is about. It is nil if the page is about the run.
func (s *Screen) pageTask() *view.Task {
	if s.focus == onTiles {
		return nil
	}
	return cmp.Or(s.tree.selected().proposed, s.Task())
}

func (s *Screen) layoutPage() {
	task := s.pageTask()
	document := ui.Document{Name: "run", Version: s.run.Version, Bare: s.zoomed}
	if task != nil {
		document.Name = "task " + string(task.ID)
	}
	document.Write = func(page *draw.Page) {
		writer := pages.Writer{Page: page, Run: s.run, Keys: s.host.Keys}
		if task == nil {
			writer.Result()
		} else {
			writer.Task(task)
		}
	}
	s.page.Layout(document, s.mainArea)
}

// Draw implements [ui.Screen].
func (s *Screen) Draw(frame *ui.Frame) []string {
	var blocks [][]string
	if s.treeArea.W > 0 {
		blocks = append(blocks, s.tree.draw(frame, s.host.Tints, s.hasKeys && s.focus == onTree))
	}
	if len(s.tiles.shown) > 0 {
		blocks = append(blocks, s.tiles.draw(frame))
	} else if s.mainArea.W > 0 {
		blocks = append(blocks, s.page.Draw(s.pageBox()))
	}
	return append(draw.Beside(blocks...), inbox.DrawStrip(frame, s.run.Inbox, s.inboxArea, "")...)
}

func (s *Screen) pageBox() draw.Box {
	box := draw.Box{Focused: s.hasKeys && s.focus != onTree}
	switch task := s.pageTask(); {
	case task == nil:
		box.Title = draw.Bold.Paint("Run " + draw.Line(s.run.Trace.Short()))
		box.Note = draw.Faint.Paint(draw.Line(s.run.Branch))
	case s.tree.selected().proposed != nil:
		box.Title, box.Note = draw.Bold.Paint(draw.Line(task.ID)), draw.Yellow.Paint("proposed")
	default:
		box.Title = label.TaskMark(task.Status) + " " + draw.Bold.Paint(draw.Line(task.ID))
		box.Note = draw.Faint.Paint(draw.Line(task.Status))
	}
	return box
}
