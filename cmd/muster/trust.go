package main

import (
	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/config"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// trustResult is what trust --json prints.
type trustResult struct {
	Accepted bool   `json:"accepted"` // Accepted is false if nothing was waiting to be trusted.
	Path     string `json:"path,omitempty"`
	Text     string `json:"text,omitempty"`
}

func trustCommand(a *app) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "trust",
		Short: "Accept this repository's muster.yaml and agent settings",
		Long: `Accept this repository's muster.yaml and its settings for agents, such as .claude/settings.json,
as they now are, and show what was accepted. A file that names commands or loosens permissions is not
used until then, since it may have come with a clone. Any change to it needs trust again.`,
		Example: "  muster trust",
		Args:    between(0, 0),
		RunE:    func(*cobra.Command, []string) error { return trustRepository(a) },
	})
}

// configSource says where the configuration files are. It does not need the daemon.
func configSource(a *app) (config.Source, error) {
	c, err := a.client()
	if err != nil {
		return config.Source{}, err
	}
	return config.Source{
		Repo:    c.Paths.Repo,
		State:   c.Paths.State,
		Env:     c.Caller.Env,
		Options: core.Options{Config: c.Caller.Config},
	}, nil
}

// pendingTrust returns where the configuration is, and the files that await trust, or nil if none does. Those are
// muster.yaml and the agents' settings. An UntrustedError describes them together, with their text.
func pendingTrust(a *app) (config.Source, *config.UntrustedError, error) {
	src, err := configSource(a)
	if err != nil {
		return src, nil, err
	}
	untrusted, err := config.PendingTrust(src)
	return src, untrusted, err
}

func trustRepository(a *app) error {
	src, untrusted, err := pendingTrust(a)
	if err == nil && untrusted != nil {
		err = config.Trust(src, untrusted.Digest)
	}
	switch {
	case err != nil:
		return err
	case a.json && untrusted == nil:
		return a.printJSON(trustResult{})
	case a.json:
		return a.printJSON(trustResult{Accepted: true, Path: untrusted.Path, Text: untrusted.Text})
	case untrusted == nil:
		a.say("Nothing to accept: no file here awaits trust.")
	default:
		a.say("Accepted %s, which says:\n%s", cleanLine(untrusted.Path), blockQuote(untrusted.Text, text.ShowInvisible))
	}
	return nil
}

// askTrust shows the files that await trust, and accepts them if the person says so.
func askTrust(a *app) error {
	src, untrusted, err := pendingTrust(a)
	if err != nil || untrusted == nil {
		return err
	}
	if cfg, err := config.Load(src); err == nil && cfg.Untrusted == nil {
		return nil // The files are settings of agents that the run does not use.
	}
	content := blockQuote(untrusted.Text, text.ShowInvisible)
	a.note("%s names commands or loosens permissions:\n%s", cleanLine(untrusted.Path), content)
	if confirmed := a.confirm("Trust it?"); !confirmed {
		return untrusted // As an error, it tells the person to run `muster trust`.
	}
	return config.Trust(src, untrusted.Digest)
}
