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

const (
	completionTimeout = 2 * time.Second
	maxCompletedRuns  = 30
)

// completer lists what could be typed next, given the arguments so far.
type completer func(cmd *cobra.Command, args []string) []cobra.Completion

// positions completes the first argument with the first completer, the second with the second, and so on.
func positions(completers ...completer) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) >= len(completers) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return completers[len(args)](cmd, args), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func completeFlag(cmd *cobra.Command, name string, from completer) {
	complete := func(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return from(cmd, args), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
	must(cmd.RegisterFlagCompletionFunc(name, complete))
}

// disableFileCompletion keeps the shell from offering file names for flags whose value is not a file.
func disableFileCompletion(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		valueName, _ := pflag.UnquoteUsage(f) // It is empty for a flag that takes no value.
		_, hasCompletion := cmd.GetFlagCompletionFunc(f.Name)
		if !hasCompletion && valueName != "" && valueName != "FILE" {
			completeFlag(cmd, f.Name, oneOf())
		}
	})
	for _, sub := range cmd.Commands() {
		disableFileCompletion(sub)
	}
}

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

func completion[T ~string](word T, about string) cobra.Completion {
	return cobra.CompletionWithDesc(line(word), text.Line(about, 60))
}

// completions lists the ids and options that the shell can offer. It asks the daemon for them.
type completions struct{ app *app }

// complete returns the completions for the current repository.
func (a *app) complete() completions { return completions{app: a} }

func (c completions) runIDs(cmd *cobra.Command, _ []string) (ids []cobra.Completion) {
	for _, s := range queryQuietly(cmd, c.app, api.Runs, api.RunsRequest{Limit: maxCompletedRuns}) {
		ids = append(ids, completion(s.Trace.Short(), string(s.State)+": "+s.Goal))
	}
	return ids
}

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
