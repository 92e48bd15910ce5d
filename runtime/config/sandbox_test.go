package config

import (
	"testing"

	"github.com/muster/muster/runtime/core"
)

func TestTheSandboxsListsAddUp(t *testing.T) {
	w := newFixture(t).user("provider: claude\nsandbox: {hosts: docs.rs, read: [~/data]}")
	w.Options.Config = w.write("other.yaml", "sandbox: {hosts: ['localhost:5432', docs.rs], env: SHOP_*}")
	w.must(SaveSandbox(w.State, core.Sandbox{Write: []string{"/srv/out"}}))
	w.must(SaveSandbox(w.State, core.Sandbox{Hosts: []string{"example.com"}}))
	cfg, err := Load(w.Source)
	w.must(err)
	equal(t, cfg.Settings.Unconfined, false)
	equal(t, cfg.Settings.Sandbox, core.Sandbox{
		Read: []string{"~/data"}, Write: []string{"/srv/out"}, Env: []string{"SHOP_*"},
		Hosts: []string{"docs.rs", "localhost:5432", "example.com"},
	})
}
