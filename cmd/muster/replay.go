package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui"
)

func (a *app) replayCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "replay [RUN]",
		Short:             "Open the UI on a past run, at any moment",
		Long:              "Open the UI on a run as it stood at any moment: play, step or jump through it. No agent\nis started.",
		Example:           "  muster replay\n  muster replay 3f2a",
		Args:              between(0, 1),
		ValidArgsFunction: positions(a.runIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !a.interactive() {
				return core.Invalidf("replay needs a terminal; `muster log` and `muster transcript` do not")
			}
			return a.replayRun(cmd.Context(), runArg(args))
		},
	}
}

func (a *app) replayRun(ctx context.Context, run api.RunRequest) error {
	c, status, err := a.find(ctx, run)
	if err != nil {
		return err
	}
	return tui.ReplayRun(ctx, c, string(status.Trace))
}
