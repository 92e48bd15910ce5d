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
	// items has the titles of the inbox items, apart from permission requests. Those are only in the log.
	items     map[core.ItemID]string
	decisions []string
	// answered is when an item was last answered, and answerShown says whether that answer is among the decisions.
	answered    time.Time
	answerShown bool
}

func (ex *exporter) markdown(ctx context.Context, w io.Writer) error {
	r := &report{Run: ex.run, items: map[core.ItemID]string{}}
	if err := ex.fold(ctx, r.note); err != nil {
		return err
	}
	head := r.heading() + evidence(core.EvidenceOf(r.Run)) +
		section(r.Status().SummaryTitle(), quote(r.Summary, quoteSize)) +
		section("Goal", quote(r.Goal, quoteSize)) +
		section("Checks on the branch", list(r.FinalChecks(), listSize, r.finalCheck))
	foot := section("Decisions", list(r.decisions, listSize, strings.Clone)) +
		section(
			"Risks, in the planner's words",
			list(r.Risks, listSize, func(s string) string { return prose(s, longText) }),
		) +
		section("Cost", r.cost())
	_, err := io.WriteString(w, head+section("Tasks", r.tasks(reportSize-len(head)-len(foot)))+foot)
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
				return prose(item.Text, longText)
			case item.Text == "":
				return code(item.Code)
			}
			// prose escapes a leading plus sign. That is undone here, since the sign does not start the line.
			return strings.Replace(code(item.Code)+": "+prose(item.Text, longText), "`: \\+", "`: +", 1)
		})
		b.WriteString("\n**" + part.Title + "**\n\n" + items)
	}
	return b.String()
}

// note collects the decisions that an event brings.
func (r *report) note(e core.Event) error {
	switch f := e.Data.(type) {
	case core.RunStarted:
		for _, inherited := range r.Decisions {
			r.decisions = append(r.decisions, decision(inherited))
		}
	case core.ItemOpened:
		if f.Kind != core.PermissionItem {
			r.items[f.ID] = prose(f.Title, shortText)
		}
	case core.ItemAnswered:
		title, shown := r.items[f.Item]
		if shown {
			line := fmt.Sprintf("%s%s: %s chose %s", about(e.Task), title, person(e.Actor), code(f.Option))
			r.decisions = append(r.decisions, line)
		}
		r.answered, r.answerShown = e.Time, shown
	case core.DecisionRecorded:
		// The events of one command have the same time. A decision that came with an answer joins that answer's line.
		switch withAnswer := e.Time.Equal(r.answered); {
		case !withAnswer:
			r.decisions = append(r.decisions, decision(core.Decision(f)))
		case r.answerShown:
			r.decisions[len(r.decisions)-1] += ": " + prose(f.Text, longText)
		}
	}
	return nil
}

func section(title, body string) string {
	if body == "" {
		return ""
	}
	return "\n## " + title + "\n\n" + body
}

func (r *report) heading() string {
	return fmt.Sprintf(
		"# %s\n\nRun %s is **%s**: %d of %s merged on %s, from %s to %s.\n",
		prose(core.TitleOf(r.Run), longText),
		code(r.Trace.Short()),
		r.State,
		r.Status().Merged(),
		text.Count(len(r.Tasks), "task"),
		code(r.Branch),
		short(r.Base.Commit),
		short(r.Tip.Commit),
	)
}

func short(c core.Commit) string { return fmt.Sprintf("`%.12s`", c) }

func explain(f core.Flag) string { return strings.TrimSuffix(code(f)+": "+f.Meaning(), ": ") }

func (r *report) finalCheck(command string) string {
	var results []core.CheckResult
	if r.Final != nil {
		results = r.Final.Checks
	}
	return r.check(command, r.Tip.Tree, results)
}

// check says how a command went on a tree. A pass that was cached has no result of its own.
func (r *report) check(command string, tree core.Tree, results []core.CheckResult) string {
	var result core.CheckResult
	at := slices.IndexFunc(results, func(c core.CheckResult) bool { return c.Command == command })
	if at >= 0 {
		result = results[at]
	}
	outcome := "**not run**"
	switch {
	case result.Flaky:
		outcome = "**failed once**, then passed"
	case r.Passed[tree][command] || result.Passed:
		outcome = "passed"
	case result.TimedOut:
		outcome = "**ran out of time**"
	case at >= 0:
		outcome = fmt.Sprintf("**failed** with exit code %d", result.Exit)
	case slices.Contains(r.Waived, command):
		outcome = "**waived**"
	}
	return code(command) + ": " + outcome
}

// about returns the start of a line about a task. It is empty if there is no task.
func about(task core.TaskID) string {
	if task == "" {
		return ""
	}
	return code(task) + " · "
}

func person(a core.Actor) string { return prose(strings.TrimPrefix(string(a), "person:"), shortText) }

func decision(d core.Decision) string {
	return about(d.Task) + prose(d.About, shortText) + ": " + prose(d.Text, longText)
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
