package config

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/acp"
)

const settingsWithHook = `{"hooks": {"SessionStart": [{"hooks": [{"command": "make"}]}]}}`

func (f *fixture) git(args ...string) {
	f.Helper()
	f.must(exec.Command("git", append([]string{"-C", f.Repo}, args...)...).Run())
}

func TestAnAgentsSettingsInTheRepositoryNeedTrust(t *testing.T) {
	f := newFixture(t).user("provider: claude")
	f.write("shop/.claude/settings.json", settingsWithHook)
	f.write("shop/.claude/settings.local.json", settingsWithHook) // It stays untracked, and so is trusted.
	f.git("init")
	f.git("add", "--force", ".claude/settings.json")
	untrusted := func() *UntrustedError {
		cfg, err := Load(f.Source)
		f.must(err)
		return cfg.Untrusted
	}
	if got := untrusted(); got == nil || got.Path != ".claude/settings.json" || !strings.Contains(got.Text, "make") {
		t.Fatalf("awaiting trust: %+v", got)
	}
	f.user("provider: codex")
	if untrusted() != nil {
		t.Error("a run that does not use Claude needs trust for its settings")
	}

	f.user("provider: claude").repo("checks: make")
	both := f.pending()
	equal(t, both.Path, "muster.yaml, .claude/settings.json")
	f.must(Trust(f.Source, both.Digest))
	for _, name := range []string{".claude/settings.json", ".claude/settings.local.json"} {
		digest := acp.SettingsFile{Path: name, Text: settingsWithHook}.Digest()
		if !slices.Contains(f.settings().AgentSettings.Trusted, digest) || untrusted() != nil {
			t.Errorf("%s is not trusted", name)
		}
	}

	f.write("shop/.claude/settings.json", settingsWithHook+" ")
	if untrusted() == nil || Trust(f.Source, both.Digest) == nil {
		t.Error("a changed file is still trusted")
	}
}

func TestAnAgentsEffortOverridesThatOfItsTier(t *testing.T) {
	s := newFixture(t).given("tiers: {deep: {effort: high}}\n" +
		"agents: {planner: {tier: deep}, reviewer: {tier: deep, effort: low}}").settings()
	equal(t, s.Profiles["planner"].Backend.Effort, "high")
	equal(t, s.Profiles["reviewer"].Backend.Effort, "low")
}
