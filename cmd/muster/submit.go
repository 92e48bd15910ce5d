package main

import (
	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/core"
)

func submitCommand(a *app) *cobra.Command {
	var (
		toPlanner bool
		extraGoal string
	)
	follower := &runFollower{app: a}
	cmd := follower.withFlags(&cobra.Command{
		Use:   "submit [RUN]",
		Short: "Have the work of a conversation checked, reviewed and merged",
		Long: `Send the work of a conversation through the checks, the proof and a review, with what
you said as the goal. The agent is asked to describe its work, and mends what is found.
With --to-planner, the planner takes over a job that has grown. The first task of its
plan starts from the conversation's files.

` + followHelp,
		Example: `  muster submit && muster apply
  muster submit 3f2a --to-planner --text "Do the same for the other services"`,
		Args:              between(0, 1),
		ValidArgsFunction: completeArgs(a.complete().runIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			var command core.Command = core.SubmitChat{}
			if toPlanner {
				command = core.PlanChat{Text: extraGoal}
			} else if extraGoal != "" {
				return core.Invalidf("--text goes with --to-planner; `%s` tells the agent more", a.command("chat", "--run"))
			}
			ctx := cmd.Context()
			c, before, err := a.findRun(ctx, runArg(args))
			if err != nil {
				return err
			}
			status, err := c.Command(ctx, string(before.Trace), command)
			if err != nil {
				return err
			}
			return follower.followRun(ctx, c, status, before.Seq)
		},
	})
	cmd.Flags().BoolVar(&toPlanner, "to-planner", false, "hand the conversation to the planner")
	cmd.Flags().StringVar(&extraGoal, "text", "", "with --to-planner, `TEXT` to add to the goal")
	return cmd
}
