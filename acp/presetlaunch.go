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

func tailorClaude(t *tailor) {
	t.out.mode = "default"
	tools := t.forbidden([]string{"Write", "Edit", "NotebookEdit"}, []string{"Bash", "Monitor", "WebFetch", "WebSearch"})
	// Leaving plan mode or entering a worktree would undo the mode or the folder that muster chose.
	tools = append(tools, "EnterPlanMode", "ExitPlanMode", "EnterWorktree", "ExitWorktree")
	options := overlay(
		nest([]string{"mcp__" + Muster}, "options", "allowedTools"),
		nest(tools, "options", "disallowedTools"),
	)
	if !t.Runs { // it searches with its shell, and has Glob and Grep only when they are named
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
		options = overlay(options, nest(offered, "options", "tools"))
	}
	// Without the first it retries a refused key for minutes in silence; the second answers the cost probe.
	options = overlay(options, `{"emitRawSDKMessages":[{"type":"system","subtype":"api_retry"},{"type":"result"}]}`)
	t.out.meta = sdk.Meta{"claudeCode": json.RawMessage(options)}
	if t.Temperature != nil {
		t.amendEnv("CLAUDE_CODE_EXTRA_BODY", nest(*t.Temperature, "temperature"))
	}
}

// tailorCodex leaves a planner its shell, which is Codex's only way to read a
// file. Its read-only mode fails a command that writes without asking, so an
// agent that runs tests needs the other mode even if it may not edit.
func tailorCodex(t *tailor) {
	t.out.mode = "read-only"
	if t.Edits || t.Runs {
		t.out.mode = "workspace-write"
	}
	t.setenv("INITIAL_AGENT_MODE", t.out.mode)
	if !t.Runs {
		t.amendEnv("CODEX_CONFIG", nest("disabled", "web_search"))
	}
	if t.Model != "" {
		t.amendEnv("CODEX_CONFIG", nest(t.Model, "model"))
	}
}

func tailorGemini(t *tailor) {
	t.out.mode = "default"
	var policy strings.Builder
	fmt.Fprintf(&policy, "[[rule]]\nmcpName = %q\ntoolName = \"*\"\ndecision = \"allow\"\npriority = 998\n", Muster)
	tools := t.forbidden(
		[]string{"write_file", "replace"},
		[]string{"run_shell_command", "web_fetch", "google_web_search"},
	)
	for _, tool := range append(tools, "enter_plan_mode") {
		fmt.Fprintf(&policy, "\n[[rule]]\ntoolName = %q\ndecision = \"deny\"\npriority = 999\n", tool)
	}
	home := cmp.Or(t.getenv("GEMINI_CLI_HOME"), t.getenv("HOME"))
	// In a folder that it does not trust, it drops MCP servers without a word.
	t.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
	// Naming any policy displaces the user's, so theirs are named too.
	t.args(
		"--policy",
		t.write("gemini-policy.toml", policy.String()),
		"--policy",
		filepath.Join(home, ".gemini", "policies"),
	)
	if t.Model != "" {
		t.args("--model=" + t.Model)
	}
	if t.Temperature != nil {
		override := overlay(
			`{"match":{"overrideScope":"core"}}`,
			nest(*t.Temperature, "modelConfig", "generateContentConfig", "temperature"),
		)
		t.mirrorGeminiHome(home, nest(json.RawMessage("["+override+"]"), "modelConfigs", "customOverrides"))
	}
}

// mirrorGeminiHome gives Gemini a home of links to the user's, but for an
// amended copy of the settings. It reads no other settings file that is outside
// the workspace and does not belong to root.
func (t *tailor) mirrorGeminiHome(home, settings string) {
	const folder, file = ".gemini", "settings.json"
	theirs := filepath.Join(home, folder)
	amended := t.write(
		filepath.Join("gemini-home", folder, file),
		overlay(t.readSettings(filepath.Join(theirs, file)), settings),
	)
	if t.err != nil {
		return
	}
	mirror := filepath.Dir(filepath.Dir(amended))
	t.check(os.MkdirAll(filepath.Join(theirs, "tmp"), 0o700)) // sessions are kept here, and must outlive the mirror
	entries, err := os.ReadDir(theirs)
	t.check(err)
	linked := []string{".agents", ".env"}
	for _, entry := range entries {
		if entry.Name() != file {
			linked = append(linked, filepath.Join(folder, entry.Name()))
		}
	}
	for _, name := range linked {
		t.check(os.RemoveAll(filepath.Join(mirror, name)))
		t.check(os.Symlink(filepath.Join(home, name), filepath.Join(mirror, name)))
	}
	t.setenv("GEMINI_CLI_HOME", mirror)
}

// tailorOpenCode sets rules tool by tool. The last rule that matches wins, so
// one for every tool would also lift what the user has denied.
func tailorOpenCode(t *tailor) {
	t.out.mode = "build"
	const anyMCPTool = "*_*"
	rules := `{"` + anyMCPTool + `":"ask","edit":{"*":"ask"},"bash":{"*":"ask"},"webfetch":"ask","websearch":"ask"}`
	rules = overlay(rules, nest("allow", Muster+"_*"))
	for _, tool := range t.forbidden([]string{"edit"}, []string{"bash", "webfetch", "websearch"}) {
		rules = overlay(rules, nest("deny", tool))
	}
	t.amendEnv("OPENCODE_CONFIG_CONTENT", nest(json.RawMessage(rules), "permission"))
	if t.Temperature != nil {
		t.amendEnv("OPENCODE_CONFIG_CONTENT", nest(*t.Temperature, "agent", t.out.mode, "temperature"))
	}
}

func tailorQwen(t *tailor) {
	t.out.mode = "default"
	t.setenv("QWEN_CODE_LEGACY_MCP_BLOCKING", "1") // or the first prompt may come before the tools
	tools := t.forbidden(
		[]string{"write_file", "edit", "notebook_edit"},
		[]string{"run_shell_command", "monitor", "web_fetch", "web_search"},
	)
	tools = append(tools, "enter_plan_mode", "enter_worktree", "ask_user_question") // it would ask as if for permission
	t.args("--approval-mode", t.out.mode, "--allowed-tools", "mcp__"+Muster, "--exclude-tools", strings.Join(tools, ","))
	if t.Model != "" {
		t.args("--model=" + t.Model)
	}
	if t.Temperature != nil {
		t.amendQwenSystemSettings(nest(*t.Temperature, "model", "generationConfig", "samplingParams", "temperature"))
	}
}

// amendQwenSystemSettings swaps in an amended copy of the machine's settings,
// which rank above the user's.
func (t *tailor) amendQwenSystemSettings(settings string) {
	const pathVar, defaultsVar = "QWEN_CODE_SYSTEM_SETTINGS_PATH", "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
	path := "/etc/qwen-code/settings.json"
	if runtime.GOOS == "darwin" {
		path = "/Library/Application Support/QwenCode/settings.json"
	}
	path = cmp.Or(t.getenv(pathVar), path)
	t.setenv(defaultsVar, cmp.Or(t.getenv(defaultsVar), filepath.Join(filepath.Dir(path), "system-defaults.json")))
	t.setenv(pathVar, t.write("qwen-settings.json", overlay(t.readSettings(path), settings)))
}
