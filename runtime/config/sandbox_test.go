package config

import (
	"testing"

	"github.com/muster/muster/runtime/core"
)

func TestTheSandboxsListsAddUp(t *testing.T) {
	f := newFixture(t).user("provider: claude\nsandbox: {hosts: docs.rs, read: [~/data]}")
	f.Options.Config = f.write("other.yaml", "sandbox: {hosts: ['localhost:5432', docs.rs], env: SHOP_*}")
	f.must(SaveSandbox(f.State, core.Sandbox{Write: []string{"/srv/out"}}))
	f.must(SaveSandbox(f.State, core.Sandbox{Hosts: []string{"example.com"}}))
	cfg, err := Load(f.Source)
	f.must(err)
	equal(t, cfg.Settings.Unconfined, false)
	equal(t, cfg.Settings.Sandbox, core.Sandbox{
		Read: []string{"~/data"}, Write: []string{"/srv/out"}, Env: []string{"SHOP_*"},
		Hosts: []string{"docs.rs", "localhost:5432", "example.com"},
	})
}
