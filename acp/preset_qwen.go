package acp

import (
	"cmp"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tidwall/gjson"
)

const qwenSettings = ".qwen/settings.json"

func qwenPreset() Preset {
	return Preset{
		Name:      "qwen",
		Command:   []string{"qwen", "--acp"},
		Packages:  []string{"@qwen-code/qwen-code@0.24.4"},
		Login:     []string{"qwen"},
		LoginNote: "The free Qwen OAuth log-in ended on 15 April 2026. Use an API key or a Coding Plan.",
		Unasked: "It reads its workspace, runs read-only commands and does whatever your own Qwen settings allow " +
			"without asking.",
		TakesTemperature: true,

		Home: Home{
			Moved: []MovedFolder{
				{Path: ".qwen/projects", Variable: "QWEN_RUNTIME_DIR", Suffix: "projects"},
				{Path: ".qwen", Variable: "QWEN_HOME"},
			},
			Settings: []string{qwenSettings, ".qwen/.env"},
			Copied: []string{
				".qwen/*.md",
				".qwen/{agents,commands,extensions,hooks,memories,rules,skills}",
				".agents/skills",
			},
			Conversations:     ".qwen/projects",
			ConversationFiles: func(session string) []string { return []string{"*/chats/" + session + ".jsonl"} },
		},
		Access: Access{
			Variables:  []string{"QWEN_*", "OPENAI_*", "DASHSCOPE_*", "BAILIAN_*"},
			Hosts:      []string{"dashscope.aliyuncs.com", "*.dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com"},
			QuietHosts: []string{"*.rum.aliyuncs.com"},
			Services: []Service{
				{Name: "openai", Hosts: []string{"api.openai.com"}},
				{Name: "anthropic", Variables: []string{"ANTHROPIC_*"}, Hosts: []string{"api.anthropic.com"}},
				{Name: "gemini", Variables: []string{"GEMINI_*"}, Hosts: []string{"generativelanguage.googleapis.com"}},
				vertex("vertex-ai"),
			},
		},
		Repository: Repository{
			Instructions: []string{"QWEN.md", ".qwen/QWEN.local.md", ".qwen/{commands,rules}/**"},
			Settings:     []string{qwenSettings, ".qwen/.env", ".qwen/extensions/**", ".mcp.json", ".lsp.json"},
			Rewritten:    []string{qwenSettings},
			HarmlessKeys: []string{
				"$version", "context.fileFiltering", "context.fileName", "model.name", "permissions.ask",
				"permissions.deny", "tools.exclude", "ui.theme",
			},
			Mixed: map[string]func(text string) bool{
				".env":                     configuresAnAgent,
				".qwen/{agents,skills}/**": hasPrivilegedHeader,
			},
		},

		env: []string{
			"QWEN_USAGE_STATISTICS_ENABLED=false",
			"QWEN_CODE_DISABLE_CRON=1",        // A scheduled prompt would run when no turn is open.
			"QWEN_CODE_LEGACY_MCP_BLOCKING=1", // Otherwise the first prompt may come before the tools.
		},
		configure: configureQwen,
		// A model that is set over ACP would be saved in the user's settings.
		quirks: quirks{modelAtLaunch: true, pollsForSteering: true, modelName: qwenModelName},
	}
}

// qwenModelName returns NAME for an id of the form NAME(API) or $runtime|API|NAME(API).
func qwenModelName(id string) string {
	name := id[strings.LastIndex(id, "|")+1:]
	if open := strings.LastIndex(name, "("); open > 0 && strings.HasSuffix(name, ")") {
		return name[:open]
	}
	return name
}

func configureQwen(b *launchBuilder) {
	b.out.mode = "default"
	editing := []string{"write_file", "edit", "notebook_edit"}
	running := []string{"run_shell_command", "web_fetch", "web_search"}
	excluded := append(b.forbiddenTools(editing, running),
		"enter_plan_mode", "enter_worktree", // These would change the mode or the folder that muster chose.
		"monitor",           // This continues after the turn has ended.
		"ask_user_question", // Qwen would send the question as a request for permission.
	)
	b.args("--approval-mode", b.out.mode, "--allowed-tools", "mcp__"+Muster)
	b.args("--exclude-tools", strings.Join(excluded, ","))
	if b.Model != "" {
		b.args("--model=" + b.Model)
	}
	// Qwen would retry a rate limit in silence for most of an hour, which looks like a stalled agent.
	mergeQwenSystemSettings(b, jsonAt(0.0, "model", "generationConfig", "maxRetries"))
	if len(b.RepositorySettings) > 0 {
		// An "ask" rule outranks the repository's "allow" rules, so muster's deny rules still see every request.
		mergeQwenSystemSettings(b, jsonAt(append(running, editing...), "permissions", "ask"))
	}
	if b.Temperature != nil {
		configured := gjson.Get(b.readSettings(b.homeFile(qwenSettings)), "model.name").Str
		b.checkModelTakesTemperature(cmp.Or(b.Model, b.getenv("OPENAI_MODEL"), configured))
	}
	if b.Temperature != nil { // The check above may have dropped the temperature.
		mergeQwenSystemSettings(b, jsonAt(*b.Temperature, "model", "generationConfig", "samplingParams", "temperature"))
	}
	if b.Home != "" {
		// Qwen would start itself again in a container or under sandbox-exec, which cannot work in the sandbox.
		b.setenv("QWEN_SANDBOX", "false")
		adoptQwenConversations(b)
		b.copyProjectMemory()
	}
}

// mergeQwenSystemSettings points Qwen to a changed copy of the machine's settings, which outrank all others.
func mergeQwenSystemSettings(b *launchBuilder, settings string) {
	const settingsVariable, defaultsVariable = "QWEN_CODE_SYSTEM_SETTINGS_PATH", "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
	path := "/etc/qwen-code/settings.json"
	if runtime.GOOS == "darwin" {
		path = "/Library/Application Support/QwenCode/settings.json"
	}
	path = cmp.Or(b.getenv(settingsVariable), path)
	// Qwen looks for the machine's defaults beside the settings, so it must be told where the real ones are.
	defaults := filepath.Join(filepath.Dir(path), "system-defaults.json")
	b.setenv(defaultsVariable, cmp.Or(b.getenv(defaultsVariable), defaults))
	b.setenv(settingsVariable, b.writeScratch("qwen-settings.json", mergeJSON(b.readSettings(path), settings)))
}

// adoptQwenConversations moves the stored conversations to this workspace. Qwen looks for them in a folder that is
// named after the workspace, and checks the path in their records.
func adoptQwenConversations(b *launchBuilder) {
	b.rewriteConversationFiles("*/chats/*.jsonl", func(name, text string) (string, string) {
		return filepath.Join(folderName(b.Dir), "chats", filepath.Base(name)), withWorkspace(text, b.Dir)
	})
}
