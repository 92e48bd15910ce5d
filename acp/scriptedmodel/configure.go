package scriptedmodel

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
)

// CheckOffline returns an error unless loopback is the only network interface. A
// test must not start a real agent otherwise.
func CheckOffline() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagLoopback == 0 {
			return errors.New("real agents run only where loopback is the one network interface, and here there is " + i.Name)
		}
	}
	return nil
}

// ConfigureAgent directs the agent of a preset to the model at url, with telemetry,
// updates and downloads off and its permissions at their defaults. It writes the
// agent's settings under home, a scratch folder, and returns its environment.
//
// The default model of Codex, Copilot and Qwen is "one". OpenCode, Kilo and pi have "scripted/one" and "scripted/two".
// Only the first has a price, and only in OpenCode and Kilo.
func ConfigureAgent(preset, home, url string) (env []string, err error) {
	setup, ok := agentSetups[preset]
	if !ok {
		return nil, fmt.Errorf("no way is known to point %q at the scripted model", preset)
	}
	fill := strings.NewReplacer("<url>", url, "<key>", "scripted-not-a-real-key").Replace
	if setup.file != "" {
		path := filepath.Join(home, setup.file)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, []byte(fill(setup.settings)), 0o600); err != nil {
			return nil, err
		}
	}
	return strings.Fields(fill(setup.env)), nil
}

// agentSetups has each preset's variables, separated by white space. It also has the path and the text of the preset's
// settings file, if it needs one. ConfigureAgent fills in <url> and <key>.
var agentSetups = map[string]struct{ env, file, settings string }{
	"claude": {env: `ANTHROPIC_API_KEY=<key> ANTHROPIC_BASE_URL=<url> CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
		DISABLE_TELEMETRY=1 DISABLE_ERROR_REPORTING=1 DISABLE_AUTOUPDATER=1
		CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1`},

	"codex": {env: `SCRIPTED_API_KEY=<key> NO_BROWSER=1`, file: ".codex/config.toml", settings: `
model = "one"
model_provider = "scripted"
check_for_update_on_startup = false
web_search = "disabled"
[analytics]
enabled = false
[feedback]
enabled = false
[otel]
metrics_exporter = "none"
[features]
apps = false
plugins = false
remote_plugin = false
api_key_model_discovery = false
model_catalog_lookup = false
daemon_auto_start = false
daemon_updates = false
[model_providers.scripted]
name = "scripted"
base_url = "<url>/v1"
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"
`},

	"gemini": {env: `GEMINI_API_KEY=<key> GOOGLE_GEMINI_BASE_URL=<url>`, file: ".gemini/settings.json", settings: `{
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false},
  "security": {"auth": {"selectedType": "gemini-api-key"}}
}`},

	"opencode": {
		env: `OPENCODE_DISABLE_AUTOUPDATE=1 OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_LSP_DOWNLOAD=1
		OPENCODE_DISABLE_DEFAULT_PLUGINS=1 npm_config_offline=true`,
		file:     ".config/opencode/opencode.json",
		settings: openCodeSettings,
	},

	"kilo": {
		env: `KILO_DISABLE_MODELS_FETCH=1 KILO_DISABLE_LSP_DOWNLOAD=1 KILO_DISABLE_DEFAULT_PLUGINS=1
		npm_config_offline=true`,
		file:     ".config/kilo/kilo.json",
		settings: openCodeSettings,
	},

	"copilot": {env: `COPILOT_OFFLINE=true COPILOT_PROVIDER_BASE_URL=<url>/v1 COPILOT_PROVIDER_API_KEY=<key>
		COPILOT_MODEL=one`},

	"pi": {file: ".pi/agent/models.json", settings: `{"providers": {"scripted": {
  "baseUrl": "<url>/v1", "api": "openai-completions", "apiKey": "<key>",
  "models": [{"id": "one", "input": ["text", "image"]}, {"id": "two", "input": ["text", "image"]}]
}}}`},

	"qwen": {
		env:  `OPENAI_API_KEY=<key> OPENAI_BASE_URL=<url>/v1 OPENAI_MODEL=one`,
		file: ".qwen/settings.json",
		settings: `{
  "general": {"enableAutoUpdate": false},
  "privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false},
  "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false},
  "ui": {"enableFollowupSuggestions": false},
  "security": {"auth": {"selectedType": "openai"}}
}`,
	},
}

const openCodeSettings = `{
  "$schema": "https://opencode.ai/config.json",
  "autoupdate": false, "share": "disabled",
  "enabled_providers": ["scripted"], "model": "scripted/one",
  "provider": {"scripted": {
    "npm": "@ai-sdk/openai-compatible",
    "options": {"baseURL": "<url>/v1", "apiKey": "<key>"},
    "models": {
      "one": {"temperature": true, "limit": {"context": 200000, "output": 8000}, "cost": {"input": 1, "output": 2},
        "attachment": true, "modalities": {"input": ["text", "image"], "output": ["text"]}},
      "two": {"temperature": true, "limit": {"context": 200000, "output": 8000}}
    }
  }}
}`
