package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui"
)

// uiCommand returns the root command. With no subcommand it opens the UI.
func uiCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "muster",
		Short: "Run a team of coding agents, and get back a checked branch",
		Long: `muster takes a goal, runs a team of the coding agents that you already have, and hands
back a branch on which the checks really passed. It asks only what needs a person.

On its own, it opens the terminal UI on this repository, or outside one on all of them.
RUN is any unique prefix of a run's id; left out, it is the newest run.
Settings go in the repository's muster.yaml, or for all of them in ~/.config/muster/config.yaml.`,
		Example: `  muster demo
  muster run "Add rate limiting to the API"
  muster -C ~/src/shop`,
		RunE: func(cmd *cobra.Command, _ []string) error { return runUI(cmd.Context(), a) },
	}
}

// runUI shows the UI until the person leaves it. Outside a repository, the UI shows every repository.
func runUI(ctx context.Context, a *app) error {
	if !a.interactive() {
		return core.Invalidf("the UI needs a terminal; `muster --help` lists the commands that do not")
	}
	c, err := a.connect(ctx)
	if outsideRepository(err) {
		home, err := api.StateHome()
		if err != nil {
			return err
		}
		return tui.Home(ctx, home)
	}
	if err != nil {
		return err
	}
	lastViewed, err := tui.Run(ctx, c, tui.Options{})
	if err != nil || lastViewed == "" {
		return err
	}
	status, err := api.Status.Query(ctx, c, api.RunRequest{Run: string(lastViewed)})
	if err != nil {
		return err
	}
	return printOutcome(ctx, a, c, status)
}
