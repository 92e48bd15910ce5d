package acp

import (
	"encoding/json"
	"strings"
)

// copilotPreset is for GitHub's Copilot CLI.
func copilotPreset() Preset {
	return Preset{
		Name:     "copilot",
		Command:  []string{"copilot", "--acp"},
		Packages: []string{"@github/copilot@1.0.102"},
		Login:    []string{"copilot", "login"},
		LoginNote: "The sandbox cannot reach a log-in in the system's keychain. Set COPILOT_GITHUB_TOKEN to a token " +
			"that has the Copilot Requests permission.",
		Unasked: "It reads its workspace, runs read-only commands and does whatever your own Copilot settings allow " +
			"without asking.",

		Home: Home{
			Moved:    []MovedFolder{{Path: ".copilot", Variable: "COPILOT_HOME"}},
			Settings: []string{".copilot/settings.json", ".copilot/mcp-config.json", ".copilot/lsp-config.json"},
			Copied: []string{
				".copilot/*.md",
				".copilot/{agents,hooks,installed-plugins,instructions,skills}",
				".agents/skills",
			},
			CopiedLogin:       []string{".copilot/config.json"},
			Conversations:     ".copilot/session-state",
			ConversationFiles: func(session string) []string { return []string{session} },
		},
		Access: Access{
			// GH_TOKEN and GITHUB_TOKEN are left out, because they usually also allow pushing to repositories.
			Variables:  []string{"COPILOT_*"},
			Hosts:      []string{"api.github.com", "*.githubcopilot.com"},
			QuietHosts: []string{"copilot-telemetry.githubusercontent.com", "*.exp-tas.com"},
		},
		Repository: Repository{
			Instructions: []string{"AGENTS.md", ".github/copilot-instructions.md", ".github/instructions/**"},
			Settings: []string{
				".github/{copilot,extensions,hooks}/**", ".github/lsp.json", ".github/mcp.json", ".mcp.json",
				".claude/settings.json", ".claude/settings.local.json",
			},
			HarmlessKeys: claudePreset().Repository.HarmlessKeys,
			Mixed:        map[string]func(text string) bool{".github/{agents,skills}/**": hasPrivilegedHeader},
		},

		env: []string{
			"COPILOT_AUTO_UPDATE=false",
			"COPILOT_ALLOW_ALL=false",
		},
		configure: configureCopilot,
		// There is no ignoreRepository, because over ACP Copilot runs the hooks of a folder that it does not trust.
		quirks: quirks{modelAtLaunch: true, errorsAreText: true, tokensAreTotals: true, toolSeparator: "-"},
	}
}

func configureCopilot(b *launchBuilder) {
	// Copilot's built-in MCP server is turned off, because it acts on GitHub as the user, from outside the workspace.
	b.addArgs("--disable-client-telemetry", "--disable-builtin-mcps", "--no-remote-export", "--allow-tool="+Muster)
	editing := []string{"create", "edit"}
	running := []string{"bash"}
	if excluded := b.forbiddenTools(editing, running); len(excluded) > 0 {
		b.addArgs("--excluded-tools=" + strings.Join(excluded, ","))
	}
	// Copilot gives some models tools with other names. These flags deny a kind of action, whichever tool performs it.
	if !b.MayEdit {
		b.addArgs("--deny-tool=write")
	}
	if !b.MayRunCommands { // An agent that may not run commands may not use the web either.
		b.addArgs("--deny-tool=shell", "--deny-tool=url")
	}
	if b.FullSandbox { // The sandbox already decides what can be reached outside the workspace.
		b.addArgs("--allow-all-paths", "--allow-all-urls")
	}
	if b.Model != "" {
		b.addArgs("--model=" + b.Model)
	}
	if b.Home != "" {
		setCopilotTrust(b, ".copilot/config.json")
		setCopilotTrust(b, ".copilot/settings.json")
	}
}

// setCopilotTrust changes a settings file in the throw-away home, so that the workspace is the only folder that Copilot
// trusts. That is safe, because muster starts Copilot only if the user has trusted the settings in the workspace.
func setCopilotTrust(b *launchBuilder, name string) {
	settings := map[string]json.RawMessage{}
	text := b.readHomeSettings(name)
	b.recordError(json.Unmarshal([]byte(text), &settings))
	delete(settings, "trusted_folders") // This is the key's older name.
	settings["trustedFolders"] = json.RawMessage(jsonAt([]string{b.Dir}))
	changed, err := json.Marshal(settings)
	b.recordError(err)
	b.writeFile(b.Home, name, string(changed))
}
