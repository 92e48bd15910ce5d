package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

func (a *app) inboxCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "inbox",
		Short: "Show what waits for a person",
		Long:  "Show what waits for a person in any run, with the commands that answer it. What holds\nup the most tasks comes first.",
		Example: `  muster inbox
  muster inbox --json`,
		Args: between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			items, err := call(cmd.Context(), a, api.Inbox, api.None{})
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(orEmpty(items))
			case len(items) == 0:
				a.say("Nothing waits for you.")
			}
			for i, item := range items {
				if i > 0 {
					a.say("")
				}
				a.printItem(item)
			}
			return nil
		},
	})
}

func (a *app) printItem(item core.InboxEntry) {
	a.printQuestion(item)
	var rows [][]string
	for _, option := range item.Options {
		m, args := meaningOf(item.Item, option), []string{"answer", string(item.ID), string(option)}
		if strings.HasPrefix(string(option), "-") {
			args = []string{"answer", string(item.ID), "--", string(option)}
		}
		if m.text != "" {
			args = append(args, "--text", m.text)
		}
		rows = append(rows, a.step(m.purpose, args...))
	}
	a.table(rows)
}

// printQuestion prints all that the decision on an item needs.
func (a *app) printQuestion(item core.InboxEntry) {
	heading := "▲ " + string(item.ID) + "  " + string(item.Kind)
	if item.Task != "" {
		heading += " for " + line(item.Task)
	}
	if item.Blocks > 0 {
		heading += ", holding up " + plural(item.Blocks, "task")
	}
	a.say("%s", heading)
	body, clean := item.Detail, text.Clean
	if item.Kind == core.PlanItem || item.Kind == core.PermissionItem {
		clean = text.Reveal
	}
	if item.Kind != core.QuestionItem && item.Request == nil { // whose titles only shorten their details
		body = item.Title + "\n\n" + body
	}
	a.say("%s", quoted(body, clean))
}

// A meaning is what an option does, and what it needs as its text, if anything.
type meaning struct{ purpose, text string }

var meanings = map[core.Option]meaning{
	core.Approve: {"start the work", ""},
	core.Rework:  {"send the plan back", "TEXT"},
	core.Abort:   {"end the run, and keep its work", ""},
	core.Respond: {"answer in your own words", "TEXT"},
	core.Allow:   {"this once", ""},
	core.Always:  {"for the rest of the run", ""},
	core.Deny:    {"--text tells the agent why", ""},
	core.Retry:   {"--text adds advice, --agent picks another", ""},
	core.Edit:    {"new checks, scope or criteria", "YAML"},
	core.Accept:  {"take the work as it is, on the record", ""},
	core.Replan:  {"hand it back to the planner", ""},
	core.Skip:    {"give it up, with all that depends on it", ""},
	core.Waive:   {"go on without this check", ""},
	core.Fix:     {"make it part of the goal", ""},
	core.Raise:   {"go on, up to a new total", "TOTAL"},
}

func meaningOf(item core.Item, option core.Option) meaning {
	m := meanings[option]
	switch {
	case item.Kind == core.QuestionItem && option != core.Respond:
		return meaning{purpose: "offered by the agent"}
	case item.Kind == core.BaselineItem && option == core.Edit:
		m.purpose = "new checks or setup"
	case option == core.Retry && item.Cause == core.HaltFinal:
		m.purpose = "ask the planner for tasks that fix it; --text adds advice"
	case option == core.Retry && !item.Cause.Reassignable():
		m.purpose = "once the cause is mended"
	case option == core.Always && len(item.Patterns) > 0:
		m.purpose += ": " + text.Reveal(strings.ReplaceAll(strings.Join(item.Patterns, ", "), "\n", "⏎"))
	}
	return m
}
