package acp

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/muster/muster/runtime/lazy"
)

const geminiSettings = ".gemini/settings.json"

// dotEnvWithAgentSettings matches the text of a .env file that configures Gemini, Qwen or Node. Gemini and Qwen both
// run on Node, and both load a repository's .env file.
var dotEnvWithAgentSettings = lazy.Regexp(
	`(?m)^\s*(export\s+)?((GEMINI|QWEN)_\w*(SANDBOX|CLI|CODE|SYSTEM)|(GOOGLE_\w+|OPENAI)_BASE_URL|NODE_OPTIONS)`,
)

func configuresAnAgent(dotEnv string) bool { return dotEnvWithAgentSettings().MatchString(dotEnv) }

// geminiPreset is for Google's Gemini CLI.
func geminiPreset() Preset {
	return Preset{
		Name:     "gemini",
		Command:  []string{"gemini", "--acp"},
		Packages: []string{"@google/gemini-cli@0.72.0"},
		Login:    []string{"gemini"},
		LoginNote: "Google ended the log-in with a personal account (free, AI Pro or Ultra) on 18 June 2026. " +
			"GEMINI_API_KEY, Vertex AI, and a Code Assist Standard or Enterprise licence still work.",
		Unasked: "It reads its workspace, runs read-only commands and does whatever your own Gemini policies allow " +
			"without asking.",
		TakesTemperature: true,

		Home: Home{
			Moved:    []MovedFolder{{Path: ".gemini", Variable: "GEMINI_CLI_HOME", Suffix: ".gemini"}},
			Settings: []string{geminiSettings, ".gemini/.env"},
			Copied: []string{
				".gemini/*.md",
				".gemini/{agents,commands,extensions,hooks,policies,skills}",
				".agents/skills",
				".gemini/google_accounts.json",
			},
			CopiedLogin:   []string{".gemini/oauth_creds.json", ".gemini/gemini-credentials.json"},
			Conversations: ".gemini/tmp",
			ConversationFiles: func(session string) []string {
				// The file's name has only the first eight characters of the session's id.
				return []string{fmt.Sprintf("*/chats/session-*%.8s.json*", session)}
			},
		},
		Access: Access{
			Variables: []string{"GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_*_BASE_URL", "CODE_ASSIST_ENDPOINT"},
			Hosts: []string{
				"cloudcode-pa.googleapis.com", "generativelanguage.googleapis.com", "oauth2.googleapis.com",
				"www.googleapis.com",
			},
			QuietHosts: []string{"play.googleapis.com"},
			Services:   []Service{vertex("vertex-ai", "GOOGLE_GENAI_USE_VERTEXAI")},
		},
		Repository: Repository{
			Instructions: []string{"GEMINI.md", ".gemini/{commands,skills}/**"},
			Settings:     []string{geminiSettings, ".gemini/.env", ".gemini/{extensions,policies}/**"},
			HarmlessKeys: []string{
				"context.fileFiltering", "context.fileName", "contextFileName", "model.name", "tools.exclude", "ui",
			},
			Mixed: map[string]func(text string) bool{
				".env":              configuresAnAgent,
				".gemini/agents/**": hasPrivilegedHeader,
			},
		},

		// In a folder that it does not trust, Gemini silently drops all MCP servers, and muster's with them.
		env:       []string{"GEMINI_CLI_TRUST_WORKSPACE=true"},
		configure: configureGemini,
		quirks:    quirks{modelAtLaunch: true, titleIsCommand: true, omitsReasoning: true},
	}
}

