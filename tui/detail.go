package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
)

// drawDetail draws all that is known of the tree's row, or with no pane to show, of the run.
func (m *model) drawDetail(r rect) []string {
	var row treeRow
	if m.focus != inPanes {
		row = m.tree.row()
	}
	box := draw.Box{Focused: m.focus != inTree && m.dialog == nil, Bare: m.zoomed}
	write := m.writeRun
	switch t := m.run.Task(row.task); {
	case t != nil:
		box.Title, box.Note = taskMark(
			t.Status(),
		)+" "+draw.Bold.Paint(
			draw.Line(t.ID),
		), draw.Faint.Paint(
			draw.Line(t.Status()),
		)
		write = func(p *draw.Page) { m.writeTask(p, t) }
	case row.spec != nil:
		box.Title, box.Note = draw.Bold.Paint(draw.Line(row.task)), draw.Yellow.Paint("proposed")
		write = func(p *draw.Page) { m.writeTask(p, &core.Task{TaskSpec: *row.spec}) }
	default:
		box.Title, box.Note = draw.Bold.Paint(
			"Run "+draw.Line(m.run.Trace.Short()),
		), draw.Faint.Paint(
			draw.Line(m.run.Branch),
		)
	}
	m.frame.spots = append(m.frame.spots, spot{r, func(int, int) {
		if m.focus == inTree {
			m.focus = inDetail
		}
	}, m.detail.scroll})
	return m.detail.draw("/"+string(row.task), m.digest.of, box, r, write)
}

// fact adds a labelled line of safe text, if there is any.
func fact(p *draw.Page, label, value string) {
	if value != "" {
		p.Add(draw.Faint.Paint(draw.Fit(label, 10)), value)
	}
}

func (m *model) writeTask(p *draw.Page, t *core.Task) {
	p.Text("", draw.Bold, t.Title)
	p.Prose("", t.Objective)
	p.Gap()
	fact(p, "after", joined(t.DependsOn))
	fact(p, "scope", joined(t.Scope))
	fact(p, "group", draw.Line(t.Group))
	fact(p, "agent", draw.Line(t.Agent))
	m.writeCrew(p, t.ID)
	fact(p, "sent by", draw.Line(t.Parent))
	fact(p, "flags", flagList(t.Flags))
	fact(p, "ended", draw.Line(t.Why))
	if t.Constraints+t.Instructions != "" {
		p.Section("Constraints")
		p.Prose("", t.Constraints+"\n"+t.Instructions)
	}
	writeCriteria(p, t)
	if len(t.Verification) > 0 {
		p.Section("Checks")
		p.Commands("", t.Verification...)
	}
	for i, a := range slices.Backward(t.Attempts) {
		m.writeAttempt(p, i+1, a)
	}
	m.writeDecisions(p, t.ID)
	m.writeHistory(p, t.ID)
	writeWorkspace(p, t)
}

// writeCrew says what a task's newest executor runs on, and what all its agents have cost.
func (m *model) writeCrew(p *draw.Page, task core.TaskID) {
	var crew []*core.Agent
	var on string
	for _, a := range m.run.Agents {
		if a.Task == task {
			crew = append(crew, a)
			if a.Role.Writes() {
				on = backend(a)
			}
		}
	}
	fact(p, "on", on)
	fact(p, "cost", cost(core.SpentBy(crew...)))
}

func writeWorkspace(p *draw.Page, t *core.Task) {
	unmerged := t.HoldsWork()
	if t.Workspace().Dir == "" && !unmerged {
		return
	}
	p.Section(draw.Join(" on ", "Workspace", workerOf(t)))
	if t.Workspace().Dir != "" {
		p.Rows = append(p.Rows, draw.Break("", draw.Line(t.Workspace().Dir), p.Width)...)
	}
	if unmerged {
		p.Text("", draw.Plain, fmt.Sprintf("Its work is kept as commit %.12s.", t.Workspace().Files))
	}
}

// writeCriteria shows each criterion with the latest reviewers' evidence.
func writeCriteria(p *draw.Page, t *core.Task) {
	var reviews []core.StepReview
	for _, a := range t.Attempts {
		if len(a.Reviews) > 0 {
			reviews = a.Reviews
		}
	}
	if len(t.Criteria) > 0 {
		p.Section("Done when")
	}
	for i, criterion := range t.Criteria {
		mark, met, evidence := taskMark(core.TaskPending), true, []string{}
		for _, review := range reviews {
			if i < len(review.Criteria) {
				met, evidence = met && review.Criteria[i].Met, append(evidence, review.Criteria[i].Evidence)
				mark = passMark(met)
			}
		}
		p.Text(mark+" ", draw.Plain, criterion)
		p.Text("  ", draw.Faint, evidence...)
	}
}

