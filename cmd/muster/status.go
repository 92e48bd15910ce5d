package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

func statusCommand(a *app) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "status [RUN]",
		Short: "Show a run's tasks",
		Long: "Show how a run stands: its tree of tasks, its summary and flags, and where any work\n" +
			"that was not merged is kept.",
		Example: `  muster status
  muster status 3f2a --json`,
		Args:              between(0, 1),
		ValidArgsFunction: completeArgs(a.complete().runIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, s, err := a.findRun(cmd.Context(), runArg(args))
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(s)
			}
			printStatus(a, s)
			return nil
		},
	})
}

func printStatus(a *app, s core.Status) {
	a.say("%s\nGoal: %s", headline(s), cleanLine(s.Goal))
	if s.Sandbox != "" {
		a.say("Sandbox: %s", core.DescribeConfinement(s.Sandbox))
	}
	if s.Fault != "" { // The store cannot be written, so the run stands still.
		a.say("! %s", text.Clean(s.Fault))
	}
	printProviderLimits(a, s)
	printResult(a, s)
	if len(s.Tasks) > 0 {
		a.say("")
		a.table(taskTreeRows(s.Tasks))
	}
	printUnmergedWork(a, s)
	printPull(a, s)
	printNextSteps(a, s)
}

// taskTreeRows returns a row for each task in the plan's order, but with a group's tasks together under its name.
func taskTreeRows(tasks []core.TaskBrief) (rows [][]string) {
	groups := map[string][]core.TaskBrief{}
	for _, t := range tasks {
		groups[t.Group] = append(groups[t.Group], t)
	}
	for _, t := range tasks {
		switch members := groups[t.Group]; {
		case t.Group == "":
			rows = append(rows, taskRow("", t))
		case members[0].ID == t.ID: // The whole group is listed in the place of its first task.
			rows = append(rows, []string{cleanLine(t.Group)})
			for _, member := range members[:len(members)-1] {
				rows = append(rows, taskRow("├ ", member))
			}
			rows = append(rows, taskRow("└ ", members[len(members)-1]))
		}
	}
	return rows
}

var statusMarks = map[core.TaskStatus]string{
	core.TaskPending: "○", core.TaskRunning: "●", core.TaskChecking: "◐", core.TaskReviewing: "◐", core.TaskMerging: "◐",
	core.TaskBlocked: "▲", core.TaskDone: "✓", core.TaskFailed: "✗", core.TaskSkipped: "–", core.TaskCancelled: "–",
}

// taskRow returns a task's row in the table. treePrefix is the line that joins the task to its group, if it has one.
func taskRow(treePrefix string, t core.TaskBrief) []string {
	const maxTitleLength = 50
	var notes []string
	if t.Attempts > 1 {
		notes = append(notes, fmt.Sprintf("attempt %d", t.Attempts))
	}
	if len(t.Flags) > 0 {
		notes = append(notes, joined(t.Flags))
	}
	if t.Why != "" {
		notes = append(notes, t.Why)
	} else if len(t.DependsOn) > 0 {
		notes = append(notes, "after "+joined(t.DependsOn))
	}
	return []string{
		treePrefix + statusMarks[t.Status] + " " + cleanLine(t.ID),
		string(t.Status),
		text.Line(t.Title, maxTitleLength),
		cleanLine(strings.Join(notes, "; ")),
	}
}

// printUnmergedWork says where work that is not merged can be found.
func printUnmergedWork(a *app, s core.Status) {
	if rows := unmergedWorkRows(s.Tasks); len(rows) > 0 {
		a.say("\nWork that is not merged (`%s` shows it):", a.command("diff", s.Trace.Short(), "--task", "ID"))
		a.table(rows)
	}
}

// unmergedWorkRows returns a row for each task whose work is in a commit or a workspace, and is not merged.
func unmergedWorkRows(tasks []core.TaskBrief) (rows [][]string) {
	for _, t := range tasks {
		var places []string
		if t.Work != "" {
			places = append(places, fmt.Sprintf("commit %.12s, kept under refs/muster/", t.Work))
		}
		if t.Dir != "" && t.Status != core.TaskDone {
			places = append(places, "in "+shellWord(t.Dir))
		}
		if len(places) > 0 {
			rows = append(rows, []string{"  " + cleanLine(t.ID), strings.Join(places, "; ")})
		}
	}
	return rows
}
