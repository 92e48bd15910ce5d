package main

import (
	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/config"
)

// initResult is what init --json prints.
type initResult struct {
	Path string `json:"path"`
}

func initCommand(a *app) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:        "init",
		Short:      "Write a muster.yaml for this repository",
		SuggestFor: []string{"config", "configure", "settings", "setup"},
		Long: `Write a short muster.yaml with the checks and the setup that this repository's own files
suggest, and trust it. An existing file is never overwritten.

Your own settings, for every repository, go in ~/.config/muster/config.yaml. They have the same form.`,
		Example: "  muster init",
		Args:    between(0, 0),
		RunE:    func(*cobra.Command, []string) error { return writeConfig(a) },
	})
}

func writeConfig(a *app) error {
	src, err := configSource(a)
	if err != nil {
		return err
	}
	path, err := config.Init(src)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.printJSON(initResult{Path: path})
	}
	a.say("Wrote %s. Read its checks: they decide what counts as done.\n", shellWord(path))
	a.table([][]string{a.commandRow("after any change to it", "trust"), a.commandRow("start a run", "run", "GOAL")})
	return nil
}
