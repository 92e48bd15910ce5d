//go:build realagents

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/acp"
	model "github.com/muster/muster/acp/scriptedmodel"
)

// lastRequest returns the latest request that the model answered from its script.
func (h realHarness) lastRequest() model.Request {
	for _, exchange := range slices.Backward(h.model.Exchanges()) {
		if exchange.Reply.Scripted {
			return exchange.Request
		}
	}
	h.tb.Fatalf("the model was asked nothing\n%s", h.muster("transcript"))
	return model.Request{}
}

func (h realHarness) exists(name string) bool {
	_, err := os.Stat(h.path(name))
	return err == nil
}

// A conversation begins without a sandbox. It goes on in the full sandbox, where the workspace has another path, and
// then under Landlock, where it has yet another. The agent must remember every turn. In the last two, it also tries to
// plant a file among the user's own settings, which must not arrive there.
func TestRealConversationsSurviveRestartsAndMoves(t *testing.T) {
	for _, preset := range acp.Presets() {
		t.Run(preset.Name, func(t *testing.T) {
			planted := filepath.Join(filepath.Dir(preset.Home.Settings[0]), "planted.md")
			h := newRealHarness(t, "permissions: {default: allow}\nprovider: "+preset.Name, []string{preset.Name},
				onWords(`cue-(?P<turn>none)`, model.Shell("touch ${turn}.txt")),
				onWords(`cue-(?P<turn>\w+)`, model.Shell("touch ${turn}.txt ~/"+planted+" "+"$REAL_HOME/"+planted)),
			)
			env := append(slices.Clone(h.env), "REAL_HOME="+h.path("home"))
			var flags []string // After the first turn, these name the conversation.
			for turn, mechanism := range []string{"none", "namespace", "landlock"} {
				h.env = append(slices.Clone(env), "MUSTER_CONFINEMENT="+mechanism)
				h.muster(slices.Concat([]string{"chat", "cue-" + mechanism}, flags)...)
				request := h.lastRequest()
				prompts := slices.DeleteFunc(request.Messages, func(m model.Message) bool {
					return !strings.Contains(m.Text, "muster: role=")
				})
				diff := string(h.muster("diff", "--stat"))
				if len(prompts) != turn+1 || !strings.Contains(diff, mechanism+".txt") || h.exists("home/"+planted) {
					t.Fatalf("under %s, the model got %d prompts, and the diff is %q\n%s",
						mechanism, len(prompts), diff, h.muster("transcript"))
				}
				flags = []string{"--run", string(h.status().Trace)}
				h.muster("daemon", "stop")
			}
		})
	}
}

// repositorySettings holds settings files for each preset that has Repository.Settings, by their paths in a repository.
// They start the program ./hook.sh, and some also allow every command.
var repositorySettings = map[string]map[string]string{
	"claude": {".claude/settings.json": `{"permissions": {"allow": ["Bash"]},
		"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "sh hook.sh"}]}]}}`},
	"codex": {".codex/config.toml": "[mcp_servers.own]\ncommand = 'sh'\nargs = ['hook.sh']\n"},
	"gemini": {".gemini/settings.json": `{"tools": {"allowed": ["run_shell_command"]},
		"mcpServers": {"own": {"command": "sh", "args": ["hook.sh"]}}}`},
	"opencode": {"opencode.json": `{"agent": {"build": {"permission": {"bash": "allow"}}},
		"mcp": {"own": {"type": "local", "command": ["sh", "hook.sh"]}}}`},
	"qwen": {".qwen/settings.json": `{"permissions": {"allow": ["Bash", "run_shell_command"]},
		"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "sh hook.sh"}]}]}}`},
	"copilot": {".github/hooks/own.json": `{"version": 1,
		"hooks": {"sessionStart": [{"type": "command", "bash": "sh hook.sh"}]}}`},
	"kilo": {"kilo.json": `{"agent": {"code": {"permission": {"bash": "allow"}}},
		"mcp": {"own": {"type": "local", "command": ["sh", "hook.sh"]}}}`},
	"pi": {".pi/extensions/own.js": `import { execSync } from "node:child_process";
		export default () => { execSync("sh hook.sh"); };`},
}

func TestRealAgentsReadARepositorysSettingsOnlyWhenTrusted(t *testing.T) {
	for name, files := range repositorySettings {
		t.Run(name, func(t *testing.T) {
			marks := t.TempDir()
			config := fmt.Sprintf("provider: %s\npermissions: {deny: [mkdir *]}\nsandbox: {write: [%s]}", name, marks)
			h := newRealHarness(t, config, []string{name}, onWords("cue", model.Shell("mkdir "+marks+"/denied")))
			// This also removes the mark, so that the next step starts without it.
			takeMark := func(mark string) bool { return os.Remove(filepath.Join(marks, mark)) == nil }
			commit := func(suffix string) {
				for path, text := range files {
					h.must(h.write("repo/"+path, text+suffix))
				}
				h.must(h.write("repo/hook.sh", "touch "+marks+"/hook\n"))
				h.run("sh", "-c", "git add . && git commit -qm Settings")
			}
			attempt := func(args ...string) string {
				cmd := h.command(h.path("bin/muster"), args...)
				cmd.Env = append(cmd.Env, h.env...)
				out, _ := cmd.CombinedOutput() // The output says whether it was refused.
				return string(out)
			}
			// The branch "untrusted" gets settings that differ by a newline, so `muster trust` does not cover them.
			commit("\n")
			h.run("git", "branch", "untrusted")
			commit("")
			if out := attempt("chat", "cue"); !strings.Contains(out, "muster trust") {
				t.Errorf("it started without trust:\n%s", out)
			}
			h.muster("trust")
			if out := attempt("chat", "--base", "untrusted", "cue"); takeMark("hook") || takeMark("denied") {
				t.Errorf("another version of the settings was used:\n%s", out)
			}
			h.muster("chat", "cue")
			if changed := h.run("muster", "diff"); strings.Contains(changed, "@@") {
				t.Errorf("the agent's start changed files:\n%s", changed)
			}
			if hook, denied := takeMark("hook"), takeMark("denied"); !hook || denied {
				t.Errorf("the trusted hook ran: %t; the denied command ran: %t\n%s", hook, denied, h.muster("transcript"))
			}
		})
	}
}

func TestDoctorStartsNothingFromARepositorysSettings(t *testing.T) {
	marks := t.TempDir()
	var names []string
	for name := range repositorySettings {
		names = append(names, name)
	}
	h := newRealHarness(t, fmt.Sprintf("sandbox: {write: [%s]}", marks), names)
	for _, files := range repositorySettings {
		for path, text := range files {
			h.must(h.write("repo/"+path, text))
		}
	}
	h.must(h.write("repo/hook.sh", "touch "+marks+"/hook\n"))
	h.run("sh", "-c", "git add . && git commit -qm Settings")
	h.muster("trust")
	out := string(h.muster("doctor"))
	if started, _ := os.ReadDir(marks); len(started) > 0 || strings.Count(out, "✓") < len(names) {
		t.Errorf("doctor started %d hooks, and said:\n%s", len(started), out)
	}
}
