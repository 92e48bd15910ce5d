package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/catalog"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

func runsCommand(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List runs, newest first",
		Example: `  muster runs
  muster runs --all --json`,
		Args: between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			runs, err := listRuns(cmd.Context(), a, all)
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(orEmpty(runs))
			case len(runs) == 0:
				a.say("No runs yet. Start one with `%s`.", a.command("run", "GOAL"))
			default:
				printRuns(a, runs, all)
			}
			return nil
		},
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "list the runs of every repository, and name it in each")
	return a.withJSON(cmd)
}

func listRuns(ctx context.Context, a *app, all bool) (runs []catalog.Status, err error) {
	if all {
		home, err := api.StateHome()
		if err != nil {
			return nil, err
		}
		catalog.FollowMovedBranches(ctx, home)
		return catalog.Statuses(ctx, home), nil
	}
	// The daemon's statuses are decoded straight into the catalog's type, which leaves Repository empty.
	runs, err = call(ctx, a, api.Call[api.RunsRequest, []catalog.Status](api.Runs), api.RunsRequest{})
	return runs, suggestAll(err, "runs")
}

func printRuns(a *app, runs []catalog.Status, all bool) {
	rows := [][]string{{"RUN", "STATE", "TASKS", "STARTED", "COST", "GOAL"}}
	for _, s := range runs {
		goal, notes := text.Line(s.Goal, 60), s.Flags
		if s.Applied {
			notes = append(notes, "applied")
		}
		if s.PR != nil {
			notes = append(notes, core.Flag(s.PR.Label()))
		}
		if len(notes) > 0 {
			goal += "  [" + joined(notes) + "]"
		}
		rows = append(rows, []string{s.Trace.Short(), string(s.State), fmt.Sprintf("%d/%d", s.Merged(), len(s.Tasks)),
			s.Started.Local().Format("2006-01-02 15:04"), s.Spent.Cost(), goal})
	}
	if all {
		rows[0] = slices.Insert(rows[0], 1, "REPOSITORY")
		for i, s := range runs {
			rows[i+1] = slices.Insert(rows[i+1], 1, shortPath(s.Repository))
		}
	}
	a.table(rows)
}
