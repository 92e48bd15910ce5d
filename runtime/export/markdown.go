package export

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// These sizes are in bytes. A whole report stays within the 65,536 characters that GitHub takes as a pull request's
// text.
const (
	reportSize = 60_000
	quoteSize  = 6000
	listSize   = 2500
)

// A report writes a run as Markdown.
type report struct {
	*core.Run
	// itemTitles has the titles of the inbox items. It leaves out permission requests, which the report does not list.
	itemTitles map[core.ItemID]string
	decisions  []string // decisions are the lines of the section Decisions, as Markdown.
	// lastAnswerTime is when an item was last answered. lastAnswerListed says that this answer is among the decisions.
	lastAnswerTime   time.Time
	lastAnswerListed bool
}

func (ex *exporter) markdown(ctx context.Context, w io.Writer) error {
	r := &report{Run: ex.run, itemTitles: map[core.ItemID]string{}}
	if err := ex.replayLog(ctx, r.noteDecisions); err != nil {
		return err
	}
	head := r.heading() + evidence(core.EvidenceOf(r.Run)) +
		section(r.Status().SummaryTitle(), quote(r.Summary, quoteSize)) +
		section("Goal", quote(r.Goal, quoteSize)) +
		section("Checks on the branch", list(r.FinalChecks(), listSize, r.finalCheck))
	riskLine := func(risk string) string { return prose(risk, longTextChars) }
	foot := section("Decisions", list(r.decisions, listSize, verbatim)) +
		section("Risks, in the planner's words", list(r.Risks, listSize, riskLine)) +
		section("Cost", r.cost())
	roomForTasks := reportSize - len(head) - len(foot)
	_, err := io.WriteString(w, head+section("Tasks", r.tasks(roomForTasks))+foot)
	return err
}

func evidence(e core.Evidence) string {
	var b strings.Builder
	if headline := e.Headline(); headline != "" {
		b.WriteString("\n" + headline + "\n")
	}
	for _, part := range e.Sections() {
		items := listWithMore(part.Items, part.More, listSize, func(item core.EvidenceItem) string {
			switch {
			case item.Code == "":
				return prose(item.Text, longTextChars)
			case item.Text == "":
				return code(item.Code)
			}
			// prose escapes a leading plus sign. That is undone here, since the sign does not start the line.
			line := code(item.Code) + ": " + prose(item.Text, longTextChars)
			return strings.Replace(line, "`: \\+", "`: +", 1)
		})
		b.WriteString("\n**" + part.Title + "**\n\n" + items)
	}
	return b.String()
}

// noteDecisions adds to r.decisions what an event decides.
func (r *report) noteDecisions(e core.Event) error {
	switch f := e.Data.(type) {
	case core.RunStarted:
		// At its start, a run has only the decisions that it has inherited as a fork.
		for _, inherited := range r.Decisions {
			r.decisions = append(r.decisions, decisionLine(inherited))
		}
	case core.ItemOpened:
		if f.Kind != core.PermissionItem {
			r.itemTitles[f.ID] = prose(f.Title, shortTextChars)
		}
	case core.ItemAnswered:
		title, isListed := r.itemTitles[f.Item]
		if isListed {
			line := fmt.Sprintf("%s%s: %s chose %s", taskPrefix(e.Task), title, personName(e.Actor), code(f.Option))
			r.decisions = append(r.decisions, line)
		}
		r.lastAnswerTime, r.lastAnswerListed = e.Time, isListed
	case core.DecisionRecorded:
		// The events of one command have the same time. A decision that came with an answer joins that answer's line.
		// If the answer is not listed, the decision is left out too.
		switch withAnswer := e.Time.Equal(r.lastAnswerTime); {
		case !withAnswer:
			r.decisions = append(r.decisions, decisionLine(core.Decision(f)))
		case r.lastAnswerListed:
			r.decisions[len(r.decisions)-1] += ": " + prose(f.Text, longTextChars)
		}
	}
	return nil
}

// section returns a section with its heading, or "" if the body is empty.
func section(title, body string) string {
	if body == "" {
		return ""
	}
	return "\n## " + title + "\n\n" + body
}

func (r *report) heading() string {
	return fmt.Sprintf(
		"# %s\n\nRun %s is **%s**: %d of %s merged on %s, from %s to %s.\n",
		prose(core.TitleOf(r.Run), longTextChars),
		code(r.Trace.Short()),
		r.State,
		r.Status().Merged(),
		text.Count(len(r.Tasks), "task"),
		code(r.Branch),
		shortCommit(r.Base.Commit),
		shortCommit(r.Tip.Commit),
	)
}

func shortCommit(c core.Commit) string { return fmt.Sprintf("`%.12s`", c) }

// explainFlag returns a flag's name, followed by its meaning if it has one.
func explainFlag(f core.Flag) string { return strings.TrimSuffix(code(f)+": "+f.Meaning(), ": ") }

func (r *report) finalCheck(command string) string {
	var results []core.CheckResult
	if r.Final != nil {
		results = r.Final.Checks
	}
	return r.checkLine(command, r.Tip.Tree, results)
}

// checkLine says how a command went on a tree. A pass that was cached is not among the results, but is in r.Passed.
func (r *report) checkLine(command string, tree core.Tree, results []core.CheckResult) string {
	var result core.CheckResult
	index := slices.IndexFunc(results, func(c core.CheckResult) bool { return c.Command == command })
	if index >= 0 {
		result = results[index]
	}
	outcome := "**not run**"
	switch {
	case result.Flaky:
		outcome = "**failed once**, then passed"
	case r.Passed[tree][command] || result.Passed:
		outcome = "passed"
	case result.TimedOut:
		outcome = "**ran out of time**"
	case index >= 0:
		outcome = fmt.Sprintf("**failed** with exit code %d", result.Exit)
	case slices.Contains(r.Waived, command):
		outcome = "**waived**"
	}
	return code(command) + ": " + outcome
}

// taskPrefix returns the start of a line about a task. It is empty if there is no task.
func taskPrefix(task core.TaskID) string {
	if task == "" {
		return ""
	}
	return code(task) + " · "
}

func personName(a core.Actor) string {
	return prose(strings.TrimPrefix(string(a), "person:"), shortTextChars)
}

func decisionLine(d core.Decision) string {
	return taskPrefix(d.Task) + prose(d.About, shortTextChars) + ": " + prose(d.Text, longTextChars)
}

func (r *report) cost() string {
	stats := r.Stats()
	var table strings.Builder
	table.WriteString("| Role | Turns | Worked | Tokens | Cost |\n| --- | ---: | ---: | ---: | ---: |\n")
	for _, t := range append(stats.ByRole, stats.Total) {
		fmt.Fprintf(&table, "| %s | %d | %v | %s | %s |\n", t.Name, t.Turns, duration(t.Worked), t.TokenCount(), t.Cost())
	}
	return fmt.Sprintf(
		"%s\n%v from start to last event; inbox items waited %v in all.\n",
		&table,
		duration(stats.Seconds),
		duration(stats.Total.Waited),
	)
}

func duration(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(time.Second)
}
