package config

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/acp"
)

const hooks = `{"hooks": {"SessionStart": [{"hooks": [{"command": "make"}]}]}}`

func (w *fixture) git(args ...string) {
	w.Helper()
	w.must(exec.Command("git", append([]string{"-C", w.Repo}, args...)...).Run())
}

func TestAnAgentsSettingsInTheRepositoryNeedTrust(t *testing.T) {
	w := newFixture(t).user("provider: claude")
	w.write("shop/.claude/settings.json", hooks)
	w.write("shop/.claude/settings.local.json", hooks)
	w.git("init")
	w.git("add", "--force", ".claude/settings.json")
	untrusted := func() *UntrustedError {
		cfg, err := Load(w.Source)
		w.must(err)
		return cfg.Untrusted
	}
	if got := untrusted(); got == nil || got.Path != ".claude/settings.json" || !strings.Contains(got.Text, "make") {
		t.Fatalf("awaiting trust: %+v", got)
	}
	w.user("provider: codex")
	if untrusted() != nil {
		t.Error("a run that does not use Claude needs trust for its settings")
	}

	w.user("provider: claude").repo("checks: make")
	both := w.pending()
	equal(t, both.Path, "muster.yaml, .claude/settings.json")
	w.must(Trust(w.Source, both.Digest))
	for _, name := range []string{".claude/settings.json", ".claude/settings.local.json"} {
		digest := acp.SettingsFile{Path: name, Text: hooks}.Digest()
		if !slices.Contains(w.settings().AgentSettings.Trusted, digest) || untrusted() != nil {
			t.Errorf("%s is not trusted", name)
		}
	}

	w.write("shop/.claude/settings.json", hooks+" ")
	if untrusted() == nil || Trust(w.Source, both.Digest) == nil {
		t.Error("a changed file is still trusted")
	}
}

func TestAnAgentsEffortOverridesItsTiers(t *testing.T) {
	s := newFixture(t).given("tiers: {deep: {effort: high}}\n" +
		"agents: {planner: {tier: deep}, reviewer: {tier: deep, effort: low}}").settings()
	equal(t, s.Profiles["planner"].Backend.Effort, "high")
	equal(t, s.Profiles["reviewer"].Backend.Effort, "low")
}
