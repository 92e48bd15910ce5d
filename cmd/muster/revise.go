package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

func reviseCommand(a *app) *cobra.Command {
	follower := &runFollower{app: a}
	var req api.ReviseRequest
	var attach []string
	cmd := follower.withFlags(&cobra.Command{
		Use:   "revise [RUN] TEXT",
		Short: "Reopen an ended run with more to do",
		Long: `Reopen an ended run on its branch, with any commits that you added there. The
planner gets TEXT and submits more tasks. One ordinary task that needs no new command
starts without your approval. With --task, TEXT goes straight to that task's executor,
in the session that it worked in, and then to the checks and a review. The run keeps
its options and the configuration that it began with; fork reads that afresh. With - as
TEXT, it is read from standard input.

When apply finds that your branch has moved too far, --merge has an executor merge it
into the run's and resolve the conflicts, with TEXT as advice. No planner is asked.

` + followHelp,
		Example: `  muster revise "Return Retry-After with the 429"
  muster revise --task limiter "Round the delay up"
  muster revise 3f2a - < review.md`,
		Args:              between(1, 2),
		ValidArgsFunction: completeArgs(a.complete().runIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			var err error
			req.Attachments, err = readAttachments(a, attach)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("task") && req.Task == "" {
				return core.Invalidf("--task is empty: name a task, or leave the flag out to ask the planner")
			}
			last := len(args) - 1 // TEXT is the last argument, and RUN may come before it.
			return follower.revise(cmd.Context(), runArg(args[:last]), args[last], req)
		},
	})
	cmd.Flags().BoolVar(&req.Merge, "merge", false, "merge your current branch into the run's, in place of a new plan")
	cmd.Flags().StringVar((*string)(&req.Task), "task", "", "go straight to the executor of the task with this `ID`")
	completeFlag(cmd, "task", a.complete().taskIDs)
	attachFlag(cmd, &attach)
	return cmd
}

// looksLikeRunID reports whether a word is four or more hexadecimal digits.
func looksLikeRunID(word string) bool {
	return len(word) >= 4 && strings.Trim(word, "0123456789abcdef") == ""
}

func (r *runFollower) revise(ctx context.Context, run api.RunRequest, textArg string, req api.ReviseRequest) error {
	if run.Run == "" && looksLikeRunID(textArg) {
		return core.Invalidf(
			"%s looks like a run's id; say what to change as well: %s",
			textArg,
			r.command("revise", textArg, "TEXT"),
		)
	}
	revision, err := readText(r.app, "the revision", textArg)
	if err != nil {
		return err
	}
	c, before, err := r.findRun(ctx, run)
	if err != nil {
		return err
	}
	req.Run, req.Text = string(before.Trace), revision
	status, err := api.Revise.Do(ctx, c, req)
	if err != nil {
		return err
	}
	return r.followRun(ctx, c, status, before.Seq)
}
