package acp

import (
	"path"
	"slices"
	"strings"
)

// nestingVariables are set by agents for the commands that they run. They tell a program that it runs inside that
// agent, or inside its sandbox. An agent that inherits them may refuse to start, assume that it has no network, or
// connect to the other agent's session or editor.
var nestingVariables = []string{
	"AGENT", "AI_AGENT", "CURSOR_AGENT", "SANDBOX",
	"CLAUDECODE", "CLAUDE_AGENT_SDK_*", "CLAUDE_BG_*", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_ENTRYPOINT",
	"CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_MESSAGING_*", "CLAUDE_CODE_SESSION_*", "CLAUDE_CODE_SSE_PORT",
	"CLAUDE_EFFORT", "CLAUDE_ENV_FILE", "CLAUDE_PID", "CLAUDE_PROJECT_DIR",
	"CODEX_CI", "CODEX_NETWORK_*", "CODEX_PERMISSION_PROFILE", "CODEX_SANDBOX*", "CODEX_SESSION_ID", "CODEX_THREAD_ID",
	"COPILOT_AGENT_SESSION_ID", "COPILOT_CLI", "COPILOT_LOADER_PID",
	"GEMINI_CLI", "GEMINI_CLI_IDE_*", "GEMINI_CLI_NO_RELAUNCH",
	"KILO", "KILO_CLIENT", "KILO_PID",
	"OPENCODE", "OPENCODE_CLIENT", "OPENCODE_PID",
	"PI_CODING_AGENT", "PI_SESSION_*",
	"QWEN_CODE", "QWEN_CODE_AGENT_ID", "QWEN_CODE_CLI", "QWEN_CODE_IDE_*", "QWEN_CODE_LAUNCHER_PID",
	"QWEN_CODE_NO_RELAUNCH", "QWEN_CODE_PROJECT_DIR", "QWEN_CODE_PROMPT_ID", "QWEN_CODE_SESSION_ID",
}

// WithoutNestingVariables removes the variables which tell a program that it runs inside an agent. They are set
// when muster itself was started by an agent.
func WithoutNestingVariables(env []string) []string {
	return withoutVariables(env, nestingVariables...)
}

// withoutVariables returns a copy of env without the variables whose names match one of the patterns.
func withoutVariables(env []string, patterns ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return matchesAny(patterns, name)
	})
}

// matchesAny reports whether name matches one of the patterns, which are in the syntax of [path.Match].
func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// getenv returns the last value of a variable in env, or "" if env does not have the variable.
func getenv(env []string, name string) string {
	for _, variable := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}
