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
	runsOffered       = 30
)

// A source lists what could be typed next, given the arguments so far.
type source func(cmd *cobra.Command, args []string) []cobra.Completion

// positions completes each argument from its own source.
func positions(sources ...source) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) >= len(sources) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return sources[len(args)](cmd, args), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func completeFlag(cmd *cobra.Command, name string, from source) {
	must(
		cmd.RegisterFlagCompletionFunc(
			name,
			func(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
				return from(cmd, args), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
			},
		),
	)
}

// offerNoStrayFiles keeps the shell from listing files for a flag that takes none.
func offerNoStrayFiles(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		takes, _ := pflag.UnquoteUsage(f)
		if _, completed := cmd.GetFlagCompletionFunc(f.Name); !completed && takes != "" && takes != "FILE" {
			completeFlag(cmd, f.Name, oneOf())
		}
	})
	for _, sub := range cmd.Commands() {
		offerNoStrayFiles(sub)
	}
}

func oneOf(words ...string) source {
	return func(*cobra.Command, []string) []cobra.Completion { return words }
}

// peek is a call for a completion. It gives up quickly and in silence, and
// starts no daemon for a repository that has never had one.
func peek[Req, Reply any](cmd *cobra.Command, a *app, endpoint api.Call[Req, Reply], req Req) (reply Reply) {
	c, err := a.client()
	if err == nil {
		_, err = os.Stat(c.Paths.State)
	}
	if err != nil {
		return reply
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	reply, _ = call(ctx, a, endpoint, req)
	return reply
}

func offer[T ~string](word T, about string) cobra.Completion {
	return cobra.CompletionWithDesc(line(word), text.Line(about, 60))
}

func (a *app) runIDs(cmd *cobra.Command, _ []string) (ids []cobra.Completion) {
	for _, s := range peek(cmd, a, api.Runs, api.RunsRequest{Limit: runsOffered}) {
		ids = append(ids, offer(s.Trace.Short(), string(s.State)+": "+s.Goal))
	}
	return ids
}

func (a *app) taskIDs(cmd *cobra.Command, args []string) (ids []cobra.Completion) {
	for _, t := range peek(cmd, a, api.Status, runArg(args)).Tasks {
		ids = append(ids, offer(t.ID, t.Title))
	}
	return ids
}

func (a *app) itemIDs(cmd *cobra.Command, _ []string) (ids []cobra.Completion) {
	for _, item := range peek(cmd, a, api.Inbox, api.None{}) {
		ids = append(ids, offer(item.ID, string(item.Kind)+": "+item.Title))
	}
	return ids
}

func (a *app) itemOptions(cmd *cobra.Command, args []string) (options []cobra.Completion) {
	for _, item := range peek(cmd, a, api.Inbox, api.None{}) {
		if item.ID == core.ItemID(args[0]) {
			for _, option := range item.Options {
				options = append(options, offer(option, meaningOf(item.Item, option).purpose))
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
