package acp

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

const codexSettings = ".codex/config.toml"

// codexPreset is for OpenAI's Codex, which speaks ACP through an adapter.
func codexPreset() Preset {
	return Preset{
		Name:     "codex",
		Command:  []string{"codex-acp"},
		Packages: []string{"@agentclientprotocol/codex-acp@2.14.1"},
		Client:   "codex",
		Login:    []string{"codex-acp", "cli", "login"},
		Unasked:  "With muster's sandbox off, it edits and runs whatever fits its own sandbox. Otherwise it asks.",

		ReadsByShell: true,

		Home: Home{
			Moved:    []MovedFolder{{Path: ".codex", Variable: "CODEX_HOME"}},
			Settings: []string{codexSettings, ".codex/hooks.json", ".codex/.env"},
			Copied: []string{
				".codex/*.{md,config.toml}",
				".codex/{agents,hooks,models_cache.json,plugins,prompts,rules,skills}",
				".agents/skills",
			},
			RotatingLogin: &RotatingLogin{
				File:         ".codex/auth.json",
				RefreshField: "refresh_token",
				OtherFields:  []string{"access_token", "id_token", "last_refresh"},
				TokenHosts:   []string{"auth.openai.com"},
			},
			Conversations: ".codex/sessions",
			ConversationFiles: func(session string) []string {
				return []string{"*/*/*/rollout-*" + session + ".jsonl*"}
			},
		},
		Access: Access{
			Variables:  []string{"CODEX_*", "OPENAI_*"},
			Hosts:      []string{"api.openai.com", "auth.openai.com", "chatgpt.com"},
			QuietHosts: []string{"ab.chatgpt.com", "*.sentry.io"},
			Services: []Service{
				{Name: "ollama", Hosts: []string{"localhost:11434"}},
				{Name: "lmstudio", Hosts: []string{"localhost:1234"}},
				bedrock("amazon-bedrock"),
			},
		},
		Repository: Repository{
			Instructions: []string{"AGENTS.md", "AGENTS.override.md", ".agents/skills/**"},
			Settings:     []string{".codex/config.toml", ".codex/hooks.json", ".codex/{agents,rules}/**"},
			HarmlessKeys: []string{"model", "model_reasoning_effort", "model_verbosity", "personality"},
		},

		configure: configureCodex,
		ignoreRepository: func(b *launchBuilder) {
			b.mergeIntoEnv("CODEX_CONFIG", jsonAt("untrusted", "projects", b.Dir, "trust_level"))
		},
		quirks: quirks{modelAtLaunch: true},
	}
}

// configureCodex applies the options of one launch. A planner keeps its shell, because Codex has no other way to read a
// file.
func configureCodex(b *launchBuilder) {
	switch {
	case b.Confined:
		// This mode turns Codex's own sandbox off. Inside muster's full sandbox, it would keep commands from reaching
		// muster's proxy. Inside muster's weaker sandboxes, which use Landlock or Seatbelt, it cannot start at all.
		b.out.mode = "agent-full-access"
		// A role that may not run commands, such as a planner, still reads files with commands. Codex would end its turn if
		// one of them were refused. In the full sandbox such a role can do no harm, so there it is not made to ask.
		mustAsk := b.MayRunCommands || !b.FullSandbox
		if mustAsk {
			makeCodexAsk(b)
		}
	case b.MayEdit || b.MayRunCommands:
		// The read-only mode fails a command that writes, such as a test, without asking.
		b.out.mode = "workspace-write"
	default:
		b.out.mode = "read-only"
	}
	b.setenv("INITIAL_AGENT_MODE", b.out.mode)
	if !b.MayRunCommands {
		b.mergeIntoEnv("CODEX_CONFIG", jsonAt("disabled", "web_search"))
	}
	if b.Model != "" {
		b.mergeIntoEnv("CODEX_CONFIG", jsonAt(b.Model, "model"))
	}
	if b.Home != "" {
		turnOffCodexTelemetry(b)
		b.writeFile(b.Home, ".codex/rules/muster.rules", codexDenyRules(b.Deny))
	}
}

