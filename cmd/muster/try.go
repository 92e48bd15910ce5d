package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// tryOptions are the flags and arguments of muster try.
type tryOptions struct {
	run     api.RunRequest
	command []string
	task    string
	commit  bool   // commit says that --commit was given.
	message string // message is the value of --commit.
	discard bool
}

func tryCommand(a *app) *cobra.Command {
	var o tryOptions
	cmd := &cobra.Command{
		Use:   "try [RUN] [-- COMMAND]",
		Short: "Open a shell, or run a command, on a run's result",
		Long: `Open a shell, or run COMMAND, in a workspace that holds a run's result. It is in the
sandbox, the dependencies are installed, and your browser can reach any port that the
command listens on. Your checkout stays as it is. The exit code is the command's.

Files that you edit there are kept. With --commit they become your own commit on the
run's branch, once the checks have passed on them.`,
		Example: `  muster try
  muster try -- cat README.md
  muster try 3f2a --discard`,
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args, o.command = args[:dash], args[dash:]
			}
			o.run = runArg(args)
			if len(args) > 1 {
				return core.Invalidf("put -- before the command; the usage is %s", cmd.UseLine())
			}
			return between(0, 1)(cmd, args) // This refuses an empty RUN.
		},
		ValidArgsFunction: completeArgs(a.complete().runIDs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			o.commit = cmd.Flags().Changed("commit")
			triesSomething := len(o.command) > 0 || o.task != ""
			commitIsNotAlone := o.commit && (o.discard || triesSomething)
			discardIsNotAlone := o.discard && triesSomething
			if commitIsNotAlone || discardIsNotAlone {
				return core.Invalidf("--commit and --discard each go alone, without a command or --task")
			}
			c, status, err := a.findRun(cmd.Context(), o.run)
			if err != nil {
				return err
			}
			return tryRun(cmd.Context(), a, c, status, o)
		},
	}
	cmd.Flags().StringVar(&o.task, "task", "", "try the latest work of the task with this `ID`")
	cmd.Flags().StringVar(&o.message, "commit", "", "check your edits, and commit them with this `MESSAGE`")
	cmd.Flags().BoolVar(&o.discard, "discard", false, "throw your edits away")
	return cmd
}

// tryRun commits the person's earlier edits, or discards them, or else runs a command on the run's result.
func tryRun(ctx context.Context, a *app, c *api.Client, run core.Status, o tryOptions) error {
	trace := string(run.Trace)
	switch {
	case o.commit:
		handedIn, err := api.HandIn.Do(ctx, c, api.HandInRequest{Run: trace, Message: o.message})
		if err == nil {
			a.say("Your edits passed the checks, and are commit %.12s on %s.", handedIn.Commit, handedIn.Branch)
		}
		return err
	case o.discard:
		_, err := api.DiscardEdits.Do(ctx, c, api.RunRequest{Run: trace})
		if err == nil {
			a.say("The result of run %s has no edits of yours now.", run.Trace.Short())
		}
		return err
	}
	session := trySession{client: c, notices: a.stderr}
	stream := api.Try.Each(ctx, c, api.TaskRequest{Run: trace, Task: core.TaskID(o.task)})
	edits, err := session.run(ctx, stream, o.command)
	printTryEdits(a, run.Trace.Short(), edits)
	return err
}

// printTryEdits says on standard error which files the person edited, and what they can do with the edits.
func printTryEdits(a *app, run string, edits api.TryEdits) {
	if len(edits.Changes) == 0 {
		return
	}
	var paths []string
	for _, change := range edits.Changes {
		paths = append(paths, change.Path)
	}
	lines := []string{"Edited in the workspace: " + cleanLine(joined(paths))}
	if edits.SavedAs != "" {
		lines = append(
			lines,
			fmt.Sprintf("That workspace was temporary, so the edits are saved as commit %.12s.", edits.SavedAs),
		)
	} else {
		lines = append(lines,
			"  "+a.command("try", run, "--commit", "MESSAGE")+"  # check the edits, and commit them on the run's branch",
			"  "+a.command("try", run, "--discard")+"         # throw them away")
	}
	fmt.Fprintln(a.stderr, strings.Join(lines, "\n"))
}
