package pages

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/label"
)

const (
	longestText = 4 << 10 // A goal, a note or a pull request's comment is cut to this many bytes.
	goalRows    = 2       // The goal gets this many rows above the result.
	maxEvidence = 10      // A part of the evidence lists this many entries, unless it is a warning.
	maxAgents   = 200     // The table of agents lists this many.
)

// Result writes the run as a whole: its result first, then what a reader should know, and what it cost.
func (w Writer) Result() {
	run := w.Run
	wholeGoalShown := GoalStart(w.Page, run.Goal)
	w.Gap()
	outcome := draw.Join(draw.Dot, label.RunBadge(run.State), label.Merged(run.Run), label.Flags(run.Flags))
	w.Add(label.RunMark(run.State)+" ", outcome)
	w.Text("  ", draw.Plain, run.Evidence.Headline())
	w.Text("  ", draw.Cyan, w.advice())
	w.providers()
	w.evidence()
	w.pullRequest()
	if run.Summary != "" {
		w.Section(run.SummaryTitle)
		w.Prose("", run.Summary)
	}
	w.List("Risks, in the planner's words", run.Risks)
	w.finalReview()
	w.Gap()
	w.origin()
	if !wholeGoalShown {
		w.Section("The whole goal")
		w.Prose("", text.Shorten(run.Goal, longestText))
	}
	w.decisions("")
	for _, name := range slices.Sorted(maps.Keys(run.Notes)) {
		w.Section("Note: " + name)
		w.Prose("", text.Shorten(run.Notes[name], longestText))
	}
	w.agents()
}

// GoalStart writes the first rows of a goal, and reports whether they hold all of it.
func GoalStart(page *draw.Page, goal string) (whole bool) {
	rows := draw.Wrap("", draw.Bold.Paint(draw.Line(goal)), page.Width)
	whole = len(rows) <= goalRows && draw.Lines(goal) == 1 && draw.FitsLine(goal)
	if len(rows) > goalRows {
		// The last row is made too wide, so that Cut ends it with an ellipsis.
		last := goalRows - 1
		tooWide := rows[last] + " " + rows[last+1] + draw.Spaces(page.Width)
		rows[last] = draw.Cut(tooWide, page.Width)
		rows = rows[:goalRows]
	}
	page.Rows = append(page.Rows, rows...)
	return whole
}

// advice says what the person can do next, where that is not in the inbox.
func (w Writer) advice() string {
	run, key := w.Run, w.Keys.First
	switch {
	case !run.Live():
		return ""
	case run.Allowed.Resume:
		return fmt.Sprintf("Press %s to resume.", key(keys.Pause))
	case !run.Allowed.Revise:
		return ""
	case run.Applied:
		return fmt.Sprintf("Applied. Press %s to ask for more.", key(keys.Revise))
	case run.Allowed.Apply:
		return fmt.Sprintf("Press %s to read the change, %s to apply it to your branch, or %s to ask for more.",
			key(keys.Diff), key(keys.Apply), key(keys.Revise))
	}
	return fmt.Sprintf("Press %s to try again with more instructions.", key(keys.Revise))
}

// providers writes which providers the run is waiting for, and what is left of their quotas.
func (w Writer) providers() {
	now := w.Run.Now().Local()
	for _, wait := range w.Run.Waits {
		w.Gap()
		w.Text(draw.Yellow.Paint("‖ "), draw.Plain, "The run is "+wait.Describe(now)+", because "+wait.Reason()+
			". It goes on by itself. Press "+w.Keys.First(keys.MoveWork)+" to move the work to another provider.")
		w.Text("  ", draw.Faint, wait.Message)
	}
	for _, quota := range w.Run.Quotas {
		w.Text("  ", draw.Faint, quota.Describe(now))
	}
}

func (w Writer) pullRequest() {
	pull := w.Run.Pull
	if pull == nil {
		return
	}
	w.Section("Pull request")
	w.Add("", draw.Join(" ", label.Pull(pull), draw.Line(pull.URL)))
	w.Text("", draw.Plain, pull.Note)
	if len(pull.Ignored) > 0 {
		w.Text("", draw.Faint, "muster does not act on these comments, because their authors have no write access:")
	}
	for _, comment := range pull.Ignored {
		w.Text(draw.Faint.Paint("• "), draw.Plain, comment.Author+": "+text.Shorten(comment.Body, longestText))
	}
}

