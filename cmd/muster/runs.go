package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

func (a *app) runsCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "runs",
		Short: "List this repository's runs, newest first",
		Example: `  muster runs
  muster runs --json`,
		Args: between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			runs, err := call(cmd.Context(), a, api.Runs, api.RunsRequest{})
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(orEmpty(runs))
			case len(runs) == 0:
				a.say("No runs yet. Start one with `%s`.", a.command("run", "GOAL"))
			default:
				a.printRuns(runs)
			}
			return nil
		},
	})
}

func (a *app) printRuns(runs []core.Status) {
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
	a.table(rows)
}
