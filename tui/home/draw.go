package home

import (
	"fmt"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/ui"
)

// edgeMargin is how many columns of the box's top edge are kept for its corners, its spaces and some of its line.
const edgeMargin = 10

// Draw implements [ui.Screen].
func (s *Screen) Draw(frame *ui.Frame) []string {
	l := &s.list
	box := draw.Box{Title: draw.Bold.Paint("Home"), Focused: s.hasKeys}
	if s.filter != "" {
		box.Title += " " + draw.Cyan.Paint("/"+draw.Line(s.filter))
	}
	if len(l.entries) == 0 {
		return s.drawEmpty(box)
	}
	box.List = true
	box.Note = tally(l.entries, l.area.W-draw.Width(box.Title)-edgeMargin)
	if below := len(l.lines) - l.top - l.height(); below > 0 {
		firstHidden := l.lines[l.top+l.height()].entry
		box.BottomRight = draw.Faint.Paint(fmt.Sprintf("▼ %d more", len(l.entries)-firstHidden))
	}
	width, _ := box.Inside(l.area.W, l.area.H)
	var rows []string
	for _, line := range l.inView() {
		e := l.entries[line.entry]
		if line.part == headingPart {
			rows = append(rows, " "+heading(e, s.filter != ""))
			continue
		}
		text := l.columns.draw(frame, e)[line.part]
		rows = append(rows, s.host.Tints.Row(text, width, line.entry == l.cursor && s.hasKeys))
	}
	return box.Draw(rows, l.area.W, l.area.H)
}

func (s *Screen) drawEmpty(box draw.Box) []string {
	area := s.list.area
	width, _ := box.Inside(area.W, area.H)
	page := draw.Page{Width: width}
	switch {
	case s.filter != "":
		page.Text("", draw.Faint, "Nothing matches.")
	case s.loaded:
		page.Text("", draw.Plain, "The runs of all your repositories will be listed here.")
		page.Gap()
		page.Text("", draw.Plain, "To begin, run `muster` inside a git repository. To see a run first, try `muster demo`.")
	}
	return box.Draw(page.Rows, area.W, area.H)
}

// heading draws the title of a section, given the section's first entry.
func heading(first entry, filtered bool) string {
	style, count := draw.Heading, fmt.Sprint(first.total)
	if first.section == needsYou {
		style = draw.Attention
	}
	if first.section == earlier && first.total > maxEarlier && !filtered {
		count = fmt.Sprintf("%d of %d; filter for more", maxEarlier, first.total)
	}
	return style.Paint(sectionTitles[first.section]) + " " + draw.Faint.Paint(count)
}

// tally counts the runs that need the person, are working, or have just succeeded or failed, so that nobody has to
// scroll to learn that. It uses marks if words do not fit in width.
func tally(entries []entry, width int) string {
	var needs, busy, done, failed int
	for _, e := range entries {
		switch {
		case e.section == needsYou:
			needs++
		case e.section == working:
			busy++
		case e.section == justEnded && e.run.State == core.Done:
			done++
		case e.section == justEnded && e.run.State == core.Failed:
			failed++
		}
	}
	var inWords, inMarks []string
	add := func(count int, style draw.Style, mark, words string) {
		if count > 0 {
			inWords = append(inWords, style.Paint(fmt.Sprint(count, " ", words)))
			inMarks = append(inMarks, style.Paint(fmt.Sprint(mark, " ", count)))
		}
	}
	add(needs, draw.Attention, "▲", "for you")
	add(busy, draw.Blue, "●", "working")
	add(done, draw.Green, "✓", "done")
	add(failed, draw.Red, "✗", "failed")
	if joined := draw.Join(draw.Dot, inWords...); draw.Width(joined) <= width {
		return joined
	}
	return draw.Join("  ", inMarks...)
}
