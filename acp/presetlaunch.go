package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
)

func configureClaude(b *launchBuilder) {
	b.out.mode = "default"
	tools := b.forbidden([]string{"Write", "Edit", "NotebookEdit"}, []string{"Bash", "Monitor", "WebFetch", "WebSearch"})
	// Leaving plan mode or entering a worktree would undo the mode or the folder that muster chose.
	tools = append(tools, "EnterPlanMode", "ExitPlanMode", "EnterWorktree", "ExitWorktree")
	options := mergeJSON(
		nest([]string{"mcp__" + Muster}, "options", "allowedTools"),
		nest(tools, "options", "disallowedTools"),
	)
	if !b.Runs { // it searches with its shell, and has Glob and Grep only when they are named
		offered := []string{
			"Read",
			"Glob",
			"Grep",
			"Write",
			"Edit",
			"NotebookEdit",
			"Agent",
			"Skill",
			"ToolSearch",
			"AskUserQuestion",
		}
		options = mergeJSON(options, nest(offered, "options", "tools"))
	}
	// Without the first it retries a refused key for minutes in silence; the second answers the cost probe.
	options = mergeJSON(options, `{"emitRawSDKMessages":[{"type":"system","subtype":"api_retry"},{"type":"result"}]}`)
	b.out.meta = sdk.Meta{"claudeCode": json.RawMessage(options)}
	if b.Temperature != nil {
		b.amendEnv("CLAUDE_CODE_EXTRA_BODY", nest(*b.Temperature, "temperature"))
	}
}

// configureCodex leaves a planner its shell, which is Codex's only way to read a
// file. Its read-only mode fails a command that writes without asking, so an
// agent that runs tests needs the other mode even if it may not edit.
func configureCodex(b *launchBuilder) {
	b.out.mode = "read-only"
	if b.Edits || b.Runs {
		b.out.mode = "workspace-write"
	}
	b.setenv("INITIAL_AGENT_MODE", b.out.mode)
	if !b.Runs {
		b.amendEnv("CODEX_CONFIG", nest("disabled", "web_search"))
	}
	if b.Model != "" {
		b.amendEnv("CODEX_CONFIG", nest(b.Model, "model"))
	}
}

func configureGemini(b *launchBuilder) {
	b.out.mode = "default"
	var policy strings.Builder
	fmt.Fprintf(&policy, "[[rule]]\nmcpName = %q\ntoolName = \"*\"\ndecision = \"allow\"\npriority = 998\n", Muster)
	tools := b.forbidden(
		[]string{"write_file", "replace"},
		[]string{"run_shell_command", "web_fetch", "google_web_search"},
	)
	for _, tool := range append(tools, "enter_plan_mode") {
		fmt.Fprintf(&policy, "\n[[rule]]\ntoolName = %q\ndecision = \"deny\"\npriority = 999\n", tool)
	}
	home := cmp.Or(b.getenv("GEMINI_CLI_HOME"), b.getenv("HOME"))
	// In a folder that it does not trust, it drops MCP servers without a word.
	b.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
	// Naming any policy displaces the user's, so theirs are named too.
	b.args(
		"--policy",
		b.write("gemini-policy.toml", policy.String()),
		"--policy",
		filepath.Join(home, ".gemini", "policies"),
	)
	if b.Model != "" {
		b.args("--model=" + b.Model)
	}
	if b.Temperature != nil {
		override := mergeJSON(
			`{"match":{"overrideScope":"core"}}`,
			nest(*b.Temperature, "modelConfig", "generateContentConfig", "temperature"),
		)
		b.mirrorGeminiHome(home, nest(json.RawMessage("["+override+"]"), "modelConfigs", "customOverrides"))
	}
}

// mirrorGeminiHome gives Gemini a home of links to the user's, but for an
// amended copy of the settings. It reads no other settings file that is outside
// the workspace and does not belong to root.
func (b *launchBuilder) mirrorGeminiHome(home, settings string) {
	const folder, file = ".gemini", "settings.json"
	theirs := filepath.Join(home, folder)
	amended := b.write(
		filepath.Join("gemini-home", folder, file),
		mergeJSON(b.readSettings(filepath.Join(theirs, file)), settings),
	)
	if b.err != nil {
		return
	}
	mirror := filepath.Dir(filepath.Dir(amended))
	b.check(os.MkdirAll(filepath.Join(theirs, "tmp"), 0o700)) // sessions are kept here, and must outlive the mirror
	entries, err := os.ReadDir(theirs)
	b.check(err)
	linked := []string{".agents", ".env"}
	for _, entry := range entries {
		if entry.Name() != file {
			linked = append(linked, filepath.Join(folder, entry.Name()))
		}
	}
	for _, name := range linked {
		b.check(os.RemoveAll(filepath.Join(mirror, name)))
		b.check(os.Symlink(filepath.Join(home, name), filepath.Join(mirror, name)))
	}
	b.setenv("GEMINI_CLI_HOME", mirror)
}

// configureOpenCode sets rules tool by tool. The last rule that matches wins, so
// one for every tool would also lift what the user has denied.
func configureOpenCode(b *launchBuilder) {
	b.out.mode = "build"
	const anyMCPTool = "*_*"
	rules := `{"` + anyMCPTool + `":"ask","edit":{"*":"ask"},"bash":{"*":"ask"},"webfetch":"ask","websearch":"ask"}`
	rules = mergeJSON(rules, nest("allow", Muster+"_*"))
	for _, tool := range b.forbidden([]string{"edit"}, []string{"bash", "webfetch", "websearch"}) {
		rules = mergeJSON(rules, nest("deny", tool))
	}
	b.amendEnv("OPENCODE_CONFIG_CONTENT", nest(json.RawMessage(rules), "permission"))
	if b.Temperature != nil {
		b.amendEnv("OPENCODE_CONFIG_CONTENT", nest(*b.Temperature, "agent", b.out.mode, "temperature"))
	}
}

func configureQwen(b *launchBuilder) {
	b.out.mode = "default"
	b.setenv("QWEN_CODE_LEGACY_MCP_BLOCKING", "1") // or the first prompt may come before the tools
	tools := b.forbidden(
		[]string{"write_file", "edit", "notebook_edit"},
		[]string{"run_shell_command", "monitor", "web_fetch", "web_search"},
	)
	tools = append(tools, "enter_plan_mode", "enter_worktree", "ask_user_question") // it would ask as if for permission
	b.args("--approval-mode", b.out.mode, "--allowed-tools", "mcp__"+Muster, "--exclude-tools", strings.Join(tools, ","))
	if b.Model != "" {
		b.args("--model=" + b.Model)
	}
	if b.Temperature != nil {
		b.amendQwenSystemSettings(nest(*b.Temperature, "model", "generationConfig", "samplingParams", "temperature"))
	}
}

// amendQwenSystemSettings swaps in an amended copy of the machine's settings,
// which rank above the user's.
func (b *launchBuilder) amendQwenSystemSettings(settings string) {
	const pathVar, defaultsVar = "QWEN_CODE_SYSTEM_SETTINGS_PATH", "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
	path := "/etc/qwen-code/settings.json"
	if runtime.GOOS == "darwin" {
		path = "/Library/Application Support/QwenCode/settings.json"
	}
	path = cmp.Or(b.getenv(pathVar), path)
	b.setenv(defaultsVar, cmp.Or(b.getenv(defaultsVar), filepath.Join(filepath.Dir(path), "system-defaults.json")))
	b.setenv(pathVar, b.write("qwen-settings.json", mergeJSON(b.readSettings(path), settings)))
}
