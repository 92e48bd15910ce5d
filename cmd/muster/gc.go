package main

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/daemon"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/tui/draw"
)

const day = 24 * time.Hour

func gcCommand(a *app) *cobra.Command {
	req := api.GCRequest{Age: 30 * day}
	cmd := &cobra.Command{
		Use:   "gc",
		Short: "Free idle workspaces and old runs",
		Long: `Free the workspaces that no run is using, and the runs that ended long ago. A run that
holds the only copy of some work is kept. It also frees what removed checkouts have left.`,
		Example: `  muster gc --dry-run
  muster gc --older-than 7d`,
		Args: between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			freed, err := collectGarbage(cmd.Context(), a, req)
			switch {
			case err != nil:
				return err
			case a.json:
				freed.Runs, freed.Kept = orEmpty(freed.Runs), orEmpty(freed.Kept)
				return a.printJSON(freed)
			}
			printFreed(a, freed, req.DryRun)
			return nil
		},
	}
	cmd.Flags().Var((*age)(&req.Age), "older-than", "delete runs that ended at least this `AGE` ago, such as 7d or 12h")
	cmd.Flags().BoolVarP(&req.DryRun, "dry-run", "n", false, "only say what would be freed")
	return a.withJSON(cmd)
}

// collectGarbage cleans up this repository, if the command was given in one. It also deletes what removed repositories
// have left.
func collectGarbage(ctx context.Context, a *app, req api.GCRequest) (api.Freed, error) {
	freed, err := call(ctx, a, api.GC, req)
	if err != nil && !outsideRepository(err) {
		return freed, err
	}
	home, err := api.StateHome()
	if err != nil {
		return freed, err
	}
	freed.Removed, err = daemon.CollectRemoved(ctx, home, req)
	for _, removed := range freed.Removed {
		freed.Bytes += removed.Bytes
	}
	return freed, err
}

func printFreed(a *app, freed api.Freed, dryRun bool) {
	verb, isOrWouldBe := "Freed", "is"
	if dryRun {
		verb, isOrWouldBe = "Would free", "would be"
	}
	var amounts []string
	if freed.Workspaces > 0 {
		amounts = append(amounts, text.Count(freed.Workspaces, "workspace"))
	}
	if len(freed.Runs) > 0 {
		amounts = append(amounts, text.Count(len(freed.Runs), "run"))
	}
	if freed.Bytes > 0 {
		total := draw.Size(freed.Bytes) + " in all"
		if dryRun {
			total = "at least " + total
		}
		amounts = append(amounts, total)
	}
	a.say("%s %s.", verb, cmp.Or(strings.Join(amounts, ", "), "nothing"))
	for _, run := range freed.Runs {
		a.say("Run %s %s deleted. Its branch stays.", run.Short(), isOrWouldBe)
	}
	for _, removed := range freed.Removed {
		if removed.Deleted {
			a.say("%s is gone, so all of its state %s deleted.", shortPath(removed.Path), isOrWouldBe)
		} else {
			a.say("%s is gone. Its runs are kept in case it has only moved; `muster gc --older-than 0s` deletes them.",
				shortPath(removed.Path))
		}
	}
	for _, run := range freed.Kept {
		a.say(
			"Run %s is kept: it may hold the only copy of some work, or you are trying it. `%s` says more.",
			run.Short(),
			a.command("status", run.Short()),
		)
	}
}

// age is the value of a flag that takes a duration, which may also be given in days. It implements pflag.Value.
type age time.Duration

func (a *age) Type() string { return "age" }

func (a *age) String() string {
	return strconv.FormatFloat(float64(*a)/float64(day), 'g', -1, 64) + "d"
}

func (a *age) Set(s string) error {
	// ParseDuration knows no days, so they are parsed as hours and then multiplied.
	factor := time.Duration(1)
	days, endsInDays := strings.CutSuffix(s, "d")
	hasOtherUnit := strings.ContainsFunc(days, unicode.IsLetter)
	if endsInDays && !hasOtherUnit {
		s, factor = days+"h", 24
	}
	parsed, err := time.ParseDuration(s)
	overflows := parsed > math.MaxInt64/factor
	if err != nil || parsed < 0 || overflows {
		return errors.New("give a time with its unit, such as 30d, 12h or 0s")
	}
	*a = age(parsed * factor)
	return nil
}
