package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
)

// writeItem gives all that the decision needs.
func (m *model) writeItem(p *draw.Page, row inboxRow) {
	t := m.run.Task(row.Task)
	m.inbox.request = 0
	switch {
	case row.closed:
		p.Add("", draw.Bold.Paint("Closed: "+m.outcome(row.ID)+"."))
		p.Text(
			"",
			draw.Faint,
			fmt.Sprintf("Press %s for the first open item, or %s to go back.", m.keys.label("inbox"), m.keys.label("back")),
		)
		return
	case row.Kind == core.PlanItem && m.run.Proposal != nil:
		m.writePlan(p, m.run.Proposal)
	case row.Kind == core.PermissionItem:
		m.writePermission(p, row.Item)
	case row.Kind == core.QuestionItem:
		p.Prose("", row.Detail)
		p.Gap()
		for i, option := range offered(&row.Item) {
			p.Text(draw.Attention.Paint(fmt.Sprintf("%2s  ", m.keys.nth("choose", i))), draw.Plain, string(option))
		}
	case row.Cause == core.HaltRejected && t != nil:
		p.Text("", draw.Bold, row.Title)
		for i := len(t.Attempts) - 1; i >= max(len(t.Attempts)-max(t.Rejections+t.MergeFailures, 1), 0); i-- {
			m.writeAttempt(p, i+1, t.Attempts[i])
		}
	default:
		p.Text("", draw.Bold, row.Title)
		p.Gap()
		if !strings.HasSuffix(row.Title, strings.TrimSpace(row.Detail)) {
			p.Text("", draw.Plain, row.Detail)
		}
		m.writeStranded(p, row.Provider)
		if row.Kind == core.BudgetItem {
			m.writeAgents(p)
		}
	}
	if t != nil {
		p.Section("Task " + string(t.ID) + ": " + t.Title)
		p.Prose("", t.Objective)
		fact(p, "scope", joined(t.Scope))
		if row.Kind == core.HaltItem {
			writeCriteria(p, t)
		}
	}
	if row.Kind == core.HaltItem || row.Kind == core.BaselineItem {
		m.writeOptions(p, row.Kind)
	}
}

// writeOptions spells out the answers whose one word in the footer does not say enough.
func (m *model) writeOptions(p *draw.Page, kind core.ItemKind) {
	first := true
	for _, b := range answerKeys() {
		if !b.enabled(m) {
			continue
		}
		if first {
			p.Section("What you can do")
		}
		first = false
		if b.action == "edit" && kind == core.BaselineItem {
			b.help = "Edit this run's checks or setup in $EDITOR"
		}
		p.Add(draw.Attention.Paint(m.keys.label(b.action))+" "+draw.Fit(b.hint, 8), draw.Faint.Paint(b.help))
	}
}

func (m *model) writeStranded(p *draw.Page, provider string) {
	if provider == "" {
		return
	}
	var who, workers []string
	for _, a := range m.run.AgentsWaitingFor(provider) {
		who = append(who, m.log.name(string(a.ID)))
		if a.Host != "" && !slices.Contains(workers, a.Host) {
			workers = append(workers, a.Host)
		}
	}
	p.Gap()
	fact(p, "waiting", joined(who))
	if len(workers) > 0 {
		fact(p, "on", joined(workers)+draw.Faint.Paint(": a worker has its own log-in, to be run on that machine"))
	}
}

// writePlan puts what the plan would be allowed to run before the tasks that could push it out of sight.
func (m *model) writePlan(p *draw.Page, plan *core.Plan) {
	if len(plan.Risks) > 0 {
		p.Section("Risks")
		p.Text(draw.Yellow.Paint("▲ "), draw.Plain, plan.Risks...)
	}
	setup := cmp.Or(plan.Setup, m.run.Setup)
	checks := slices.DeleteFunc(
		slices.Clone(m.run.Checks),
		func(c string) bool { return slices.Contains(m.run.Waived, c) || slices.Contains(plan.Checks, c) },
	)
	checks = append(checks, plan.Checks...)
	if setup != "" || len(checks)+len(plan.Commands) > 0 {
		p.Section("Commands")
		p.Commands(draw.Faint.Paint("setup        "), setup)
		p.Commands(draw.Faint.Paint("every task   "), checks...)
		p.Commands(draw.Faint.Paint("runs unasked "), plan.Commands...)
	}
	for _, t := range plan.Tasks {
		p.Gap()
		p.Add(draw.Heading.Paint(draw.Cut(draw.Line(t.ID), p.Width/3))+"  ", draw.Bold.Paint(draw.Clean(t.Title)))
		p.Prose("  ", draw.Join("\n", t.Objective, t.Constraints))
		fact(p, "  after", joined(t.DependsOn))
		fact(p, "  scope", cmp.Or(joined(t.Scope), "anywhere"))
		fact(p, "  agent", m.agentOn(t.Agent))
		p.Text("  "+taskMark(core.TaskPending)+" ", draw.Plain, t.Criteria...)
		p.Commands("  ", t.Verification...)
	}
}

func (m *model) writePermission(p *draw.Page, item core.Item) {
	who := cmp.Or(string(item.Agent), "A check")
	if item.Request == nil {
		p.Text("", draw.Plain, who+" wants to change files outside its scope:")
		p.Gap()
		for _, path := range item.Paths {
			p.Rows = append(p.Rows, draw.Break("  ", draw.Cyan.Paint(draw.Reveal(path)), p.Width)...)
		}
		m.inbox.request = len(p.Rows)
		p.Gap()
		_, reason, _ := strings.Cut(item.Detail, "\n\n")
		p.Prose("", reason)
		return
	}
	request := item.Request.String()
	p.Text("", draw.Plain, who+" asks for this:")
	p.Gap()
	p.Rows = append(p.Rows, draw.Break("  ", draw.Bold.Paint(draw.Cyan.Paint(draw.Reveal(request))), p.Width)...)
	m.inbox.request = len(p.Rows)
	p.Gap()
	for line := range strings.Lines(strings.TrimSpace(strings.TrimPrefix(item.Detail, strings.TrimSpace(request)))) {
		line = draw.Reveal(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    "))
		p.Rows = append(p.Rows, draw.Break("", draw.Language("diff").Paint(line), p.Width)...)
	}
	p.Gap()
	if dir := item.Request.Dir; dir != "" && dir != item.Request.Root {
		fact(p, "in", draw.Reveal(dir))
	}
	for _, pattern := range item.Patterns {
		p.Add(draw.Faint.Paint("“always” would allow "), draw.Reveal(pattern))
	}
}

// offered are the answers that a question's agent suggests.
func offered(item *core.Item) []core.Option {
	if item == nil || item.Kind != core.QuestionItem || len(item.Options) == 0 {
		return nil
	}
	return item.Options[1:]
}
