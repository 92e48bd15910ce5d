package tui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/tui/draw"
)

const (
	longestGoal = 4 << 10 // bytes shown
	mostAgents  = 200
)

// writeRun is the run as a whole: its result, what a reader of that should know, and what it cost.
func (m *model) writeRun(p *draw.Page) {
	run := m.run
	p.Text("", draw.Bold, text.Shorten(run.Goal, longestGoal))
	p.Gap()
	mark, style := runMark(run.State)
	p.Add(style.Paint(mark)+" ", draw.Join(dot, runBadge(run.State), m.progress(), flagList(m.digest.flags)))
	p.Prose("  ", run.Summary)
	p.Text("  ", draw.Cyan, m.advice())
	p.Gap()
	fact(p, "base", draw.Join(" ", draw.Line(run.Base.Ref), fmt.Sprintf("%.10s", draw.Line(run.Base.Commit))))
	if run.Base.LeftOut {
		fact(p, "", draw.Yellow.Paint("Uncommitted work is left out."))
	}
	fact(p, "fork of", m.origin())
	fact(p, "workflow", draw.Line(run.Settings.Workflow.Name))
	fact(p, "checks", draw.Cyan.Paint(joined(run.Checks)))
	p.List("Risks", run.Risks)
	p.List("Waived", run.Waived)
	p.List("Denied", run.Denied)
	var overrides []string
	for _, o := range run.Overrides {
		overrides = append(
			overrides,
			draw.Join(": ", strings.TrimPrefix(string(o.By), "person:"), string(o.Task), o.What, o.Why),
		)
	}
	p.List("Overrides", overrides)
	m.writeFinal(p)
	m.writeDecisions(p, "")
	for _, name := range slices.Sorted(maps.Keys(run.Notes)) {
		p.Section("Note: " + name)
		p.Prose("", text.Shorten(run.Notes[name], longestGoal))
	}
	m.writeAgents(p)
}

// writeFinal has every check that holds on the final tree, with those that had passed on it before and were not run again.
func (m *model) writeFinal(p *draw.Page) {
	run, f := m.run, m.run.Final
	if f == nil {
		return
	}
	ran := map[string]bool{}
	for _, c := range f.Checks {
		ran[c.Command] = true
	}
	earlier := slices.DeleteFunc(run.FinalChecks(), func(c string) bool { return ran[c] || !run.Passed[run.Tip.Tree][c] })
	reviews := slices.DeleteFunc(slices.Clone(f.Reviews), func(v core.StepReview) bool { return v.Summary == run.Summary })
	if len(f.Checks)+len(earlier)+len(reviews) > 0 {
		p.Section("Final review")
	}
	m.writeChecks(p, f.Checks)
	for _, command := range earlier {
		p.Add(passMark(true)+" ", draw.Cyan.Paint(draw.Reveal(command))+" "+draw.Faint.Paint("already passed on this tree"))
	}
	writeReviews(p, reviews)
}

// origin is the moment that the run was forked from, if it was.
func (m *model) origin() string {
	if len(m.log.events) > 0 {
		if started, _ := m.log.events[0].Data.(core.RunStarted); started.Fork != nil {
			return draw.Line(started.Fork.Origin())
		}
	}
	return ""
}

func (m *model) progress() string {
	if len(m.run.Tasks) == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %s merged", m.digest.merged, draw.Count(len(m.run.Tasks), "task"))
}

// advice says what the person can do next, where that is not in the inbox.
func (m *model) advice() string {
	run, key := m.run, m.keys.label
	switch {
	case !m.live():
		return ""
	case run.Paused != "":
		return fmt.Sprintf("Press %s to go on.", key("pause"))
	case !run.State.Ended():
		return ""
	case run.Applied == run.Tip.Commit:
		return fmt.Sprintf("Applied. Press %s to ask for more.", key("revise"))
	case m.digest.merged > 0:
		return fmt.Sprintf(
			"Press %s to read the change, %s to apply it, or %s to ask for more.",
			key("diff"),
			key("apply"),
			key("revise"),
		)
	}
	return fmt.Sprintf("Press %s to try again with more to go on.", key("revise"))
}

// writeAgents shows who hired whom, and what each has used.
func (m *model) writeAgents(p *draw.Page) {
	children := map[core.AgentID][]*core.Agent{}
	for _, a := range m.run.Agents[:min(len(m.run.Agents), mostAgents)] {
		children[a.Parent] = append(children[a.Parent], a)
	}
	rows := [][]string{{"agent", "task", "on", "turns", "time", "cost"}}
	var add func(parent core.AgentID, under string)
	add = func(parent core.AgentID, under string) {
		crew := children[parent]
		delete(children, parent)
		for i, a := range crew {
			own, next := branch(i, len(crew))
			if parent == "" {
				own, next = "", ""
			}
			var worked string // known once a turn has ended
			if a.Worked > 0 {
				worked = draw.Took(a.Worked)
			}
			rows = append(rows, []string{draw.Faint.Paint(under+own) + draw.Line(a.ID), draw.Cut(draw.Line(a.Task), longestID),
				backend(a), fmt.Sprint(a.Turns), worked, cmp.Or(cost(core.SpentBy(a)), draw.Faint.Paint("unknown"))})
			add(a.ID, under+next)
		}
	}
	add("", "")
	if len(rows) > 1 {
		p.Section("Agents")
		p.Table(rows)
	}
	if more := len(m.run.Agents) - mostAgents; more > 0 {
		p.Text("", draw.Faint, fmt.Sprintf("and %d more; `muster stats` adds them all up", more))
	}
	if m.run.Waited >= time.Second {
		p.Gap()
		p.Text("", draw.Faint, "Inbox items waited "+draw.Took(m.run.Waited)+" in all.")
	}
}
