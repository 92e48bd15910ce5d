package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

func (a *app) reviseCommand() *cobra.Command {
	l, merge := &runFollower{app: a}, false
	cmd := l.withFlags(&cobra.Command{
		Use:   "revise [RUN] TEXT",
		Short: "Reopen an ended run with more to do",
		Long: `Reopen an ended run on its branch, with any commits that you added there. The
planner gets the goal, the reports and TEXT, and submits more tasks. The run keeps
its options and the configuration that it began with; fork reads that afresh. With - as
TEXT, it is read from standard input.

When apply finds that your branch has moved too far, --merge has an executor merge it
into the run's and resolve the conflicts, with TEXT as advice. No planner is asked.

` + followHelp,
		Example: `  muster revise "Return Retry-After with the 429"
  muster revise 3f2a - < review.md`,
		Args:              between(1, 2),
		ValidArgsFunction: positions(a.runIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			return l.revise(cmd.Context(), runArg(args[:len(args)-1]), args[len(args)-1], merge)
		},
	})
	cmd.Flags().BoolVar(&merge, "merge", false, "merge your current branch into the run's, in place of a new plan")
	return cmd
}

func (l *runFollower) revise(ctx context.Context, run api.RunRequest, arg string, merge bool) error {
	if run.Run == "" && len(arg) >= 4 && strings.Trim(arg, "0123456789abcdef") == "" {
		return core.Invalidf(
			"%s looks like a run's id; say what to change as well: %s",
			arg,
			l.command("revise", arg, "TEXT"),
		)
	}
	revision, err := l.readText("the revision", arg)
	if err != nil {
		return err
	}
	c, before, err := l.find(ctx, run)
	if err != nil {
		return err
	}
	status, err := api.Revise.Do(ctx, c, api.ReviseRequest{Run: string(before.Trace), Text: revision, Merge: merge})
	if err != nil {
		return err
	}
	return l.followRun(ctx, c, status, before.Seq)
}
