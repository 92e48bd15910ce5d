package acp

import (
	"cmp"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tidwall/gjson"
)

const qwenSettings = ".qwen/settings.json"

// qwenPreset is for Qwen Code.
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
	name := id[strings.LastIndex(id, "|")+1:] // This is the whole id if the id has no "|".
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
	b.addArgs("--approval-mode", b.out.mode, "--allowed-tools", "mcp__"+Muster)
	b.addArgs("--exclude-tools", strings.Join(excluded, ","))
	if b.Model != "" {
		b.addArgs("--model=" + b.Model)
	}
	// Qwen would retry a rate limit in silence for most of an hour, which looks like a stalled agent.
	mergeQwenSystemSettings(b, jsonAt(0.0, "model", "generationConfig", "maxRetries"))
	if len(b.RepositorySettings) > 0 {
		// The repository's "allow" rules would let Qwen act without asking, so muster could not apply its deny rules. An
		// "ask" rule outranks them.
		mergeQwenSystemSettings(b, jsonAt(append(running, editing...), "permissions", "ask"))
	}
	if b.Temperature != nil {
		modelInSettings := gjson.Get(b.readHomeSettings(qwenSettings), "model.name").Str
		model := cmp.Or(b.Model, b.getenv("OPENAI_MODEL"), modelInSettings)
		b.checkModelTakesTemperature(model)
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

// mergeQwenSystemSettings merges a JSON object into a copy of the machine's settings, and has Qwen read that copy. The
// machine's settings outrank all others. A later call adds to the same copy.
func mergeQwenSystemSettings(b *launchBuilder, settings string) {
	const (
		settingsVariable = "QWEN_CODE_SYSTEM_SETTINGS_PATH"
		defaultsVariable = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
	)
	path := "/etc/qwen-code/settings.json"
	if runtime.GOOS == "darwin" {
		path = "/Library/Application Support/QwenCode/settings.json"
	}
	path = cmp.Or(b.getenv(settingsVariable), path)
	// Qwen looks for the machine's defaults beside the settings, so it must be told where the real ones are.
	defaults := filepath.Join(filepath.Dir(path), "system-defaults.json")
	b.setenv(defaultsVariable, cmp.Or(b.getenv(defaultsVariable), defaults))
	merged := mergeJSON(b.readSettings(path), settings)
	copyPath := b.writeScratch("qwen-settings.json", merged)
	b.setenv(settingsVariable, copyPath)
}

// adoptQwenConversations moves the stored conversations to this workspace. Qwen looks for them in a folder that is
// named after the workspace, and checks the path in their records.
func adoptQwenConversations(b *launchBuilder) {
	b.rewriteConversationFiles("*/chats/*.jsonl", func(name, text string) (string, string) {
		newName := filepath.Join(projectFolderName(b.Dir), "chats", filepath.Base(name))
		return newName, withWorkspace(text, b.Dir)
	})
}
