package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/tui/draw"
)

const runsPerLoad = 100

// runList is the repository's runs, newest first.
type runList struct {
	list
	all    []core.Status
	limit  int
	loads  int // counts requests, so that only the newest answer is taken
	loaded bool
	page   pager
}

func (m *model) showRuns() {
	m.goTo(onRuns)
	m.runs.limit = max(m.runs.limit, runsPerLoad)
	if m.run != nil {
		// The list may be stale, so the run in view stands in for it until it is read again.
		m.runs.all, m.runs.list = []core.Status{m.run.Status()}, list{}
	}
	m.loadRuns()
}

func (m *model) loadRuns() {
	l := &m.runs
	l.loads++
	load := l.loads
	call(m, api.Runs, api.RunsRequest{Limit: l.limit}, func(all []core.Status) {
		if load != l.loads {
			return
		}
		if was := l.selected(); was != nil {
			l.cursor = max(slices.IndexFunc(all, func(s core.Status) bool { return s.Trace == was.Trace }), 0)
		}
		l.all, l.n, l.loaded = all, len(all), true
	})
}

func (l *runList) selected() *core.Status {
	if l.cursor >= len(l.all) {
		return nil
	}
	return &l.all[l.cursor]
}

func (m *model) openSelected() {
	trace := m.runs.selected().Trace
	switch n := len(m.diff.comments); {
	case m.live() && m.run.Trace == trace:
		m.goTo(onOverview)
	case n > 0:
		m.confirm(
			"Leave this run with "+draw.Count(n, "comment")+" unsent?",
			"Comments that were not sent are lost.",
			func() { m.open(trace) },
		)
	default:
		m.open(trace)
	}
}

// newGoal opens the box for a goal at once, so that no key typed after it is taken for a command.
func (m *model) newGoal() {
	d := m.ask("New goal", "What should the team build?", "start", nil)
	m.prepare(func() {
		if m.ready.Untrusted == nil {
			d.problem = m.ready.Problem
			return
		}
		m.notice, d.about = notice{}, "muster.yaml has not been accepted. You will be shown it before the run starts."
	})
	d.choices = []string{"show me the plan first", "approve the plan unasked", "one agent, no plan"}
	d.submit = func(goal string, choice int) {
		if m.ready.Untrusted != nil {
			m.trust.goal, d.about = d, ""
			m.readConfig()
			return
		}
		options := []core.Options{{}, {Yes: true}, {Workflow: "solo"}}[choice]
		call(m, api.Start, api.StartRequest{Goal: goal, Options: options}, func(s core.Status) {
			m.open(s.Trace)
			if s.LeftOut {
				m.warn("The run starts from HEAD, without your uncommitted work; `muster run --dirty` includes it.")
			}
		})
	}
}

type runsScreen struct{}

var onRuns screen = runsScreen{}

func (runsScreen) move(m *model, by int) { m.runs.move(by) }

func (runsScreen) draw(m *model, r rect) []string {
	l := &m.runs
	box := draw.Box{Title: draw.Bold.Paint("Runs"), Focused: m.dialog == nil}
	if len(l.all) == 0 {
		w, _ := box.Inside(r.w, r.h)
		page := draw.Page{Width: w}
		if l.loaded {
			m.writeWelcome(&page)
		}
		return box.Draw(page.Rows, r.w, r.h)
	}
	if len(l.all) == l.limit && l.cursor == l.limit-1 {
		l.limit *= 2
		m.loadRuns()
	}
	top, rest := r.cutTop(min(len(l.all), r.h/2) + 2)
	rows := m.drawList(
		&l.list,
		len(l.all),
		box,
		top,
		func(i, w int) string { return m.drawRunRow(l.all[i], w) },
		func() {},
	)
	s := l.selected()
	box = draw.Box{Title: draw.Bold.Paint("Run " + s.Trace.Short()), Note: draw.Faint.Paint(s.Branch)}
	return append(
		rows,
		l.page.draw(string(s.Trace), moment{seq: s.Seq}, box, rest, func(p *draw.Page) { writeStatus(p, s) })...)
}

func (m *model) drawRunRow(s core.Status, w int) string {
	mark, style := runMark(s.State)
	var alert, applied string
	if s.Waiting > 0 {
		alert = draw.Attention.Paint(needs(s.Waiting))
	}
	if s.Applied {
		applied = draw.Green.Paint("applied")
	}
	figures := fmt.Sprintf(
		"%5s %7s %6s ago",
		fmt.Sprintf("%d/%d", s.Merged(), len(s.Tasks)),
		draw.Cut(cost(core.Spent{USD: s.Spent.USD, USDPartial: s.Spent.USDPartial}), 9),
		m.age(s.Started),
	)
	left := style.Paint(
		mark+" "+draw.Fit(string(s.State), 10),
	) + draw.Faint.Paint(
		s.Trace.Short(),
	) + "  " + draw.Line(
		s.Goal,
	)
	if w < 90 {
		figures = m.age(s.Started) + " ago"
	}
	return draw.Spread(left, draw.Join("  ", alert, flagList(s.Flags), applied, draw.Faint.Paint(figures)), w)
}

func writeStatus(p *draw.Page, s *core.Status) {
	p.Text("", draw.Bold, text.Shorten(s.Goal, longestGoal))
	p.Prose("", s.Summary)
	fact(p, "flags", flagList(s.Flags))
	p.Gap()
	rows := [][]string{{"  task", "title", "status"}}
	for _, t := range s.Tasks[:min(len(s.Tasks), mostAgents)] {
		id := draw.Bold.Paint(draw.Cut(draw.Line(t.ID), longestID))
		rows = append(
			rows,
			[]string{
				taskMark(t.Status) + " " + id,
				draw.Cut(draw.Line(t.Title), p.Width-longestID-16),
				draw.Faint.Paint(string(t.Status)),
			},
		)
	}
	if len(rows) > 1 {
		p.Table(rows)
	}
}

func (m *model) writeWelcome(p *draw.Page) {
	key := func(action string) string { return draw.Heading.Paint(m.keys.label(action)) }
	p.Add("", draw.Bold.Paint("No runs here yet."))
	p.Gap()
	p.Add(
		"",
		"Press "+key("new-goal")+" and say what you want. A planner splits it into tasks, agents do them side by side, "+
			"and you get a branch on which the checks have passed. Your checkout stays as it is.",
	)
	if u := m.ready.Untrusted; u != nil {
		p.Gap()
		p.Add(
			draw.Yellow.Paint("▲ "),
			"This repository's muster.yaml names commands or loosens permissions. Press "+key("trust")+" to read it.",
		)
	} else if problem := m.ready.Problem; problem != "" {
		if slices.ContainsFunc(m.ready.Providers, func(p api.Provider) bool { return strings.Contains(problem, p.Install) }) {
			problem, _, _ = strings.Cut(problem, "\n") // the rest follows below
		}
		p.Gap()
		p.Text(draw.Yellow.Paint("▲ "), draw.Plain, problem)
	}
	if len(m.ready.Providers) > 0 {
		p.Section("Providers")
	}
	for _, provider := range m.ready.Providers {
		if name := draw.Fit(provider.Name, 10); provider.Installed {
			p.Add(passMark(true)+" "+name, draw.Faint.Paint("installed"))
		} else {
			p.Commands(taskMark(core.TaskPending)+" "+name, provider.Install)
		}
	}
	p.Section("To see it work with no account")
	p.Commands("", "muster demo")
}
