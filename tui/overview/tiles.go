package overview

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/pane"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// tiles are the panes of the agents and checks that are at work. Only a page of them shows at a time.
type tiles struct {
	host     *ui.Host
	run      *watch.Run
	streams  []string // Each of these streams has a tile, in this order.
	selected string   // selected is one of the streams, or empty if there are none.
	perPage  int

	panes map[string]*pane.Pane // panes holds the panes by stream. See hideAllBut for which hidden ones are kept.
	shown []string              // shown lists the streams whose panes are in view.
	grid  ui.Grid
}

// position returns the index of the selected tile in streams.
func (t *tiles) position() int { return max(slices.Index(t.streams, t.selected), 0) }

// refresh gives a tile to each agent and check that is at work. With keepSelected, the selected tile stays too.
func (t *tiles) refresh(keepSelected bool) {
	oldPosition := t.position()
	// Tiles are in the order of their tasks. Agents without a task come first, and checks without one come last.
	beforeAllTasks, afterAllTasks := 0, len(t.run.Tasks)+1
	order := map[string]int{}
	t.streams = t.streams[:0]
	add := func(stream string, task core.TaskID, orderWithoutTask int) {
		if _, added := order[stream]; added {
			return
		}
		t.streams = append(t.streams, stream)
		order[stream] = orderWithoutTask
		if task := t.run.Task(task); task != nil {
			order[stream] = task.Number
		}
	}
	for _, id := range t.run.Active {
		add(string(id), t.run.Agent(id).Task, beforeAllTasks)
	}
	for _, check := range t.run.Checks {
		add(string(check.ID), check.Task, afterAllTasks)
	}
	if source := t.run.Source(t.selected); keepSelected && source.Exists() {
		add(t.selected, source.Task, beforeAllTasks)
	}
	slices.SortStableFunc(t.streams, func(a, b string) int { return cmp.Compare(order[a], order[b]) })
	if _, stays := order[t.selected]; !stays {
		t.selectAt(oldPosition)
	}
}

func (t *tiles) selectAt(position int) {
	t.selected = ""
	if len(t.streams) > 0 {
		t.selected = t.streams[max(min(position, len(t.streams)-1), 0)]
	}
}

// page lists the streams of the page that holds the selected tile.
func (t *tiles) page() []string {
	first := t.position() / t.perPage * t.perPage
	return t.streams[first:min(first+t.perPage, len(t.streams))]
}

// hideAll takes every pane out of view.
func (t *tiles) hideAll() { t.hideAllBut(nil) }

// hideAllBut takes the panes of all other streams out of view. It drops a hidden pane, unless that is the selected one
// or is a transcript that the person has scrolled back.
func (t *tiles) hideAllBut(streams []string) {
	for stream, hidden := range t.panes {
		if slices.Contains(streams, stream) {
			continue
		}
		hidden.Update(ui.Hide{})
		scrolledBack := !hidden.Following() && t.run.Source(stream).Artifact == nil
		if !scrolledBack && stream != t.selected {
			delete(t.panes, stream)
		}
	}
	t.shown = append(t.shown[:0], streams...)
	t.grid = nil
}

// show lays out the panes of these streams and hides all others. The focused stream may be empty. With bare, the panes
// are drawn without their sides.
func (t *tiles) show(streams []string, area ui.Rect, focused string, bare bool) {
	t.hideAllBut(streams)
	if len(streams) == 0 {
		return
	}
	t.grid = ui.NewGrid(area, len(streams))
	for i, tile := range slices.Concat(t.grid...) {
		stream := streams[i]
		if t.panes[stream] == nil {
			t.panes[stream] = pane.New(t.host, t.run, stream)
		}
		shown := t.panes[stream]
		shown.Bare, shown.Foot = bare, ""
		if stream == t.selected && len(t.streams) > t.perPage {
			shown.Foot = fmt.Sprintf("pane %d of %d", t.position()+1, len(t.streams))
		}
		shown.Update(ui.Layout{Area: tile, Focused: stream == focused})
	}
}

// at returns the stream of the pane at a position. It is empty if there is no pane.
func (t *tiles) at(x, y int) string {
	for _, stream := range t.shown {
		if t.panes[stream].Area().Has(x, y) {
			return stream
		}
	}
	return ""
}

func (t *tiles) draw(frame *ui.Frame) []string {
	return t.grid.Draw(func(i int) []string { return t.panes[t.shown[i]].Draw(frame) })
}
