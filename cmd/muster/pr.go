package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// maxIgnoredShown is how many of the newest comments from people without write access are printed.
const maxIgnoredShown = 5

// pullRequester is `muster pr` with its flags.
type pullRequester struct {
	*app
	request           api.OpenPullParams
	yes, dryRun, stop bool
}

func prCommand(a *app) *cobra.Command {
	p := &pullRequester{app: a}
	cmd := &cobra.Command{
		Use:   "pr [RUN]",
		Short: "Push a run's branch, and open or update its pull request",
		Long: `Show the title and the evidence report, then push the run's branch and open a pull
request. On a terminal it asks first. If the run has a pull request, that one is
updated. muster then follows it: a failed CI job, a review comment or a conflict
comes to your inbox. It never merges the pull request, and never forces a push.

The exit code is 3 if the push has to wait for your answer in the inbox.`,
		Example: `  muster pr --dry-run
  muster pr
  muster pr 3f2a --draft --title "Limit requests for each client"`,
		Args:              between(0, 1),
		ValidArgsFunction: completeArgs(a.complete().runIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			p.request.Run = runArg(args).Run
			if p.stop {
				return p.stopFollowing(cmd.Context())
			}
			return p.open(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&p.request.Title, "title", "", "the pull request's `TITLE`, in place of the report's")
	flags.StringVar(&p.request.Base, "base", "", "the `BRANCH` to merge into, if not the one that the run began on")
	flags.BoolVar(&p.request.Draft, "draft", false, "open it as a draft")
	flags.BoolVarP(&p.yes, "yes", "y", false, "do not ask before pushing")
	flags.BoolVarP(&p.dryRun, "dry-run", "n", false, "only show what would be pushed and posted")
	flags.BoolVar(&p.stop, "stop", false, "stop following the pull request, and leave it as it is")
	return a.withJSON(cmd)
}

func (p *pullRequester) stopFollowing(ctx context.Context) error {
	if p.request.Title != "" || p.request.Base != "" || p.request.Draft || p.dryRun {
		return core.Invalidf("--stop does not go with --title, --base, --draft or --dry-run")
	}
	status, err := call(ctx, p.app, api.StopFollowing, api.RunRequest{Run: p.request.Run})
	if err != nil {
		return err
	}
	if p.json {
		return p.printJSON(status)
	}
	printPull(p.app, status)
	return nil
}

// open shows what would be pushed and posted. Unless this is a dry run, it then opens or updates the pull request. On a
// terminal it asks the person first, unless --yes was given.
func (p *pullRequester) open(ctx context.Context) error {
	c, err := p.connectTrusted(ctx)
	if err != nil {
		return err
	}
	preview, err := api.PreviewPull.Do(ctx, c, p.request)
	if err != nil {
		return err
	}
	if p.dryRun && p.json {
		return p.printJSON(preview)
	}
	p.printPreview(preview)
	if p.dryRun {
		return nil
	}
	mustAsk := !p.yes && isTerminal(p.stdin) && isTerminal(p.stderr)
	if mustAsk {
		if confirmed := p.confirm("Go ahead?"); !confirmed {
			p.note("Nothing was pushed.")
			return exitFailed
		}
	}
	// The daemon pushes only the commit that the preview showed.
	p.request.Run, p.request.Commit = string(preview.Trace), preview.Commit
	status, err := api.OpenPull.Do(ctx, c, p.request)
	if err != nil {
		return err
	}
	return p.awaitPush(ctx, c, status)
}

func (p *pullRequester) printPreview(preview api.PullPreview) {
	p.printProgress("%s\n\n%s\n", cleanLine(preview.Title), blockQuote(preview.Report, text.Clean))
	for _, note := range preview.Notes {
		p.printProgress("! %s", note)
	}
	p.printProgress("%s", preview.Action)
}

// awaitPush waits for the push, which may first need a revision that merges someone else's commits.
func (p *pullRequester) awaitPush(ctx context.Context, c *api.Client, started core.Status) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	status, err := followProgress(p.app, c, started.Trace, started.Seq).untilStoppedOrResume(ctx)
	if ctx.Err() != nil {
		p.note("The push goes on. `%s` stops it.", p.command("pr", started.Trace.Short(), "--stop"))
		return exitInterrupted
	}
	if err == nil {
		err = p.printPushResult(ctx, c, status)
	}
	switch pr := status.PR; {
	case err != nil:
		return err
	case pr.Held || status.State.NeedsPerson(): // Held means that the push waits for the answer to an inbox item.
		return exitNeedsPerson
	case !pr.UpToDate:
		return exitFailed
	}
	return nil
}

func (p *pullRequester) printPushResult(ctx context.Context, c *api.Client, status core.Status) error {
	if p.json {
		return p.printJSON(status)
	}
	printPull(p.app, status)
	items, err := itemsOf(ctx, c, status)
	for _, item := range items {
		p.say("")
		printItem(p.app, item)
	}
	return err
}

// printPull prints the state of a run's pull request, if it has one.
func printPull(a *app, s core.Status) {
	pr := s.PR
	if pr == nil {
		return
	}
	if pr.Number == 0 {
		a.say("\nThere is no pull request yet.")
	} else {
		a.say("\nPull request #%d is %s: %s", pr.Number, pr.State, cleanLine(pr.URL))
	}
	if pr.Note != "" {
		a.say("%s", pr.Note)
	}
	if len(pr.Ignored) == 0 {
		return
	}
	a.say("%s from people without write access, which muster does not act on:", text.Count(len(pr.Ignored), "comment"))
	firstShown := max(0, len(pr.Ignored)-maxIgnoredShown)
	for _, comment := range pr.Ignored[firstShown:] {
		a.say("%s", blockQuote(comment.Author+": "+cleanLine(comment.Body), text.Clean))
	}
}
