package main

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	fastjson "github.com/segmentio/encoding/json"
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

// listRuns returns the runs of this repository, or of all repositories, newest first.
func listRuns(ctx context.Context, a *app, all bool) ([]catalog.Status, error) {
	if all {
		home, err := api.StateHome()
		if err != nil {
			return nil, err
		}
		catalog.FollowMovedBranches(ctx, home)
		return catalog.Statuses(ctx, home), nil
	}
	runs, err := runsFromDaemon(ctx, a)
	return runs, suggestAll(err, "runs")
}

// runsFromDaemon returns the runs of this repository. Their Repository field is empty.
func runsFromDaemon(ctx context.Context, a *app) ([]catalog.Status, error) {
	client, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	var reply bytes.Buffer
	if err := api.Download[api.RunsRequest](api.Runs).Copy(ctx, client, api.RunsRequest{}, &reply); err != nil {
		return nil, err
	}
	// With a thousand runs, the standard library's decoder would take longer than everything else in this command.
	var runs []catalog.Status
	err = fastjson.Unmarshal(reply.Bytes(), &runs)
	return runs, err
}

// goalColumnWidth is the most characters of a goal that the table shows.
const goalColumnWidth = 60

// printRuns prints a table of runs. If all is set, it has a column for the repository.
func printRuns(a *app, runs []catalog.Status, all bool) {
	rows := [][]string{{"RUN", "STATE", "TASKS", "STARTED", "COST", "GOAL"}}
	for _, s := range runs {
		goal := text.Line(s.Goal, goalColumnWidth)
		notes := s.Flags
		if s.Applied {
			notes = append(notes, "applied")
		}
		if s.PR != nil {
			notes = append(notes, core.Flag(s.PR.Label()))
		}
		if len(notes) > 0 {
			goal += "  [" + joined(notes) + "]"
		}
		tasks := fmt.Sprintf("%d/%d", s.Merged(), len(s.Tasks))
		started := s.Started.Local().Format("2006-01-02 15:04")
		rows = append(rows, []string{s.Trace.Short(), string(s.State), tasks, started, s.Spent.Cost(), goal})
	}
	if all {
		rows[0] = slices.Insert(rows[0], 1, "REPOSITORY")
		for i, s := range runs {
			rows[i+1] = slices.Insert(rows[i+1], 1, shortPath(s.Repository))
		}
	}
	a.table(rows)
}
