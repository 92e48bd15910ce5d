// Package runs is the screen that lists a repository's runs. While there are none, it welcomes the person.
package runs

import (
	"fmt"
	"slices"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/label"
	"github.com/muster/muster/tui/pages"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

const (
	// runsPerLoad is how many runs are loaded at first.
	runsPerLoad = 100
	// allRuns is the limit that asks for every run.
	allRuns = 0
	// mustReload is a count of changes that a repository never has, so it forces a new request.
	mustReload = 0
	// maxTasks is how many tasks the page about a run lists.
	maxTasks = 200
	// From this width on, a run's row shows its progress and its cost.
	figuresWidth = 90
)

// Screen lists the runs of one repository, newest first.
type Screen struct {
	host *ui.Host
	repo *watch.Repository
	open func(core.TraceID)

	all      []core.Status
	listed   []*core.Status // These runs match the filter.
	filter   string
	selected core.TraceID // selected is the run under the cursor, or the one that the cursor goes to after a load.

	// limit is how many runs the latest request asked for.
	limit   int
	changes int // changes is the value of repo.Changes at the latest request, or mustReload.
	loading bool
	loaded  bool

	list    ui.List
	page    ui.Pager
	hasKeys bool // The screen gets the keys, because no dialog is open.
}

// New returns the list of a repository's runs. It calls open with the run that the person picks.
func New(host *ui.Host, repo *watch.Repository, open func(core.TraceID)) *Screen {
	return &Screen{host: host, repo: repo, open: open, limit: runsPerLoad}
}

// Enter puts the cursor on a run, and has the list loaded again at the next layout.
func (s *Screen) Enter(trace core.TraceID) {
	s.selected = trace
	s.changes = mustReload
	s.applyFilter()
}

// Selected returns the run under the cursor. It is empty if there is none.
func (s *Screen) Selected() core.TraceID { return s.selected }

// Keys implements [ui.Screen].
func (s *Screen) Keys() []keys.Binding {
	askFilter := func() {
		s.host.AskFilter("Filter the runs", "Words from a goal, a state, a branch or an id", s.filter, s.setFilter)
	}
	return []keys.Binding{
		keys.OpenRun.Does(func() { s.open(s.selected) }).If(s.selected != ""),
		keys.Filter.Does(askFilter).If(len(s.all) > 0),
		keys.Back.Does(func() { s.setFilter("") }).If(s.filter != ""),
	}
}

func (s *Screen) setFilter(words string) {
	s.filter = words
	// A filter searches all runs, so they must all be loaded.
	if words != "" && s.limit != allRuns {
		s.limit = allRuns
		s.changes = mustReload
	}
	s.applyFilter()
}

func (s *Screen) applyFilter() {
	s.listed = s.listed[:0]
	for i, run := range s.all {
		if s.filter == "" || ui.Matches(s.filter, fmt.Sprintln(run.Goal, run.State, run.Branch, run.Trace, run.Flags)) {
			s.listed = append(s.listed, &s.all[i])
		}
	}
	at := slices.IndexFunc(s.listed, func(run *core.Status) bool { return run.Trace == s.selected })
	s.list.Cursor = max(at, 0)
	s.list.SetCount(len(s.listed))
	// While a forced request is still to be made, the selected run may be missing from the list, and must be kept.
	if s.changes != mustReload {
		s.noteSelection()
	}
}

// noteSelection remembers which run is under the cursor.
func (s *Screen) noteSelection() {
	s.selected = ""
	if len(s.listed) > 0 {
		s.selected = s.listed[s.list.Cursor].Trace
	}
}

// Update implements [ui.Screen].
func (s *Screen) Update(msg ui.Message) {
	switch msg := msg.(type) {
	case ui.Layout:
		s.load()
		s.layout(msg)
	case ui.Move, ui.Wheel, ui.Click:
		s.list.Update(msg)
		s.noteSelection()
	}
}

// load reads the runs when s.changes differs from the repository's count, and reads more of them when the cursor
// reaches the last.
func (s *Screen) load() {
	mayHaveMore := len(s.all) == s.limit
	wantsMore := mayHaveMore && s.list.Cursor == s.limit-1
	upToDate := s.changes == s.repo.Changes && !wantsMore
	if upToDate || s.loading || s.repo.Link != watch.Connected {
		return
	}
	if wantsMore {
		s.limit *= 2
	}
	s.loading = true
	s.changes = s.repo.Changes
	ctx, client := s.host.Context, s.repo.Client
	req := api.RunsRequest{Limit: s.limit}
	read := func() ([]core.Status, error) { return api.Runs.Do(ctx, client, req) }
	ui.Fetch(ctx, s.host, read, func(all []core.Status, err error) {
		s.host.Fail(err)
		s.loading = false
		if err == nil {
			s.all, s.loaded = all, true
			s.applyFilter()
		}
	})
}

func (s *Screen) layout(msg ui.Layout) {
	s.hasKeys = msg.Focused
	if len(s.listed) == 0 {
		s.list.Layout(0, msg.Area)
		return
	}
	listArea, pageArea := msg.Area.CutTop(min(len(s.listed), msg.Area.H/2) + draw.EdgeRows)
	s.list.Layout(len(s.listed), listArea)
	run := s.listed[s.list.Cursor]
	write := func(page *draw.Page) { writeRun(page, run) }
	s.page.Layout(ui.Document{Name: string(run.Trace), Version: int(run.Seq), Write: write}, pageArea)
}

// Draw implements [ui.Screen].
func (s *Screen) Draw(frame *ui.Frame) []string {
	box := draw.Box{Title: draw.Bold.Paint("Runs"), Focused: s.hasKeys}
	if s.filter != "" {
		box.Note = draw.Cyan.Paint("/" + draw.Line(s.filter))
	}
	if len(s.listed) == 0 {
		return s.drawEmpty(box)
	}
	rows := s.list.Draw(box, s.host.Tints, func(i, width int) string { return drawRow(frame, s.listed[i], width) })
	run := s.listed[s.list.Cursor]
	box = draw.Box{Title: draw.Bold.Paint("Run " + run.Trace.Short()), Note: draw.Faint.Paint(draw.Line(run.Branch))}
	return append(rows, s.page.Draw(box)...)
}

func (s *Screen) drawEmpty(box draw.Box) []string {
	area := s.list.Area()
	width, _ := box.Inside(area.W, area.H)
	page := draw.Page{Width: width}
	switch {
	case len(s.all) > 0:
		page.Text("", draw.Faint, "No run matches.")
	case s.loaded:
		writeWelcome(&page, s.repo.Ready, s.host.Keys)
	}
	return box.Draw(page.Rows, area.W, area.H)
}

func drawRow(frame *ui.Frame, run *core.Status, width int) string {
	var needs, applied string
	if run.OpenItems > 0 {
		needs = draw.Attention.Paint(label.Needs(run.OpenItems))
	}
	if run.Unread {
		needs = draw.Attention.Paint("unread")
	}
	if run.Applied {
		applied = draw.Green.Paint("applied")
	}
	figures := frame.Age(run.Started) + " ago"
	if width >= figuresWidth {
		// The column shows only dollars. It stays empty if only the tokens are known.
		inDollars := core.Spent{USD: run.Spent.USD, USDPartial: run.Spent.USDPartial}
		cost := draw.Cut(label.Cost(inDollars), 9)
		progress := fmt.Sprintf("%d/%d", run.Merged(), len(run.Tasks))
		figures = fmt.Sprintf("%5s %7s %10s", progress, cost, figures)
	}
	state := label.RunMark(run.State) + " " + draw.Fit(label.RunState(run.State), 10)
	left := state + draw.Faint.Paint(run.Trace.Short()) + "  " + draw.Line(run.Goal)
	return draw.Spread(left, draw.Join("  ", needs, label.Flags(run.Flags), applied, draw.Faint.Paint(figures)), width)
}

func writeRun(page *draw.Page, run *core.Status) {
	pages.GoalStart(page, run.Goal)
	page.Fact("flags", label.Flags(run.Flags))
	if run.Summary != "" {
		page.Section(run.SummaryTitle())
		page.Prose("", run.Summary)
	}
	page.Gap()
	// The mark, the status and the spaces between the columns take up to 16 columns.
	titleWidth := page.Width - label.MaxIDWidth - 16
	rows := [][]string{{"  task", "title", "status"}}
	for _, task := range run.Tasks[:min(len(run.Tasks), maxTasks)] {
		rows = append(rows, []string{
			label.TaskMark(task.Status) + " " + draw.Bold.Paint(draw.Cut(draw.Line(task.ID), label.MaxIDWidth)),
			draw.Cut(draw.Line(task.Title), titleWidth),
			draw.Faint.Paint(string(task.Status)),
		})
	}
	if len(rows) > 1 {
		page.Table(rows)
	}
}
