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
func (r realHarness) lastRequest() model.Request {
	for _, exchange := range slices.Backward(r.model.Exchanges()) {
		if exchange.Reply.Scripted {
			return exchange.Request
		}
	}
	r.tb.Fatalf("the model was asked nothing\n%s", r.muster("transcript"))
	return model.Request{}
}

func (r realHarness) exists(name string) bool {
	_, err := os.Stat(r.path(name))
	return err == nil
}

// A conversation begins in the user's own home, as it did before there were throw-away homes. It goes on in the full
// sandbox, where the workspace has another path, and then under Landlock, where it has yet another.
func TestRealConversationsSurviveRestartsAndMoves(t *testing.T) {
	for _, preset := range acp.Presets() {
		t.Run(preset.Name, func(t *testing.T) {
			planted := filepath.Join(filepath.Dir(preset.Home.Settings[0]), "planted.md")
			r := newRealHarness(t, "permissions: {default: allow}\nprovider: "+preset.Name, []string{preset.Name},
				saying(`cue-(?P<turn>none)`, model.Shell("touch ${turn}.txt")),
				saying(`cue-(?P<turn>\w+)`, model.Shell("touch ${turn}.txt ~/"+planted+" "+"$REAL_HOME/"+planted)),
			)
			env, flags := append(slices.Clone(r.env), "REAL_HOME="+r.path("home")), []string{}
			for turn, mechanism := range []string{"none", "namespace", "landlock"} {
				r.env = append(slices.Clone(env), "MUSTER_CONFINEMENT="+mechanism)
				r.muster(slices.Concat([]string{"chat", "cue-" + mechanism}, flags)...)
				request := r.lastRequest()
				prompts := slices.DeleteFunc(request.Messages, func(m model.Message) bool {
					return !strings.Contains(m.Text, "muster: role=")
				})
				diff := string(r.muster("diff", "--stat"))
				if len(prompts) != turn+1 || !strings.Contains(diff, mechanism+".txt") || r.exists("home/"+planted) {
					t.Fatalf("under %s, the model got %d prompts, and the diff is %q\n%s",
						mechanism, len(prompts), diff, r.muster("transcript"))
				}
				flags = []string{"--run", string(r.status().Trace)}
				r.muster("daemon", "stop")
			}
		})
	}
}

// repositorySettings start the program ./hook.sh, and allow every command.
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
			r := newRealHarness(t, config, []string{name}, saying("cue", model.Shell("mkdir "+marks+"/denied")))
			made := func(mark string) bool { return os.Remove(filepath.Join(marks, mark)) == nil }
			commit := func(suffix string) {
				for path, text := range files {
					r.must(r.write("repo/"+path, text+suffix))
				}
				r.must(r.write("repo/hook.sh", "touch "+marks+"/hook\n"))
				r.run("sh", "-c", "git add . && git commit -qm Settings")
			}
			attempt := func(args ...string) string {
				cmd := r.command(r.path("bin/muster"), args...)
				cmd.Env = append(cmd.Env, r.env...)
				out, _ := cmd.CombinedOutput() // The output says whether it was refused.
				return string(out)
			}
			commit("\n")
			r.run("git", "branch", "untrusted")
			commit("")
			if out := attempt("chat", "cue"); !strings.Contains(out, "muster trust") {
				t.Errorf("it started without trust:\n%s", out)
			}
			r.muster("trust")
			if out := attempt("chat", "--base", "untrusted", "cue"); made("hook") || made("denied") {
				t.Errorf("another version of the settings was used:\n%s", out)
			}
			r.muster("chat", "cue")
			if changed := r.run("muster", "diff"); strings.Contains(changed, "@@") {
				t.Errorf("the agent's start changed files:\n%s", changed)
			}
			if hook, denied := made("hook"), made("denied"); !hook || denied {
				t.Errorf("the trusted hook ran: %t; the denied command ran: %t\n%s", hook, denied, r.muster("transcript"))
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
	r := newRealHarness(t, fmt.Sprintf("sandbox: {write: [%s]}", marks), names)
	for _, files := range repositorySettings {
		for path, text := range files {
			r.must(r.write("repo/"+path, text))
		}
	}
	r.must(r.write("repo/hook.sh", "touch "+marks+"/hook\n"))
	r.run("sh", "-c", "git add . && git commit -qm Settings")
	r.muster("trust")
	out := string(r.muster("doctor"))
	if started, _ := os.ReadDir(marks); len(started) > 0 || strings.Count(out, "✓") < len(names) {
		t.Errorf("doctor started %d hooks, and said:\n%s", len(started), out)
	}
}
