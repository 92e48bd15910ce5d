package main

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// This file tells the shell what to offer when the person presses Tab.

const (
	completionTimeout    = 2 * time.Second // The shell waits this long for the daemon.
	maxOfferedRuns       = 30              // Only this many of the newest runs are offered.
	maxDescriptionLength = 60              // The description beside an offered word is cut to this length.
)

// completer lists what could be typed next, given the arguments so far.
type completer func(cmd *cobra.Command, args []string) []cobra.Completion

// completeArgs completes the first argument with the first completer, the second with the second, and so on.
func completeArgs(completers ...completer) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) >= len(completers) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return completers[len(args)](cmd, args), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

// completeFlag makes the shell complete the value of the named flag with what offer lists.
func completeFlag(cmd *cobra.Command, name string, offer completer) {
	complete := func(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return offer(cmd, args), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
	must(cmd.RegisterFlagCompletionFunc(name, complete))
}

// disableFileCompletion keeps the shell from offering file names for flags whose value is not a file.
func disableFileCompletion(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		valueName, _ := pflag.UnquoteUsage(f) // It is empty for a flag that takes no value.
		_, hasCompletion := cmd.GetFlagCompletionFunc(f.Name)
		if !hasCompletion && valueName != "" && valueName != "FILE" {
			completeFlag(cmd, f.Name, oneOf()) // This offers nothing.
		}
	})
	for _, sub := range cmd.Commands() {
		disableFileCompletion(sub)
	}
}

// oneOf returns a completer that offers a fixed list of words.
func oneOf(words ...string) completer {
	return func(*cobra.Command, []string) []cobra.Completion { return words }
}

// queryQuietly calls the daemon for a completion. On an error or after a short wait it returns the zero value, and
// prints nothing. It starts no daemon in a repository that has never had one.
func queryQuietly[Req, Reply any](cmd *cobra.Command, a *app, endpoint api.Call[Req, Reply], req Req) (reply Reply) {
	c, err := a.client()
	if err != nil {
		return reply
	}
	if _, err := os.Stat(c.Paths.State); err != nil {
		return reply
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	reply, _ = call(ctx, a, endpoint, req)
	return reply
}

// completion returns a word to offer, with the description that the shell shows beside it.
func completion[T ~string](word T, description string) cobra.Completion {
	return cobra.CompletionWithDesc(cleanLine(word), text.Line(description, maxDescriptionLength))
}

// completions lists the ids and options that the shell can offer. It asks the daemon for them.
type completions struct{ app *app }

// complete returns the completions for the current repository.
func (a *app) complete() completions { return completions{app: a} }

func (c completions) runIDs(cmd *cobra.Command, _ []string) (ids []cobra.Completion) {
	for _, s := range queryQuietly(cmd, c.app, api.Runs, api.RunsRequest{Limit: maxOfferedRuns}) {
		ids = append(ids, completion(s.Trace.Short(), string(s.State)+": "+s.Goal))
	}
	return ids
}

// taskIDs lists the tasks of the run that the first argument names, or else those of the newest run.
func (c completions) taskIDs(cmd *cobra.Command, args []string) (ids []cobra.Completion) {
	for _, t := range queryQuietly(cmd, c.app, api.Status, runArg(args)).Tasks {
		ids = append(ids, completion(t.ID, t.Title))
	}
	return ids
}

func (c completions) itemIDs(cmd *cobra.Command, _ []string) (ids []cobra.Completion) {
	for _, item := range queryQuietly(cmd, c.app, api.Inbox, api.None{}) {
		ids = append(ids, completion(item.ID, string(item.Kind)+": "+item.Title))
	}
	return ids
}

// itemOptions lists the options of the inbox item that the first argument names.
func (c completions) itemOptions(cmd *cobra.Command, args []string) (options []cobra.Completion) {
	for _, item := range queryQuietly(cmd, c.app, api.Inbox, api.None{}) {
		if item.ID == core.ItemID(args[0]) {
			for _, option := range item.Options {
				options = append(options, completion(option, helpFor(item.Item, option).purpose))
			}
		}
	}
	return options
}

func presetNames(*cobra.Command, []string) (names []cobra.Completion) {
	for _, preset := range acp.Presets() {
		names = append(names, preset.Name)
	}
	return names
}
