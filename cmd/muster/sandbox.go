package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/config"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/sandbox"
)

func sandboxCommand(a *app) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "sandbox [-- COMMAND...]",
		Short: "Show what the sandbox allows, or run a command in it",
		Long: `Print what a check may read, write and reach in this repository. With a command, run that
as a check would run: in a throw-away copy of your checkout, inside the sandbox, after install
and setup. muster then exits with the command's exit code.`,
		Example: "  muster sandbox\n  muster sandbox -- go test ./...\n  muster sandbox -- bash",
		RunE: func(cmd *cobra.Command, argv []string) error {
			if len(argv) > 0 && a.json {
				return core.Invalidf("--json prints the policy, and cannot be used with a command")
			}
			if len(argv) > 0 {
				return runInSandbox(cmd.Context(), a, argv)
			}
			return printSandbox(a)
		},
	})
}

// sandboxRequestForCheck returns what a check in this repository asks of the sandbox, and the repository's paths.
func sandboxRequestForCheck(a *app) (sandbox.Request, api.Paths, error) {
	client, err := a.client()
	if err != nil {
		return sandbox.Request{}, api.Paths{}, err
	}
	cfg, err := loadConfig(a, config.Source{Repo: client.Paths.Repo, State: client.Paths.State})
	if err != nil {
		return sandbox.Request{}, api.Paths{}, err
	}
	environment := cfg.Settings.Environment()
	isWithheld := func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(environment.Withheld, name)
	}
	return sandbox.Request{
		Kind:     sandbox.Check,
		Env:      slices.DeleteFunc(os.Environ(), isWithheld),
		Off:      environment.Unconfined,
		Settings: environment.Sandbox,
		Install:  cfg.Settings.Workspace.Install,
		Setup:    cfg.Settings.Workspace.Setup,
	}, client.Paths, nil
}

// printSandbox prints what the sandbox would let a check in this repository read, write and reach.
func printSandbox(a *app) error {
	request, paths, err := sandboxRequestForCheck(a)
	if err != nil {
		return err
	}
	// A policy is always for one workspace, so an empty folder stands in for that.
	dir, err := os.MkdirTemp("", "muster")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	workspace := sandbox.Workspace{
		Dir:      filepath.Join(dir, "work"),
		Tmp:      filepath.Join(dir, "tmp"),
		State:    filepath.Join(dir, "state"),
		Checkout: paths.Repo,
		Private:  []string{paths.Home, config.Dir(request.Env)},
	}
	policy, err := sandbox.New(workspace).Policy(request)
	if err != nil {
		return err
	}
	summary := policy.Summary()
	if a.json {
		return a.printJSON(summary)
	}
	a.say("Sandbox: %s", core.DescribeConfinement(summary.Mechanism))
	if advice := sandbox.Advice(request.Off); advice != "" {
		a.say("%s", advice)
	}
	if summary.Files {
		printWrappedList(a, "Writable: the workspace, and a private /tmp and home. sandbox.write adds:", summary.Write)
		printWrappedList(a, "Toolchains and caches. Your own copies never change:", summary.CopyOnWrite)
		printWrappedList(a, "Readable (sandbox.read adds more). Everything else is hidden:", summary.Read)
	}
	if len(summary.Hosts) > 0 {
		printWrappedList(a, "Hosts (sandbox.hosts adds more). You are asked about any other:", summary.Hosts)
	}
	if !request.Off {
		printWrappedList(a, "Withheld variables (sandbox.env lets one in):", summary.Withheld)
	}
	return nil
}

// printWrappedList prints a heading, and then the entries, with as many on each line as fit.
func printWrappedList(a *app, heading string, entries []string) {
	const width = 100
	a.say("\n%s", heading)
	if len(entries) == 0 {
		entries = []string{"none"}
	}
	row := ""
	for _, entry := range entries {
		if row != "" && len(row)+len(entry) > width {
			a.say("%s", row)
			row = ""
		}
		row += "  " + cleanLine(entry)
	}
	a.say("%s", row)
}

// runInSandbox runs a command in a temporary copy of the checkout, as a check would run.
func runInSandbox(ctx context.Context, a *app, argv []string) error {
	c, err := a.connectTrusted(ctx)
	if err != nil {
		return err
	}
	session := trySession{client: c, notices: a.stderr}
	stream := api.TryCheckout.Each(ctx, c, api.None{})
	_, err = session.run(ctx, stream, argv)
	return err
}
