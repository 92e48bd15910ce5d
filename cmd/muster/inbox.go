package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/catalog"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

func inboxCommand(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "inbox",
		Short: "Show what is waiting for you",
		Long: `Show what is waiting for you in any run, with the commands that answer it. The item
that blocks the most tasks comes first. An item's id works from any folder.`,
		Example: `  muster inbox
  muster inbox --all --json`,
		Args: between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			items, err := listItems(cmd.Context(), a, all)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(orEmpty(items))
			}
			elsewhere := 0
			if !all {
				elsewhere = countItemsElsewhere(a)
			}
			printInbox(a, items, elsewhere)
			return nil
		},
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "show the items of every repository, and name it in each")
	return a.withJSON(cmd)
}

// listItems returns the inbox of this repository. If all is true, it returns the items of every repository.
func listItems(ctx context.Context, a *app, all bool) (items []catalog.Item, err error) {
	if all {
		home, err := api.StateHome()
		if err != nil {
			return nil, err
		}
		return catalog.Load(ctx, home).Inbox(), nil
	}
	entries, err := call(ctx, a, api.Inbox, api.None{})
	for _, entry := range entries {
		items = append(items, catalog.Item{InboxEntry: entry})
	}
	return items, suggestAll(err, "inbox")
}

// printInbox prints the items. elsewhere is the number of further items, which wait in other repositories.
func printInbox(a *app, items []catalog.Item, elsewhere int) {
	if len(items)+elsewhere == 0 {
		a.say("Nothing waits for you.")
	}
	for i, item := range items {
		if i > 0 {
			a.say("")
		}
		if item.Repository != "" {
			a.say("In %s:", shortPath(item.Repository))
		}
		printItem(a, item.InboxEntry)
	}
	if elsewhere == 0 {
		return
	}
	if len(items) == 0 {
		a.say("Nothing waits for you in this repository.")
	}
	a.say("\nOther repositories have %s. See `muster inbox --all`.", text.Count(elsewhere, "item"))
}

// countItemsElsewhere counts the items that wait in other repositories. It returns 0 if it cannot tell.
func countItemsElsewhere(a *app) int {
	home, err := api.StateHome()
	if err != nil {
		return 0
	}
	here, _ := a.repository()
	return catalog.CountItemsElsewhere(home, here)
}

// printItem prints an item, and for each of its options the command that gives that answer.
func printItem(a *app, item core.InboxEntry) {
	printItemText(a, item)
	var rows [][]string
	for _, option := range item.Options {
		help := helpFor(item.Item, option)
		args := []string{"answer", string(item.ID), string(option)}
		if strings.HasPrefix(string(option), "-") { // An agent's suggested answer must not be taken for a flag.
			args = []string{"answer", string(item.ID), "--", string(option)}
		}
		if help.placeholder != "" {
			args = append(args, "--text", help.placeholder)
		}
		rows = append(rows, a.commandRow(help.purpose, args...))
	}
	a.table(rows)
}

// printItemText prints an item's heading, and everything that the person needs to decide on it.
func printItemText(a *app, item core.InboxEntry) {
	heading := "▲ " + string(item.ID) + "  " + string(item.Kind)
	if item.Task != "" {
		heading += " for " + cleanLine(item.Task)
	}
	if item.Blocks > 0 {
		heading += ", blocking " + text.Count(item.Blocks, "task")
	}
	a.say("%s", heading)
	body, clean := item.Detail, text.Clean
	// The person is about to approve commands, so hidden characters are shown and not dropped.
	if item.Kind == core.PlanItem || item.Kind == core.PermissionItem {
		clean = text.ShowInvisible
	}
	titleRepeatsDetail := item.Kind == core.QuestionItem || item.Request != nil
	if !titleRepeatsDetail {
		body = item.Title + "\n\n" + body
	}
	a.say("%s", blockQuote(body, clean))
}

// optionHelp describes an option of an inbox item.
type optionHelp struct {
	purpose     string // purpose says what the option does.
	placeholder string // placeholder stands for the value of --text. It is empty if the option needs no text.
}

// optionHelps has the usual meaning of each option. The exceptions are in helpFor.
var optionHelps = map[core.Option]optionHelp{
	core.Approve: {purpose: "start the work"},
	core.Rework:  {purpose: "send the plan back", placeholder: "TEXT"},
	core.Abort:   {purpose: "end the run, and keep its work"},
	core.Respond: {purpose: "answer in your own words", placeholder: "TEXT"},
	core.Always:  {purpose: "allow it for the rest of the run"},
	core.Deny:    {purpose: "refuse it; --text tells the agent why"},
	core.Retry:   {purpose: "try again; --text adds advice, --agent picks another agent"},
	core.Edit:    {purpose: "change the checks, scope or criteria", placeholder: "YAML"},
	core.Accept:  {purpose: "accept the work as it is; the report says that you did"},
	core.Replan:  {purpose: "hand it back to the planner"},
	core.Skip:    {purpose: "give it up, with all that depends on it"},
	core.Waive:   {purpose: "continue without this check"},
	core.Fix:     {purpose: "make it part of the goal"},
	core.Raise:   {purpose: "continue, up to a new total", placeholder: "TOTAL"},
}

// helpFor says what an option does for a particular item.
func helpFor(item core.Item, option core.Option) optionHelp {
	help := optionHelps[option]
	switch {
	case item.Pull != nil:
		return optionHelp{purpose: item.Pull.Explain(option)}
	case item.Kind == core.QuestionItem && option != core.Respond:
		return optionHelp{purpose: "offered by the agent"}
	case option == core.Allow:
		help.purpose = item.MeaningOfAllow()
	case item.Kind == core.BaselineItem && option == core.Edit:
		help.purpose = "change the checks or setup"
	case option == core.Retry && item.Cause == core.HaltFinal:
		help.purpose = "ask the planner for tasks that fix it; --text adds advice"
	case option == core.Retry && !item.Cause.Reassignable(): // No other agent can be given the work.
		help.purpose = "try again, once you have fixed the cause"
	case option == core.Always && len(item.Patterns) > 0:
		patterns := strings.Join(item.Patterns, ", ")
		oneLine := strings.ReplaceAll(patterns, "\n", "⏎")
		help.purpose += ": " + text.ShowInvisible(oneLine)
	}
	return help
}
