package main

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/export"
	"github.com/muster/muster/tui"
)

func replayCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "replay [RUN|FILE]",
		Short: "Open the UI on a past run, at any moment",
		Long: `Open the UI on a run as it stood at any moment: play, step or jump through it. No agent
is started. A FILE is a bundle that export wrote, and needs no repository.`,
		Example:           "  muster replay\n  muster replay 3f2a\n  muster replay limiter.muster",
		Args:              between(0, 1),
		ValidArgsFunction: completeArgs(a.complete().runIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			run := runArg(args)
			path, err := a.absPath(run.Run)
			if err != nil {
				return err
			}
			info, err := os.Stat(path)
			isFile := err == nil && !info.IsDir()
			// A run's id never has a dot, so a name with one means a file, even if that file is missing.
			if isFile || strings.Contains(run.Run, ".") {
				return replayBundle(cmd.Context(), a, path)
			}
			return replayRun(cmd.Context(), a, run)
		},
	}
}

var errReplayTerminal = core.InvalidError("replay needs a terminal; `muster log` and `muster transcript` do not")

func replayBundle(ctx context.Context, a *app, path string) error {
	bundle, err := export.OpenBundle(path)
	if err != nil {
		return err
	}
	defer bundle.Close()
	if !a.interactive() {
		return errReplayTerminal
	}
	return tui.Replay(ctx, bundle)
}

func replayRun(ctx context.Context, a *app, run api.RunRequest) error {
	if !a.interactive() {
		return errReplayTerminal
	}
	c, status, err := a.findRun(ctx, run)
	if err != nil {
		return err
	}
	return tui.ReplayRun(ctx, c, status.Trace)
}