// codexWrapper is a script that runs between the adapter and Codex. In each message to Codex, it changes the approval
// policy from "never" to "untrusted", under which Codex asks about every command and edit.
//
// There is no other way to set that policy. The adapter has no mode that asks without Codex's own sandbox, and Codex
// refuses the policy in its settings.
const codexWrapper = `#!/usr/bin/env node
const { MUSTER_CODEX_COMMAND: command, CODEX_PATH: _, ...env } = process.env;
const args = ["-c", "exec " + command + ' "$@"', "sh", ...process.argv.slice(2)];
const codex = require("node:child_process").spawn("/bin/sh", args, { env, stdio: ["pipe", "inherit", "inherit"] });
codex.on("exit", (code) => process.exit(code ?? 1));
codex.stdin.on("error", () => {});
let unfinished = "";
process.stdin.setEncoding("utf8").on("end", () => codex.stdin.end()).on("data", (text) => {
  const lines = (unfinished + text).split("\n");
  unfinished = lines.pop();
  for (const line of lines) {
    codex.stdin.write(line.replace('"approvalPolicy":"never"', '"approvalPolicy":"untrusted"') + "\n");
  }
});
`

// makeCodexAsk has the adapter start Codex through [codexWrapper].
func makeCodexAsk(b *launchBuilder) {
	const variable = "CODEX_PATH" // The adapter starts this program as Codex.
	usersCodex := b.getenv(variable)
	wrapper := b.writeScratch("start-codex.cjs", codexWrapper)
	b.recordError(os.Chmod(wrapper, 0o700))
	b.setenv(variable, wrapper)
	b.out.prepare = func(adapter []string) string {
		command := slices.Concat(adapter, []string{"cli"}) // This runs the Codex that comes with the adapter.
		if usersCodex != "" {
			command = []string{usersCodex}
		}
		// The command is quoted twice: once for the shell that the wrapper starts, and once for this assignment.
		quotedOnce := shellLine(command)
		return "export MUSTER_CODEX_COMMAND=" + shellLine([]string{quotedOnce})
	}
}

// turnOffCodexTelemetry turns telemetry and update checks off in the copy of the user's settings. $CODEX_CONFIG cannot
// do that, because it applies only once a session is open. The list of the user's projects is removed from the copy as
// well.
func turnOffCodexTelemetry(b *launchBuilder) {
	text, _ := readRegularFile(filepath.Join(b.Home, codexSettings))
	settings := map[string]any{}
	if _, err := toml.Decode(text, &settings); err != nil {
		b.recordError(fmt.Errorf("read %s: %w", b.preset.Home.UserPath(b.UserEnv, codexSettings), err))
		return
	}
	turnOff := func(tableName, key string) {
		table, ok := settings[tableName].(map[string]any)
		if !ok {
			table = map[string]any{}
		}
		table[key] = false
		settings[tableName] = table
	}
	turnOff("analytics", "enabled")
	turnOff("feedback", "enabled")
	settings["check_for_update_on_startup"] = false
	if settings["plugins"] == nil {
		turnOff("features", "plugins") // Otherwise every start downloads the catalogue of plugins from GitHub.
	}
	delete(settings, "projects")
	var changed bytes.Buffer
	b.recordError(toml.NewEncoder(&changed).Encode(settings))
	b.writeFile(b.Home, codexSettings, changed.String())
}

// codexDenyRules translates muster's deny patterns into Codex's own rules, because Codex does not ask about a command
// that another of its rules allows. Codex's rules match only the first words of a command, so a pattern is left out
// unless it is plain words, with or without a final " *".
func codexDenyRules(patterns []string) string {
	var rules strings.Builder
	for _, pattern := range patterns {
		prefix := strings.TrimSuffix(pattern, " *")
		words := strings.Fields(prefix)
		isPlainWords := len(words) > 0 && !strings.ContainsAny(prefix, `*?"'\$`)
		if !isPlainWords {
			continue
		}
		wordList := jsonAt(words) // With no keys, this is just the JSON array.
		fmt.Fprintf(&rules, "prefix_rule(pattern=%s, decision=\"forbidden\", justification=%s)\n",
			wordList, quote("muster's deny rule "+pattern))
	}
	return rules.String()
}
