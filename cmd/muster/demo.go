package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/muster/demo"
	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui"
)

func demoCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "See a whole run on a sample repository, with no account",
		Long: `See a whole run on a small sample repository. The agents are scripted, so it needs no
account and no network; the workspaces, checks, reviews and merges are real. It
works in a temporary folder, reads none of your settings, and cleans up after itself.

On a terminal it takes about a minute, and you answer the inbox. If the terminal hangs
up, the run goes on and demo attaches to it again. Without a terminal it answers
its own inbox and prints progress.`,
		Example: "  muster demo\n  muster demo | cat",
		Args:    between(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return runDemo(cmd.Context(), a, a.interactive()) },
	}
}

// runDemo shows the demo in a temporary folder, and then stops the demo's daemon and removes the folder. It leaves both
// if the terminal has hung up, or if another `muster demo` is using the folder.
func runDemo(ctx context.Context, a *app, interactive bool) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	folder, err := openDemoFolder(interactive)
	if err != nil {
		return err
	}
	paths, err := api.Locate(folder.Repo())
	if err != nil {
		return err
	}
	c := api.NewClient(paths, folder.Config())
	err = showDemo(ctx, a, c, interactive)
	if interactive && !isTerminal(a.stdin) { // The terminal has hung up, so the next `muster demo` reopens the folder.
		return nil
	}
	if ctx.Err() != nil {
		err = exitInterrupted
	}
	closeErr := folder.Close(func() error {
		_, err := stopDaemon(context.WithoutCancel(ctx), c)
		return err
	})
	return errors.Join(err, closeErr)
}

// openDemoFolder creates the demo's folder. An interactive demo reopens an earlier one's folder, if that is left.
func openDemoFolder(interactive bool) (*demo.Folder, error) {
	if interactive {
		if folder, err := demo.Reopen(); folder != nil || err != nil {
			return folder, err
		}
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return demo.New(interactive, self, scriptedAgent)
}

func showDemo(ctx context.Context, a *app, c *api.Client, interactive bool) error {
	s, err := startDemoRun(ctx, c)
	switch {
	case err != nil:
		return err
	case interactive:
		s, err = showDemoInUI(ctx, c, s)
	default:
		a.say("A demo on a sample repository. The agents are scripted; the checks and merges are real.\n")
		s, err = printDemoProgress(ctx, a, c, s)
		a.say("")
	}
	if err != nil {
		return err
	}
	if s.State.Ended() {
		a.say("%s", headline(s))
		printResult(a, s)
		a.say("")
	}
	a.say("That was a demo. In a repository of your own:\n  muster run \"what you want done\"")
	if !interactive {
		return exitFor(s.State)
	}
	return nil
}

// startDemoRun starts the demo's run, or attaches to it if it has already started.
func startDemoRun(ctx context.Context, c *api.Client) (core.Status, error) {
	if err := c.Connect(ctx); err != nil {
		return core.Status{}, err
	}
	runs, err := api.Runs.Do(ctx, c, api.RunsRequest{Limit: 1})
	switch {
	case err != nil:
		return core.Status{}, err
	case len(runs) > 0:
		return runs[0], c.Reattach(ctx, runs[0].Trace)
	}
	return api.Start.Do(ctx, c, api.StartRequest{Goal: demo.Goal})
}

func showDemoInUI(ctx context.Context, c *api.Client, s core.Status) (core.Status, error) {
	if _, err := tui.Run(ctx, c, tui.Options{Run: string(s.Trace), Demo: true}); err != nil {
		return s, err
	}
	return api.Status.Query(ctx, c, api.RunRequest{Run: string(s.Trace)})
}

// printDemoProgress prints the run's progress, and answers its inbox items in place of a person.
func printDemoProgress(ctx context.Context, a *app, c *api.Client, s core.Status) (_ core.Status, err error) {
	progress := followProgress(a, c, s.Trace, noEventsSeen)
	c.Caller.Actor = core.Person("demo") // The log must not say that the user gave these answers.
	for {
		s, err = progress.untilStoppedOrResume(ctx)
		if err != nil || s.State != core.Blocked {
			return s, err
		}
		items, err := itemsOf(ctx, c, s)
		if err != nil || len(items) == 0 {
			return s, err
		}
		for _, item := range items {
			answer, err := demo.Answer(item.Item)
			if err != nil {
				return s, err
			}
			// No run is named, because the item's id says which run it belongs to.
			if _, err := c.Command(ctx, "", answer); err != nil {
				return s, err
			}
		}
	}
}