// origin writes what the run started from, and its settings.
func (w Writer) origin() {
	run := w.Run
	w.Fact("base", draw.Join(" ", draw.Line(run.Base.Ref), fmt.Sprintf("%.10s", draw.Line(run.Base.Commit))))
	if run.Base.LeftOut {
		w.Fact("", draw.Yellow.Paint("Uncommitted work is left out."))
	}
	w.Fact("fork of", draw.Line(run.History.ForkedFrom()))
	w.Fact("workflow", draw.Line(run.Workflow))
	if run.Confinement != "" {
		w.Fact("sandbox", core.DescribeConfinement(run.Confinement))
	}
	w.Fact("checks", draw.Cyan.Paint(draw.List(run.RepositoryChecks)))
}

// evidence writes what muster itself knows of the merged work.
func (w Writer) evidence() {
	for _, section := range w.Run.Evidence.Sections() {
		w.Section(section.Title)
		lead := draw.Faint.Paint("• ")
		if section.Warning {
			lead = draw.Yellow.Paint("▲ ")
		}
		shown := section.Items
		if !section.Warning {
			shown = shown[:min(len(shown), maxEvidence)]
		}
		for _, item := range shown {
			w.Add(lead, draw.Join(" ", draw.Cyan.Paint(draw.ShowInvisible(item.Code)), draw.Clean(item.Text)))
		}
		if more := section.More + len(section.Items) - len(shown); more > 0 {
			w.Text("  ", draw.Faint, fmt.Sprintf("and %d more", more))
		}
	}
}

func (w Writer) finalReview() {
	final := w.Run.Final
	if final == nil {
		return
	}
	repeatsSummary := func(review core.StepReview) bool { return review.Summary == w.Run.Summary }
	reviews := slices.DeleteFunc(slices.Clone(final.Reviews), repeatsSummary)
	if len(final.Checks)+len(final.PassedEarlier) > 0 {
		w.Section("Checks of the whole result")
	}
	w.checks(final.Checks)
	for _, command := range final.PassedEarlier {
		w.check(label.PassMark(true), command, "passed when the last task was checked")
	}
	if len(reviews) > 0 {
		w.Section("Review of the whole result")
	}
	w.reviews(reviews)
}

// agents writes a table of the agents, each below the one that started it, with what each has used. It also writes how
// long inbox items have waited.
func (w Writer) agents() {
	all := w.Run.Agents
	children := map[core.AgentID][]*view.Agent{}
	for _, agent := range all[:min(len(all), maxAgents)] {
		children[agent.Parent] = append(children[agent.Parent], agent)
	}
	rows := [][]string{{"agent", "task", "cost", "time", "turns", "on"}}
	// add appends the rows of an agent's descendants. The agents that no other agent started have the empty parent.
	var add func(parent core.AgentID, indent string)
	add = func(parent core.AgentID, indent string) {
		siblings := children[parent]
		delete(children, parent) // No agent is visited twice, even if the log names a cycle of parents.
		for i, agent := range siblings {
			own, below := label.TreeLines(i, len(siblings))
			if parent == "" {
				own, below = "", ""
			}
			rows = append(rows, agentRow(draw.Faint.Paint(indent+own), agent))
			add(agent.ID, indent+below)
		}
	}
	add("", "")
	if len(rows) > 1 {
		w.Section("Agents")
		w.Table(rows)
	}
	if more := len(all) - maxAgents; more > 0 {
		w.Text("", draw.Faint, fmt.Sprintf("and %d more; `muster stats` adds them all up", more))
	}
	if w.Run.Waited >= time.Second {
		w.Gap()
		w.Text("", draw.Faint, "Inbox items waited "+draw.Took(w.Run.Waited)+" in all.")
	}
}

func agentRow(indent string, agent *view.Agent) []string {
	var worked string // It is known once a turn has ended.
	if agent.Worked > 0 {
		worked = draw.Took(agent.Worked)
	}
	return []string{
		indent + draw.Line(agent.Label),
		draw.Cut(draw.Line(agent.Task), label.MaxIDWidth),
		cmp.Or(label.Cost(agent.Spent), draw.Faint.Paint("unknown")),
		worked,
		fmt.Sprint(agent.Turns),
		label.RunsOn(agent),
	}
}
