package acp

import "slices"

// Preset is what muster knows of one agent's ways. The zero Preset stands for
// any other command that speaks ACP.
type Preset struct {
	Name    string
	Command []string
	Install string   // a shell command that installs it
	Login   []string // a command that a person runs in a terminal to log in
	Unasked string   // a sentence: what it does without asking muster

	ReportsCost      bool
	TakesTemperature bool
	LogsInLate       bool // it opens a session even when logged out, and only a prompt tells
	MigratesAtStart  bool // a start may create or upgrade its database, and two doing so at once crash
	OwnSandbox       bool // it confines its commands itself, and cannot inside Landlock

	// What it writes under HOME, and cannot create once it is confined.
	HomeDirs  []string
	HomeFiles map[string]string // with the content to give one that is absent

	configure func(*launchBuilder) // fits a launch to the options
	quirks    quirks
}

// quirks are an agent's departures from what the protocol leads one to expect.
type quirks struct {
	omitsReasoning   bool // Its counts of output and total tokens leave out its reasoning.
	modelAtLaunch    bool // its launch names the model, and the session is left alone
	titleIsCommand   bool // a shell call's title is its command line, which is given nowhere else
	pollsForSteering bool // it asks the client for steering messages between its model calls
	titleIsTool      bool // an MCP call is marked only by a first title of SERVER_TOOL

	// A prompt that calls no model, and makes it tell a loaded session's running
	// total. Claude goes on from the total at its last clean exit, if there was one.
	costProbe string
}

// Presets returns the presets, in order of preference.
func Presets() []Preset {
	return []Preset{
		{
			Name:             "claude",
			Command:          []string{"claude-agent-acp"},
			Install:          "npm install -g @agentclientprotocol/claude-agent-acp",
			Login:            []string{"claude-agent-acp", "--cli", "auth", "login"},
			Unasked:          "It reads its workspace, runs read-only commands and does whatever your own Claude settings allow without asking.",
			ReportsCost:      true,
			TakesTemperature: true,
			LogsInLate:       true,
			HomeDirs:         []string{".claude", ".cache"},
			HomeFiles:        map[string]string{".claude.json": "{}"},
			configure:        configureClaude,
			quirks:           quirks{costProbe: "/cost"},
		},
		{
			Name:    "codex",
			Command: []string{"codex-acp"},
			Install: "npm install -g @agentclientprotocol/codex-acp",
			Login:   []string{"codex-acp", "cli", "login"},
			Unasked: "It edits its workspace and runs any command that fits its own sandbox without asking; " +
				"a planner's sandbox is read-only.",
			OwnSandbox: true,
			HomeDirs:   []string{".codex"},
			configure:  configureCodex,
			quirks:     quirks{modelAtLaunch: true},
		},
		{
			Name:             "gemini",
			Command:          []string{"gemini", "--acp"},
			Install:          "npm install -g @google/gemini-cli",
			Login:            []string{"gemini"},
			Unasked:          "It reads its workspace, runs read-only commands and does whatever your own Gemini policies allow without asking.",
			TakesTemperature: true,
			HomeDirs:         []string{".gemini"},
			configure:        configureGemini,
			quirks:           quirks{modelAtLaunch: true, titleIsCommand: true, omitsReasoning: true},
		},
		{
			Name:        "opencode",
			Command:     []string{"opencode", "acp"},
			Install:     "npm install -g opencode-ai",
			Login:       []string{"opencode", "auth", "login"},
			Unasked:     "It reads its workspace, and does whatever your own OpenCode rules allow by name, without asking.",
			ReportsCost: true, TakesTemperature: true, LogsInLate: true, MigratesAtStart: true,
			HomeDirs:  []string{".config/opencode", ".cache/opencode", ".local/share/opencode", ".local/state/opencode"},
			configure: configureOpenCode,
			quirks:    quirks{titleIsTool: true},
		},
		{
			Name:             "qwen",
			Command:          []string{"qwen", "--acp"},
			Install:          "npm install -g @qwen-code/qwen-code",
			Login:            []string{"qwen"},
			Unasked:          "It reads its workspace, runs read-only commands and does whatever your own Qwen settings allow without asking.",
			TakesTemperature: true,
			HomeDirs:         []string{".qwen"},
			configure:        configureQwen,
			quirks: quirks{
				modelAtLaunch:    true,
				pollsForSteering: true,
			}, // set over ACP, it would be saved in the user's settings
		},
	}
}

// Lookup returns the preset of that name, or else the zero Preset.
func Lookup(name string) (Preset, bool) {
	all := Presets()
	if i := slices.IndexFunc(all, func(p Preset) bool { return p.Name == name }); i >= 0 {
		return all[i], true
	}
	return Preset{}, false
}

// Command is what starts a provider: its own command, or else its preset's.
func Command(preset string, own []string) []string {
	if len(own) > 0 {
		return own
	}
	p, _ := Lookup(preset)
	return p.Command
}

// Program is the first word of [Command], or empty if there is none.
func Program(preset string, own []string) string {
	if command := Command(preset, own); len(command) > 0 {
		return command[0]
	}
	return ""
}
