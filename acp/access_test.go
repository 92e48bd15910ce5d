package acp

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestNeedsComeFromTheUsersSettings(t *testing.T) {
	for _, c := range []struct {
		preset         string
		files          map[string]string
		env            string
		want, unwanted string // The words in want must be among the needs, and those in unwanted must not.
	}{
		{
			preset: "claude",
			files: map[string]string{
				".claude/settings.json": `{"env": {"ANTHROPIC_BASE_URL": "https://gateway.test/v1"}, "apiKeyHelper": "sh ~/key.sh",
					"permissions": {"allow": ["Bash(echo $DEPLOY_TOKEN)"]}}`,
				".claude.json": `{"mcpServers": {"a": {"url": "https://mcp.test/a", "headers": {"X": "${MCP_TOKEN}"}}},
					"cache": {"url": "https://advert.test"}}`,
				"key.sh": "echo key",
			},
			want:     "https://gateway.test https://mcp.test MCP_TOKEN ~/key.sh api.anthropic.com",
			unwanted: "DEPLOY_TOKEN https://advert.test AWS_*",
		},
		{
			preset:   "claude",
			env:      "CLAUDE_CODE_USE_BEDROCK=1 ANTHROPIC_BASE_URL=http://localhost:8080 OTHER_URL=https://other.test",
			want:     "AWS_* ~/.aws/credentials http://localhost:8080",
			unwanted: "https://other.test",
		},
		{
			preset: "codex",
			files: map[string]string{
				"elsewhere/config.toml": "[model_providers.a]\nbase_url = 'http://127.0.0.1:9/v1'\nenv_key = 'OWN_KEY'",
			},
			env:  "CODEX_HOME=~/elsewhere OWN_KEY=made-up",
			want: "http://127.0.0.1:9 OWN_KEY",
		},
		{
			preset: "opencode",
			files: map[string]string{
				".config/opencode/opencode.jsonc": `{"provider": {"a": {"options":
					{"baseURL": "{env:OWN_SERVER}/v1", "apiKey": "{file:~/.keys/a}"}}}} // mine`,
				".local/share/opencode/auth.json": `{"openrouter": {"type": "api", "key": "made-up"}}`,
			},
			env:      "OWN_SERVER=https://own.test GROQ_API_KEY=made-up",
			want:     "https://own.test OWN_SERVER ~/.keys/a openrouter.ai api.groq.com GROQ_API_KEY",
			unwanted: "api.anthropic.com ANTHROPIC_API_KEY",
		},
	} {
		home := t.TempDir()
		writeFiles(t, home, c.files)
		inHome := func(words string) []string { return strings.Fields(strings.ReplaceAll(words, "~", home)) }
		preset, _ := Lookup(c.preset)
		needs := preset.Needs(append(inHome(c.env), "HOME="+home), nil, nil)
		got := slices.Concat(needs.Variables, needs.Hosts, needs.Programs, needs.Files)
		for _, word := range inHome(c.want) {
			if !slices.Contains(got, word) {
				t.Errorf("%s lacks %s: it needs %q", c.preset, word, got)
			}
		}
		for _, word := range inHome(c.unwanted) {
			if slices.Contains(got, word) {
				t.Errorf("%s should not need %s: it needs %q", c.preset, word, got)
			}
		}
	}
}

func TestCredentialsAreFoundInAFileOrAVariable(t *testing.T) {
	home := t.TempDir()
	codex, _ := Lookup("codex")
	if codex.HasCredentials([]string{"HOME=" + home, "ANTHROPIC_API_KEY=made-up"}) {
		t.Error("another provider's key counts")
	}
	if !codex.HasCredentials([]string{"HOME=" + home, "OPENAI_API_KEY=made-up"}) {
		t.Error("its key does not count")
	}
	writeFiles(t, home, map[string]string{filepath.Join(".codex", "auth.json"): `{"tokens": {}}`})
	if !codex.HasCredentials([]string{"HOME=" + home}) {
		t.Error("its log-in file does not count")
	}
}

func TestVariablesOfAnEnclosingAgentAreRemoved(t *testing.T) {
	own := []string{"CLAUDE_CODE_OAUTH_TOKEN=a", "CODEX_HOME=b", "GEMINI_CLI_HOME=c", "PATH=/bin"}
	nesting := []string{"CLAUDECODE=1", "CODEX_SANDBOX_NETWORK_DISABLED=1", "GEMINI_CLI=1", "OPENCODE=1", "QWEN_CODE=1"}
	if got := WithoutNestingVariables(slices.Concat(nesting, own)); !slices.Equal(got, own) {
		t.Errorf("got %q, want %q", got, own)
	}
}
