package main

import (
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

func statsCommand(a *app) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "stats [RUN]",
		Short: "Show where a run's time and money went",
		Long: `Show a run's turns, time, tokens and cost by role, provider and task. WAITED is time
spent waiting for a person. FIRST PASS counts the tasks that were merged without a
rejection. What only some providers reported is marked ≥.`,
		Example: `  muster stats
  muster stats 3f2a --json`,
		Args:              between(0, 1),
		ValidArgsFunction: completeArgs(a.complete().runIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			stats, err := call(cmd.Context(), a, api.Stats, runArg(args))
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(stats)
			}
			printStats(a, stats)
			return nil
		},
	})
}

func printStats(a *app, s core.Stats) {
	a.say("Run %s: %s, %s.\n", s.Trace.Short(), formatSeconds(s.Seconds), text.Count(s.Items, "inbox item"))
	header := []string{"", "TURNS", "WORKED", "WAITED", "TOKENS", "COST", "FIRST PASS"}
	rows := [][]string{header, totalsRow("", s.Total)}
	sections := []struct {
		title  string
		totals []core.Totals
	}{
		{title: "by role", totals: s.ByRole},
		{title: "by provider", totals: s.ByProvider},
		{title: "by task", totals: s.ByTask},
	}
	for _, section := range sections {
		if len(section.totals) > 0 {
			rows = append(rows, []string{section.title})
		}
		for _, totals := range section.totals {
			rows = append(rows, totalsRow("  ", totals))
		}
	}
	a.table(rows)
}

// totalsRow returns a row of the table, with indent before its name.
func totalsRow(indent string, t core.Totals) []string {
	firstPass := ""
	if t.Judged > 0 {
		firstPass = fmt.Sprintf("%d of %d", t.FirstPass, t.Judged)
	}
	return []string{
		indent + cleanLine(t.Name),
		strconv.Itoa(t.Turns),
		formatSeconds(t.Worked),
		formatSeconds(t.Waited),
		t.TokenCount(),
		t.Cost(),
		firstPass,
	}
}

func formatSeconds(s float64) string { return formatDuration(time.Duration(s * float64(time.Second))) }
