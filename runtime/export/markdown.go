package export

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
)

// Sizes in bytes. A whole report stays within the 65,536 characters that GitHub takes as a pull request's text.
const (
	reportSize = 60_000
	quoteSize  = 8000
	listSize   = 3000
)

// report is a run as Markdown.
type report struct {
	*core.Run
	items     map[core.ItemID]string // their titles
	decisions []string
	answered  time.Time // when an item last was
}

func (x *exporter) markdown(ctx context.Context, w io.Writer) error {
	r := &report{Run: x.run, items: map[core.ItemID]string{}}
	if err := x.fold(ctx, r.note); err != nil {
		return err
	}
	head := r.heading() + section("Flags", list(r.Flags(), listSize, explain)) +
		section("Goal", quote(r.Goal, quoteSize)) + section("Summary", quote(r.Summary, quoteSize)) +
		section("Checks on the branch", list(r.FinalChecks(), listSize, r.finalCheck))
	foot := section("Overrides", list(r.Overrides, listSize, override)) +
		section("Waived checks", list(r.Waived, listSize, code)) +
		section("Denied", list(r.Denied, listSize, code)) +
		section("Decisions", list(r.decisions, listSize, strings.Clone)) +
		section("Risks", list(r.Risks, listSize, func(s string) string { return prose(s, longText) })) +
		section("Cost", r.cost())
	_, err := io.WriteString(w, head+section("Tasks", r.tasks(reportSize-len(head)-len(foot)))+foot)
	return err
}

func (r *report) note(e core.Event) error {
	switch f := e.Data.(type) {
	case core.RunStarted:
		for _, inherited := range r.Decisions {
			r.decisions = append(r.decisions, decision(inherited))
		}
	case core.ItemOpened:
		r.items[f.ID] = prose(f.Title, shortText)
	case core.ItemAnswered:
		r.decisions = append(
			r.decisions,
			fmt.Sprintf("%s%s: %s chose %s", about(e.Task), r.items[f.Item], person(e.Actor), code(f.Option)),
		)
		r.answered = e.Time
	case core.DecisionRecorded:
		if e.Time.Equal(r.answered) { // the events of one command share a time
			r.decisions[len(r.decisions)-1] += ": " + prose(f.Text, longText)
		} else {
			r.decisions = append(r.decisions, decision(core.Decision(f)))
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
	title, _, _ := strings.Cut(strings.TrimSpace(r.Goal), "\n")
	return fmt.Sprintf(
		"# %s\n\nRun %s is **%s**: %d of %s merged on %s, from %s to %s.\n",
		prose(title, shortText),
		code(
			r.Trace.Short(),
		),
		r.State,
		r.Status().Merged(),
		counted(len(r.Tasks), "task"),
		code(r.Branch),
		short(r.Base.Commit),
		short(r.Tip.Commit),
	)
}

func short(c core.Commit) string { return fmt.Sprintf("`%.12s`", c) }

var meanings = map[core.Flag]string{
	core.Flaky:            "a check failed and then passed",
	core.SuspectedTimeout: "the executor ran out of time",
	core.Overridden:       "a person accepted work that had been rejected",
	core.Unchecked:        "the run had no check at all",
	core.Waiver:           "a check that failed before the run does not count",
	core.Partial:          "some tasks were not merged",
	core.Unconfined:       "agents could write wherever the user can",
}

func explain(f core.Flag) string { return strings.TrimSuffix(code(f)+": "+meanings[f], ": ") }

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

func about(task core.TaskID) string {
	if task == "" {
		return ""
	}
	return code(task) + " · "
}

func person(a core.Actor) string { return prose(strings.TrimPrefix(string(a), "person:"), shortText) }

func override(o core.Override) string {
	line := about(o.Task) + person(o.By) + " accepted: " + prose(o.What, longText)
	if o.Why != "" {
		line += " (" + prose(o.Why, longText) + ")"
	}
	return line
}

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
