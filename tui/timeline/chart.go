package timeline

import (
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/label"
	"github.com/muster/muster/tui/ui"
)

// activities says how the chart draws each activity. The blocks differ in shape as well as in colour.
var activities = [...]struct {
	name, block string
	style       draw.Style
}{
	view.Idle:      {block: " "},
	view.Executing: {name: "work", block: "▆", style: draw.Blue},
	view.Checking:  {name: "checks", block: "▂", style: draw.Cyan},
	view.Reviewing: {name: "review", block: "▄", style: draw.Magenta},
	view.Merging:   {name: "merge", block: "▁", style: draw.Green},
	view.Blocked:   {name: "needs you", block: "▒", style: draw.Yellow},
}

// scale maps the run's time to columns.
type scale struct {
	from, to time.Time
	columns  int
}

// column returns the column of a time. A time outside the scale gets the first or the last column.
func (s scale) column(t time.Time) int {
	length := max(s.to.Sub(s.from), 1) // It is a divisor, so it must not be zero.
	share := float64(t.Sub(s.from)) / float64(length)
	column := int(share * float64(s.columns))
	return max(min(column, s.columns-1), 0)
}

func legend() string {
	var entries []string
	for _, activity := range []view.Activity{view.Executing, view.Checking, view.Reviewing, view.Merging, view.Blocked} {
		look := activities[activity]
		entries = append(entries, look.style.Paint(look.block)+" "+draw.Faint.Paint(look.name))
	}
	return strings.Join(entries, "  ")
}

// drawChart draws a bar for the run and for each task, above an axis that marks the time of the selected event.
func (s *Screen) drawChart(frame *ui.Frame) []string {
	area := s.chart.Area()
	area.H++ // The axis has a row below the bars.
	box := draw.Box{Title: draw.Bold.Paint("Timeline"), BottomRight: legend()}
	width, _ := box.Inside(area.W, area.H)
	// A name has a mark and a space before the id, and a space after it.
	nameWidth := s.idWidth + 3
	times := scale{from: s.run.Started, to: s.run.Ended, columns: max(width-nameWidth, 1)}
	length := draw.Took(times.to.Sub(times.from))
	if !s.run.State.Ended() {
		times.to, length = frame.Now, frame.Age(times.from)
	}
	box.Note = draw.Faint.Paint(length + " from " + times.from.Local().Format(time.TimeOnly))

	var rows []string
	from, to := s.chart.Window()
	for i := from; i < to; i++ {
		id, name := core.TaskID(""), draw.Faint.Paint("  run")
		if i > 0 { // Row 0 is the run's, and the tasks follow it.
			task := s.run.Tasks[i-1]
			id, name = task.ID, label.TaskMark(task.Status)+" "+draw.Line(task.ID)
		}
		bar := drawBar(s.run.History.Periods(id, s.run.Seq), times)
		rows = append(rows, draw.Fit(name, nameWidth-1)+" "+bar)
	}
	axis := strings.Repeat("─", times.columns)
	if event := s.selected(); event != nil {
		at := times.column(event.Time)
		axis = strings.Repeat("─", at) + "▲" + strings.Repeat("─", times.columns-at-1)
	}
	return box.Draw(append(rows, draw.Spaces(nameWidth)+draw.Faint.Paint(axis)), area.W, area.H)
}

// drawBar draws a task's periods, each of which lasts until the next starts. A period that took any time gets at least
// one column. Where periods share a column, the activity with the highest value shows.
func drawBar(periods []view.Period, times scale) string {
	cells := make([]view.Activity, times.columns)
	for i, period := range periods {
		first, end := times.column(period.Start), times.columns
		if i+1 < len(periods) {
			if !periods[i+1].Start.After(period.Start) {
				continue
			}
			end = max(times.column(periods[i+1].Start), first+1)
		}
		for column := first; column < end; column++ {
			cells[column] = max(cells[column], period.Activity)
		}
	}
	// Neighbouring cells with the same activity are painted together.
	var row strings.Builder
	for start, end := 0, 0; start < len(cells); start = end {
		for end < len(cells) && cells[end] == cells[start] {
			end++
		}
		look := activities[cells[start]]
		row.WriteString(look.style.Paint(strings.Repeat(look.block, end-start)))
	}
	return row.String()
}
