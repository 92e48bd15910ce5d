package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

func waitCommand(a *app) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "wait [RUN]",
		Short: "Wait until a run has ended or needs a person",
		Long: `Wait until a run has ended or cannot continue without you, and print its state.
The exit code is 3 if it needs you: it is blocked or paused, it is your turn in a
conversation, or its pull request awaits your answer. Otherwise the code is 0 if it
is done, and 1 if it failed or was cancelled. Waiting never resumes a run.`,
		Example: `  muster wait && muster apply
  muster wait 3f2a --json`,
		Args:              between(0, 1),
		ValidArgsFunction: completeArgs(a.complete().runIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			return waitForRun(cmd.Context(), a, runArg(args))
		},
	})
}

func waitForRun(ctx context.Context, a *app, run api.RunRequest) error {
	c, status, err := a.findRun(ctx, run)
	if err != nil {
		return err
	}
	return awaitRun(ctx, a, c, status.Trace, func(ctx context.Context) (core.Status, error) {
		return api.Wait.Query(ctx, c, api.RunRequest{Run: string(status.Trace)})
	})
}
