package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// launch is what run, revise and fork do with a run that they have set going.
type launch struct {
	*app
	detach bool
}

const launchHelp = `On a terminal it opens the UI. Otherwise it prints progress until the run has
ended or needs a person, and exits as wait does. Leaving, by Ctrl-C or by closing
the terminal, never stops the run.`

func (l *launch) withFlags(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVarP(&l.detach, "detach", "d", false, "print the run's id and return at once")
	return l.withJSON(cmd)
}

// attend stays with the run, whose events up to seen are old news.
func (l *launch) attend(ctx context.Context, c *api.Client, s core.Status, seen core.Seq) error {
	if s.LeftOut && seen == 0 {
		l.note("Your uncommitted changes are left out of this run; `muster run --dirty` includes them.")
	}
	if slices.Contains(s.Flags, core.Unconfined) {
		l.note("Agents are unconfined here: they can write wherever you can.")
	}
	switch {
	case l.detach && l.json:
		return l.printJSON(s)
	case l.detach:
		l.say("%s", s.Trace)
		return nil
	case l.interactive():
		return l.await(ctx, c, s.Trace, func(ctx context.Context) (core.Status, error) {
			if _, err := openUI(ctx, c, s.Trace, false); err != nil {
				return s, err
			}
			return api.Status.Query(ctx, c, api.RunRequest{Run: string(s.Trace)})
		})
	}
	return l.await(ctx, c, s.Trace, func(ctx context.Context) (core.Status, error) {
		defer l.tell("")
		return l.progress(c, s.Trace, seen).attached(ctx)
	})
}

// connectTrusted is connect for a command that will use the repository's muster.yaml.
func (a *app) connectTrusted(ctx context.Context) (*api.Client, error) {
	if isTerminal(a.stdin) && isTerminal(a.stderr) {
		if err := a.askTrust(); err != nil {
			return nil, err
		}
	}
	return a.connect(ctx)
}