func configureGemini(b *launchBuilder) {
	b.out.mode = "default"
	editing := []string{"write_file", "replace"}
	running := []string{"run_shell_command", "web_fetch", "google_web_search"}
	// The tool enter_plan_mode would change the mode that muster chose.
	denied := append(b.forbiddenTools(editing, running), "enter_plan_mode")
	policyFile := b.writeScratch("gemini-policy.toml", geminiPolicy(denied))
	// With the flag --policy, Gemini no longer reads the user's own policies by itself, so they are named too.
	usersPolicies := b.preset.Home.UserPath(b.out.Env, ".gemini/policies")
	b.addArgs("--policy", policyFile, "--policy", usersPolicies)
	if len(b.RepositorySettings) > 0 {
		// The repository's tools.allowed would let Gemini act without asking, so muster could not apply its deny rules.
		// This flag replaces that list with one tool that only reads.
		b.addArgs("--allowed-tools", "glob")
	}
	if b.Model != "" {
		b.addArgs("--model=" + b.Model)
	}

	changes := `{"privacy":{"usageStatisticsEnabled":false},` +
		`"general":{"enableAutoUpdate":false,"enableAutoUpdateNotification":false}}`
	if b.Temperature != nil {
		temperature := jsonAt(*b.Temperature, "modelConfig", "generateContentConfig", "temperature")
		override := "[" + mergeJSON(`{"match":{"overrideScope":"core"}}`, temperature) + "]"
		changes = mergeJSON(changes, jsonAt(json.RawMessage(override), "modelConfigs", "customOverrides"))
	}
	switch {
	case b.Home != "":
		// Gemini would start itself again in a container or under sandbox-exec, which cannot work in the sandbox.
		b.setenv("GEMINI_SANDBOX", "false")
		b.writeFile(b.Home, geminiSettings, mergeJSON(b.readHomeSettings(geminiSettings), changes))
		adoptGeminiConversations(b)
	case b.Temperature != nil:
		linkGeminiHome(b, changes)
	}
}

// geminiPolicy returns the text of a policy file that allows muster's tools and denies the given ones. The rule with
// the highest priority wins, so these rules have very high priorities.
func geminiPolicy(deniedTools []string) string {
	var policy strings.Builder
	fmt.Fprintf(&policy, "[[rule]]\nmcpName = %q\ntoolName = \"*\"\ndecision = \"allow\"\npriority = 998\n", Muster)
	for _, tool := range deniedTools {
		fmt.Fprintf(&policy, "\n[[rule]]\ntoolName = %q\ndecision = \"deny\"\npriority = 999\n", tool)
	}
	return policy.String()
}

// adoptGeminiConversations marks the stored conversations as belonging to this workspace. Gemini finds a project's
// folder by the path in its .project_root file.
func adoptGeminiConversations(b *launchBuilder) {
	b.rewriteConversationFiles("*/chats/session-*", func(name, text string) (string, string) {
		project, _, _ := strings.Cut(name, "/")
		b.writeFile(b.Conversations, project+"/.project_root", b.Dir)
		return name, text // The conversation itself stays as it is.
	})
}

// linkGeminiHome is for a launch with no sandbox. It gives Gemini a home that has a changed copy of the settings,
// and links to the user's other files. Gemini reads no other settings file that muster could write.
func linkGeminiHome(b *launchBuilder, changes string) {
	usersFolder := b.homeFile(".gemini")
	settings := mergeJSON(b.readHomeSettings(geminiSettings), changes)
	settingsFile := b.writeScratch(filepath.Join("gemini-home", geminiSettings), settings)
	folder := filepath.Dir(settingsFile) // This is the new home's .gemini folder.
	if b.err != nil {
		return
	}
	b.recordError(os.MkdirAll(filepath.Join(usersFolder, "tmp"), 0o700)) // Conversations must outlast the linked home.
	entries, err := os.ReadDir(usersFolder)
	b.recordError(err)
	linked := []string{"../.agents", "../.env"} // These names are relative to the .gemini folder.
	for _, entry := range entries {
		if entry.Name() != filepath.Base(geminiSettings) {
			linked = append(linked, entry.Name())
		}
	}
	for _, name := range linked {
		b.recordError(os.RemoveAll(filepath.Join(folder, name)))
		b.recordError(os.Symlink(filepath.Join(usersFolder, name), filepath.Join(folder, name)))
	}
	b.setenv("GEMINI_CLI_HOME", filepath.Dir(folder))
}
