package acp

import (
	"encoding/json"
	"path/filepath"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

// claudeStateFile holds the account, the user's MCP servers, and a record of every project that Claude has opened.
const claudeStateFile = ".claude.json"

// claudePreset is for Claude Code, which speaks ACP through an adapter.
func claudePreset() Preset {
	return Preset{
		Name:     "claude",
		Command:  []string{"claude-agent-acp"},
		Packages: []string{"@agentclientprotocol/claude-agent-acp@0.117.1"},
		Client:   "claude",
		Login:    []string{"claude-agent-acp", "--cli", "auth", "login"},
		Unasked: "It reads its workspace, runs read-only commands and does whatever your own Claude settings allow " +
			"without asking.",
		ReportsCost: true,
		LogsInLate:  true,
		// The API refuses a temperature when thinking is on, which it is by default. Recent models always refuse one.
		TakesTemperature: false,

		Home: Home{
			Moved: []MovedFolder{
				{Path: ".claude", Variable: "CLAUDE_CONFIG_DIR"},
				{Path: claudeStateFile, Variable: "CLAUDE_CONFIG_DIR", Suffix: claudeStateFile},
			},
			Settings: []string{".claude/settings.json", claudeStateFile},
			Copied: []string{
				".claude/*.{md,sh,py,js}",
				".claude/{agents,commands,hooks,output-styles,plugins,rules,scripts,skills}",
				".agents/skills",
			},
			RotatingLogin: &RotatingLogin{
				File:         ".claude/.credentials.json",
				Lock:         ".oauth_refresh.lock",
				Variable:     "CLAUDE_SECURESTORAGE_CONFIG_DIR",
				RefreshField: "refreshToken",
				OtherFields:  []string{"accessToken", "expiresAt", "refreshTokenExpiresAt"},
				TokenHosts:   []string{"platform.claude.com"},
			},
			Conversations: ".claude/projects",
			// A conversation is the file SESSION.jsonl and the folder SESSION, in the folder of its project.
			ConversationFiles: func(session string) []string { return []string{"*/" + session + "{,.jsonl}"} },
		},
		Access: Access{
			Variables:  []string{"ANTHROPIC_*", "CLAUDE_CODE_*"},
			Hosts:      []string{"api.anthropic.com", "mcp-proxy.anthropic.com", "platform.claude.com"},
			QuietHosts: []string{"statsig.anthropic.com", "*.datadoghq.com", "*.sentry.io"},
			Services: []Service{
				// These have no name, because Claude selects them only by a variable.
				bedrock("", "CLAUDE_CODE_USE_BEDROCK"),
				vertex("", "CLAUDE_CODE_USE_VERTEX"),
			},
		},
		Repository: Repository{
			Instructions: []string{"CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules/**"},
			Settings:     []string{".claude/settings.json", ".claude/settings.local.json", ".mcp.json"},
			HarmlessKeys: []string{
				"attribution", "effortLevel", "includeCoAuthoredBy", "language", "model", "outputStyle",
				"permissions.ask", "permissions.deny",
			},
			Mixed: map[string]func(text string) bool{".claude/{agents,commands,skills}/**": hasPrivilegedHeader},
		},

		env: []string{
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", // This covers telemetry, error reports and updates.
			// Claude ends its turn to wait for a background command, which looks as if it had given up on the task.
			"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1",
		},
		configure: configureClaude,
		ignoreRepository: func(b *launchBuilder) {
			mergeClaudeOptions(b, `{"options":{"settingSources":["user"]}}`)
		},
		quirks: quirks{costProbe: "/cost"},
	}
}

func configureClaude(b *launchBuilder) {
	b.out.mode = "default"
	editing := []string{"Write", "Edit", "NotebookEdit"}
	running := []string{"Bash", "WebFetch", "WebSearch"}
	disallowed := append(b.forbiddenTools(editing, running),
		// These would change the mode or the folder that muster chose.
		"EnterPlanMode", "ExitPlanMode", "EnterWorktree", "ExitWorktree",
		// These end the turn and continue later, when no prompt is open.
		"CronCreate", "Monitor", "ScheduleWakeup", "Workflow",
	)
	mergeClaudeOptions(b, jsonAt([]string{"mcp__" + Muster}, "options", "allowedTools"))
	mergeClaudeOptions(b, jsonAt(disallowed, "options", "disallowedTools"))
	if !b.MayRunCommands {
		// Claude searches with its shell, and has Glob and Grep only if they are listed. This list replaces its usual
		// tools, so it names the editing ones too. For a role that may not edit, disallowedTools removes those again.
		tools := []string{"Read", "Glob", "Grep", "Agent", "Skill", "ToolSearch", "AskUserQuestion"}
		mergeClaudeOptions(b, jsonAt(append(tools, editing...), "options", "tools"))
	}
	if len(b.RepositorySettings) > 0 {
		// The repository's "allow" rules would let Claude act without asking, so muster could not apply its deny rules. An
		// "ask" rule outranks them.
		mergeClaudeOptions(b, jsonAt(append(running, editing...), "options", "settings", "permissions", "ask"))
	}
	if b.BudgetUSD > 0 {
		mergeClaudeOptions(b, jsonAt(b.BudgetUSD, "options", "maxBudgetUsd"))
	}
	// The adapter is to pass on two kinds of Claude's own messages. Without "api_retry", Claude would retry a refused key
	// for minutes in silence. "result" has the session's cost, which [Conn.probeCost] asks for.
	mergeClaudeOptions(b, `{"emitRawSDKMessages":[{"type":"system","subtype":"api_retry"},{"type":"result"}]}`)
	if b.Home != "" {
		keepOnlyThisClaudeProject(b)
		b.copyProjectMemory()
	}
}

// mergeClaudeOptions merges a JSON object into the settings that Claude's adapter is sent when a session is opened.
func mergeClaudeOptions(b *launchBuilder, options string) {
	merged := mergeJSON(string(b.out.meta["claudeCode"]), options)
	b.out.meta = sdk.Meta{"claudeCode": json.RawMessage(merged)}
}

// keepOnlyThisClaudeProject removes the user's other projects from the copy of the state file. The checkout's entry,
// which has its local MCP servers, is filed under the workspace's path.
func keepOnlyThisClaudeProject(b *launchBuilder) {
	text, err := readRegularFile(filepath.Join(b.Home, claudeStateFile))
	if err != nil {
		return // The user has no such file, or it cannot be read.
	}
	state := map[string]json.RawMessage{}
	if err := json.Unmarshal([]byte(text), &state); err != nil {
		b.writeFile(b.Home, claudeStateFile, "{}") // The file was copied while the user's Claude was writing it.
		return
	}
	project := gjson.ParseBytes(state["projects"]).Get(gjson.Escape(b.Checkout))
	delete(state, "projects")
	delete(state, "githubRepoPaths") // This field has the paths of the user's other checkouts.
	if project.IsObject() {
		state["projects"] = json.RawMessage(jsonAt(json.RawMessage(project.Raw), b.Dir))
	}
	filtered, err := json.Marshal(state)
	b.recordError(err)
	b.writeFile(b.Home, claudeStateFile, string(filtered))
}