func (m *model) writeAttempt(p *draw.Page, n int, a *core.Attempt) {
	p.Section(fmt.Sprintf("Attempt %d, by %s", n, a.Agent))
	if r := a.Report; r != nil {
		p.Prose("", r.Summary)
		fact(p, "self-test", draw.Clean(r.SelfTest))
		fact(p, "risks", draw.Clean(strings.Join(r.Risks, "\n")))
		fact(p, "questions", draw.Clean(strings.Join(r.OpenQuestions, "\n")))
		for _, id := range r.Artifacts {
			m.writeArtifact(p, "", m.run.Artifacts[id])
		}
	} else if a.Work == nil {
		p.Text("", draw.Faint, "Not handed in.")
	}
	if a.Work != nil {
		writeChanges(p, a.Work.Changes)
		p.Text(draw.Yellow.Paint("▲ "), draw.Plain, a.Work.Notes...)
	}
	m.writeChecks(p, a.Checks)
	writeReviews(p, a.Reviews)
	if why := a.Rejection; why != nil && why.By != core.ByReview && (why.By != core.ByCheck || len(a.Checks) == 0) {
		m.writeRejection(p, why)
	}
}

func (m *model) writeArtifact(p *draw.Page, indent string, a core.Artifact) {
	p.Add(
		indent+artifactMark+" ",
		draw.Line(a.Name)+draw.Faint.Paint(fmt.Sprintf(" %s; %s opens it", draw.Size(a.Size), m.keys.label("artifacts"))),
	)
}

const (
	mostChanges = 12
	// Of a failed check's output this many lines show at each end, so that one attempt does not bury the next.
	outputHead, outputTail = 3, 8
)

func writeChanges(p *draw.Page, changes []core.Change) {
	for _, c := range changes[:min(len(changes), mostChanges)] {
		p.Add(draw.Faint.Paint("± "), draw.Line(c.Path)+" "+draw.Churn(c.Added, c.Removed))
	}
	if more := len(changes) - mostChanges; more > 0 {
		p.Text("  ", draw.Faint, "and "+draw.Count(more, "more file"))
	}
}

func (m *model) writeChecks(p *draw.Page, results []core.CheckResult) {
	for _, c := range results {
		note := draw.Took(c.Took)
		switch {
		case c.Flaky:
			note += ", flaky"
		case c.TimedOut:
			note += ", out of time"
		case !c.Passed:
			note += fmt.Sprint(", exit ", c.Exit)
		}
		p.Add(passMark(c.Passed)+" ", draw.Cyan.Paint(draw.Reveal(c.Command))+" "+draw.Faint.Paint(note))
		if !c.Passed {
			writeOutput(p, c.Output)
		}
		if c.Log != nil {
			m.writeArtifact(p, "  ", *c.Log)
		}
	}
}

func writeOutput(p *draw.Page, output string) {
	lines := strings.Split(output, "\n")
	if more := len(lines) - outputHead - outputTail; more > 1 {
		lines = slices.Replace(
			lines,
			outputHead,
			outputHead+more,
			"… the check's pane, under its task in the tree, has the rest …",
		)
	}
	p.Text("  ", draw.Faint, strings.Join(lines, "\n"))
}

func writeReviews(p *draw.Page, reviews []core.StepReview) {
	for _, v := range reviews {
		p.Add(
			passMark(v.Verdict == core.Approved)+" ",
			draw.Magenta.Paint(draw.Line(v.Agent)+":")+" "+draw.Clean(strings.TrimSpace(v.Summary)),
		)
		writeFindings(p, v.Findings)
	}
}

func writeFindings[F fmt.Stringer](p *draw.Page, findings []F) {
	for _, f := range findings {
		p.Text(draw.Red.Paint("  • "), draw.Plain, f.String())
	}
}

func (m *model) writeRejection(p *draw.Page, why *core.Rejection) {
	p.Text(passMark(false)+" ", draw.Plain, why.Summary)
	writeFindings(p, why.Findings)
	writeFindings(p, why.Rules)
	m.writeChecks(p, why.Checks)
}

func (m *model) writeDecisions(p *draw.Page, task core.TaskID) {
	var said []string
	for _, d := range m.run.Decisions {
		if d.Task == task {
			said = append(said, d.About+"\n→ "+d.Text)
		}
	}
	p.List("Decisions", said)
}

func (m *model) writeHistory(p *draw.Page, task core.TaskID) {
	for i, seq := range m.log.notable[task] {
		if seq > m.run.Seq {
			return
		}
		if i == 0 {
			p.Section("History")
		}
		e := m.log.events[seq-1]
		p.Add(draw.Faint.Paint(e.Time.Local().Format(time.TimeOnly)+" "), e.Describe())
	}
}
