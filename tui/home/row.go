package home

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/muster/muster/runtime/catalog"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/label"
	"github.com/muster/muster/tui/ui"
)

const (
	maxNameWidth  = 16
	minTitleWidth = 22 // A row whose title would get less room takes a second line.
	ageWidth      = 7
	gap           = 2    // This many spaces lie between two columns.
	indent        = "  " // indent is as wide as a run's mark and the space after it.
)

// columns holds the widths that all rows share.
type columns struct {
	width                     int // width is that of a whole row.
	name, outcome, size, cost int
}

func measureColumns(entries []entry, width int) columns {
	c := columns{width: width}
	for _, e := range entries {
		if e.section != repositories {
			c.name = max(c.name, draw.Width(draw.Line(e.name)))
			c.size = max(c.size, draw.Width(size(e.run)))
			c.cost = max(c.cost, draw.Width(label.Cost(e.run.Spent)))
		}
	}
	c.name = min(c.name, maxNameWidth, width/4)
	// Only the entries of one line have their outcome in a column. Which those are depends on the widths above.
	for _, e := range entries {
		if e.section != repositories && c.height(e) == 1 {
			c.outcome = max(c.outcome, draw.Width(outcome(e.run)))
		}
	}
	return c
}

// height returns how many lines an entry takes. It does not depend on the time.
func (c columns) height(e entry) int {
	if e.section == repositories {
		return 1
	}
	if e.section == needsYou || e.section == working {
		return 2
	}
	outcomeWidth := draw.Width(outcome(e.run))
	nameAndTitleWidth := len(indent) + c.name + gap + minTitleWidth
	oneLineWidth := nameAndTitleWidth + gap + outcomeWidth + draw.Width(c.figures(e.run)) + ageWidth
	if oneLineWidth <= c.width {
		return 1
	}
	secondLineWidth := len(indent) + outcomeWidth + gap + draw.Width(c.compactFigures(e.run))
	if secondLineWidth <= c.width {
		return 2
	}
	return 3
}

// draw returns an entry's lines.
func (c columns) draw(frame *ui.Frame, e entry) []string {
	if e.section == repositories {
		name := indent + draw.Bold.Paint(draw.Line(e.name))
		name += draw.Spaces(len(indent)+c.name-draw.Width(name)) + "  "
		folder := draw.CutStart(draw.Line(e.repository), max(c.width-draw.Width(name), 0))
		return []string{name + draw.Faint.Paint(folder)}
	}
	run := e.run
	name := draw.Bold.Paint(draw.Fit(draw.Line(e.name), c.name))
	title := mark(run) + " " + name + "  " + cmp.Or(draw.Line(run.Title), "New conversation")
	age := draw.Faint.Paint(alignRight(frame.Age(shownTime(run)), ageWidth))
	status := describe(frame, run)
	switch c.height(e) {
	case 1:
		return []string{draw.Spread(title, draw.Fit(status, c.outcome)+c.figures(run)+age, c.width)}
	case 2:
		return []string{
			draw.Spread(title, age, c.width),
			draw.Spread(indent+status, c.compactFigures(run), c.width),
		}
	}
	return []string{
		draw.Spread(title, age, c.width),
		draw.Cut(indent+status, c.width),
		draw.Spread("", c.compactFigures(run), c.width),
	}
}

// figures returns a run's size and cost, in their columns.
func (c columns) figures(run catalog.Run) string {
	return alignRight(size(run), c.size+gap) + alignRight(label.Cost(run.Spent), c.cost+gap)
}

// compactFigures is like figures, without padding. An inbox item needs all the room, so its run shows none.
func (c columns) compactFigures(run catalog.Run) string {
	if len(run.Inbox) > 0 {
		return ""
	}
	return draw.Join("  ", size(run), label.Cost(run.Spent))
}

func alignRight(text string, width int) string { return draw.Spaces(width-draw.Width(text)) + text }

// size shows how many lines a run has added and removed.
func size(run catalog.Run) string {
	if run.Size.Files == 0 {
		return ""
	}
	return draw.DiffStat(run.Size.Added, run.Size.Removed)
}

func mark(run catalog.Run) string {
	if len(run.Inbox) > 0 {
		return label.RunMark(core.Blocked)
	}
	return label.RunMark(run.State)
}

// describe says what a run needs, what it is doing, or how it ended.
func describe(frame *ui.Frame, run catalog.Run) string {
	switch {
	case len(run.Inbox) > 0:
		return describeInbox(run.Inbox)
	case run.State == core.Waiting && run.Unread:
		return draw.Yellow.Paint("the agent has replied")
	case run.State.Ended() || run.State == core.Waiting:
		return outcome(run)
	case run.Paused == core.ByCrash:
		return draw.Yellow.Paint("paused when muster was killed")
	case run.State == core.Paused: // A paused run does not show its waits.
		return draw.Join(draw.Dot, label.RunState(run.State), progress(run))
	case len(run.Waits) > 0:
		return draw.Yellow.Paint(describeWait(run.Waits[0], frame))
	}
	return draw.Join(draw.Dot, label.RunState(run.State), progress(run))
}

func describeWait(wait core.ProviderWait, frame *ui.Frame) string {
	description := draw.Line(wait.Describe(frame.Now))
	if wait.Cause == core.WaitUsageLimit {
		return description + " (usage limit)"
	}
	return description
}

func describeInbox(items []core.InboxEntry) string {
	kind := draw.Line(items[0].Kind)
	if len(items) > 1 {
		kind += fmt.Sprintf(" and %d more", len(items)-1)
	}
	return draw.Yellow.Paint(kind+": ") + draw.Line(items[0].Title)
}

func progress(run catalog.Run) string {
	if run.Tasks == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %s merged", run.Merged, text.Count(run.Tasks, "task"))
}

// outcome says how a run ended, and how well its result is verified. For a conversation that waits, it says that it is
// the person's turn.
func outcome(run catalog.Run) string {
	state := label.RunState(run.State)
	switch {
	case run.State == core.Waiting:
		return draw.Faint.Paint("your turn")
	case run.PullRequest != "":
		state = draw.Cyan.Paint(draw.Line(run.PullRequest))
	case run.Applied && run.State == core.Done:
		state = draw.Green.Paint("applied")
	}
	flags := run.Flags
	// The count of proven tasks already says what the flag would.
	if run.Unproven > 0 {
		flags = slices.DeleteFunc(slices.Clone(flags), func(flag core.Flag) bool { return flag == core.Unproven })
	}
	return draw.Join(draw.Dot, state, proof(run), label.Flags(flags))
}

// proof says how many of the tasks that needed a proof have one.
func proof(run catalog.Run) string {
	switch {
	case run.Unproven > 0:
		return draw.Yellow.Paint(fmt.Sprintf("%d of %d proven", run.Proven, run.Proven+run.Unproven))
	case run.Proven > 0:
		return draw.Green.Paint("proven")
	}
	return ""
}
