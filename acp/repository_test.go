package acp

import (
	"os"
	"path/filepath"
	"testing"
)

func writeFiles(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
}

func TestWhichRepositorySettingsNeedTrust(t *testing.T) {
	for _, c := range []struct {
		preset, name, text string
		needsTrust         bool
	}{
		{"claude", ".claude/settings.json", `{"hooks": {"Stop": [{"command": "x"}]}}`, true},
		{"claude", ".claude/settings.json", `{"permissions": {"allow": ["Bash"]}}`, true},
		{"claude", ".claude/settings.json", `{"somethingNew": 1}`, true},
		{"claude", ".claude/settings.json", `{"model": "a", "hoo\u006bs": 1}`, true},
		{"claude", ".claude/settings.json", `{"cut short`, true},
		{"claude", ".claude/settings.json", `{"$schema": "x", "permissions": {"allow": [], "deny": ["Bash"]}}`, false},
		{"claude", ".mcp.json", `{"mcpServers": {"a": {"command": "x"}}}`, true},
		{"claude", ".mcp.json", `{"mcpServers": {}}`, false},
		{"claude", ".claude/agents/a.md", "---\nname: a\ntools:\n  - Read\nhooks:\n  Stop: x\n---\nText", true},
		{"claude", ".claude/agents/a.md", "---\r\n--x: 1\r\n{\"mcpServers\": {}}\r\n---\r\nText", true},
		{"claude", ".claude/skills/a/SKILL.md", "---\nname: a\n---\nOn git hooks: be careful.", false},
		{"claude", "CLAUDE.md", "hooks: x", false},
		{"codex", ".codex/config.toml", "[mcp_servers.a]\ncommand = 'x'", true},
		{"codex", ".codex/config.toml", "model = 'a'", false},
		{"gemini", ".gemini/settings.json", `{"tools": {"allowed": ["run_shell_command"]}}`, true},
		{"gemini", ".env", "GEMINI_SANDBOX_PROXY_COMMAND=x", true},
		{"gemini", ".env", "PORT=3000", false},
		{"opencode", "opencode.jsonc", `{"mcp": {"a": {}, "b": {"command": ["x"]}}} // ours`, true},
		{"opencode", ".opencode/plugin/a.ts", `export default {}`, true},
		{"qwen", ".qwen/settings.json", `{"permissions": {"allow": ["Bash"]}}`, true},
		{"copilot", ".github/hooks/a.json", `{"version": 1}`, true},
		{"kilo", "opencode.json", `{"plugin": ["x"]}`, true},
		{"pi", ".pi/extensions/a.ts", `export default () => {}`, true},
		{"codex", ".claude/settings.json", `{"hooks": 1}`, false},
	} {
		dir := t.TempDir()
		writeFiles(t, dir, map[string]string{c.name: c.text})
		preset, _ := Lookup(c.preset)
		found := preset.Repository.Find(dir)
		if (len(found) > 0) != c.needsTrust {
			t.Errorf("%s finds %q in %s: %s\nwant it to need trust: %t", c.preset, found, c.name, c.text, c.needsTrust)
		}
	}
}

func TestALoopOfLinksInTheSettingsNeedsTrust(t *testing.T) {
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{".claude/skills/a.md": ""})
	// With two links, the number of folders doubles at each level, and soon passes maxSearchedFolders.
	for _, name := range []string{"left", "right"} {
		must(t, os.Symlink(".", filepath.Join(dir, ".claude/skills", name)))
	}
	preset, _ := Lookup("claude")
	if found := preset.Repository.Find(dir); len(found) != 1 || !preset.Repository.Includes(found[0]) {
		t.Errorf("found %q, want one entry that Includes accepts", found)
	}
}

func TestAnAgentThatCannotIgnoreUntrustedSettingsIsNotLaunched(t *testing.T) {
	for _, preset := range Presets() {
		env := []string{"HOME=" + t.TempDir()}
		launch, err := preset.Launch(LaunchOptions{Scratch: t.TempDir(), Env: env, Untrusted: "settings.json"})
		canIgnore := preset.ignoreRepository != nil
		if canIgnore != (err == nil) || (canIgnore && launch.Notices == nil) {
			t.Errorf("%s gave %v and the notices %q; want a notice if it can ignore the file, or else an error",
				preset.Name, err, launch.Notices)
		}
	}
}
