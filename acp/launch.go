package acp

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/muster/muster/runtime/lazy"
)

// LaunchOptions say what one launch of an agent is for, and where it runs.
type LaunchOptions struct {
	MayEdit        bool
	MayRunCommands bool     // This includes fetching web pages.
	Deny           []string // The agent must not run commands that match these patterns, in muster's syntax.
	Model          string   // If empty, the agent chooses.
	Effort         string   // If empty, the agent chooses.
	Temperature    *float64 // If nil, the agent chooses.
	BudgetUSD      float64  // If above zero, an agent that takes a budget stops when it has spent this much.

	// Env is the environment that the agent gets, before the preset changes it.
	Env []string
	// Scratch is a folder outside the workspace that belongs to this launch. The agent can write to it.
	Scratch string
	// Dir is the path of the workspace, as the agent sees it.
	Dir string
	// Home is the real path of the agent's throw-away home, whose files the launch may change. It is empty if the
	// agent runs in the user's own home.
	Home string
	// Conversations is the real path of the folder that is mounted at the preset's Home.Conversations, or empty.
	Conversations string
	// Session is the id of the conversation that will be loaded, or empty.
	Session string
	// Checkout is the user's checkout, and UserEnv the user's environment. They locate the user's project memory
	// and settings.
	Checkout string
	UserEnv  []string

	Confined    bool // The agent runs in muster's sandbox.
	FullSandbox bool // That sandbox restricts all of files, network and processes.

	// RepositorySettings are the files in the workspace that start programs or loosen rules for this agent.
	RepositorySettings []SettingsFile
	// Untrusted names one of those files that the user has not trusted. The agent must then read none of them.
	Untrusted string
}

// Launch says how to start an agent. It is passed to [Connect] afterwards.
type Launch struct {
	Env     []string // Env is the agent's whole environment.
	Notices []string // Notices tell a person which options this agent cannot be given.

	// args are appended to the agent's command.
	args []string
	// prepare returns a shell command that must run before the agent, given the agent's command. It may be nil.
	prepare func(command []string) string
	mode    string // mode is the session mode in which the agent asks for permission.
	model   string // model is chosen once the session is open.
	effort  string // effort is chosen once the session is open.
	// meta is sent as the _meta field of session/new and session/load.
	meta   sdk.Meta
	quirks quirks
}

// Command returns the whole command to start, given the provider's own.
func (l Launch) Command(command []string) []string {
	argv := slices.Concat(command, l.args)
	if l.prepare == nil {
		return argv
	}
	// Standard input and output carry ACP, so the preparation must not use them. The shell then replaces itself with the
	// agent, whose command is in "$@". The second "sh" is the script's $0.
	script := "{ " + l.prepare(command) + "; } </dev/null >/dev/null; exec \"$@\""
	return append([]string{"/bin/sh", "-c", script, "sh"}, argv...)
}

// Launch configures the agent for one launch. The agent then asks before it acts, except as [Preset.Unasked] says. It
// may call muster's tools. It lacks the tools that it must not use, if the preset can take them away. The user's own
// settings stay in force, and are never written.
func (p Preset) Launch(options LaunchOptions) (Launch, error) {
	b := &launchBuilder{LaunchOptions: options, preset: p}
	b.out = Launch{Env: slices.Clone(options.Env), effort: options.Effort, quirks: p.quirks}
	if !p.quirks.modelAtLaunch {
		b.out.model = options.Model
	}
	for _, variable := range p.env {
		name, value, _ := strings.Cut(variable, "=")
		b.setenv(name, value)
	}
	b.checkTemperature()
	hasUntrustedSettings := b.Untrusted != ""
	if hasUntrustedSettings {
		b.RepositorySettings = nil
	}
	if p.configure != nil {
		p.configure(b)
	}
	if hasUntrustedSettings {
		b.ignoreUntrustedSettings()
	}
	if b.err != nil {
		return Launch{}, fmt.Errorf("prepare to launch %s: %w", cmp.Or(p.Name, "the agent"), b.err)
	}
	return b.out, nil
}

// launchBuilder builds a Launch, and keeps the first error that occurs.
type launchBuilder struct {
	LaunchOptions
	preset Preset
	out    Launch // out is the launch that is being built.
	err    error
}

// recordError keeps err, which may be nil, unless an error has been recorded already.
func (b *launchBuilder) recordError(err error) { b.err = cmp.Or(b.err, err) }

func (b *launchBuilder) addNotice(format string, args ...any) {
	b.out.Notices = append(b.out.Notices, fmt.Sprintf(format, args...))
}

// addArgs appends arguments to the agent's command.
func (b *launchBuilder) addArgs(args ...string) { b.out.args = append(b.out.args, args...) }

// checkTemperature drops a temperature that the agent does not take. NaN and infinity are errors.
func (b *launchBuilder) checkTemperature() {
	switch {
	case b.Temperature == nil:
	case math.IsNaN(*b.Temperature) || math.IsInf(*b.Temperature, 0):
		b.recordError(fmt.Errorf("temperature %g is not a number", *b.Temperature))
		b.Temperature = nil
	case !b.preset.TakesTemperature:
		b.dropTemperature(cmp.Or(b.preset.Name, "this provider"))
	}
}

func (b *launchBuilder) dropTemperature(refusedBy string) {
	b.addNotice("%s takes no temperature, so %g is not used", refusedBy, *b.Temperature)
	b.Temperature = nil
}

// modelsWithoutTemperature matches the reasoning models whose APIs refuse a request that has a temperature.
var modelsWithoutTemperature = lazy.Regexp(`(?i)(^|[/.:])(claude|gpt-[5-9]|o[1-9]\b|kimi-k(2\.[5-9]|[3-9]))`)

// checkModelTakesTemperature drops the temperature if the model would refuse it. It is for agents that can run any
// vendor's model.
func (b *launchBuilder) checkModelTakesTemperature(model string) {
	if b.Temperature != nil && modelsWithoutTemperature().MatchString(model) {
		b.dropTemperature(model)
	}
}

// ignoreUntrustedSettings keeps the agent from reading the repository's settings. If the agent cannot be told to ignore
// them, the launch fails.
func (b *launchBuilder) ignoreUntrustedSettings() {
	problem := fmt.Sprintf("%s in its workspace starts programs or loosens rules, and you have not trusted it as it "+
		"is there", b.Untrusted)
	if b.preset.ignoreRepository == nil {
		b.recordError(fmt.Errorf("%s. %s cannot be told to ignore the file: use another provider, or put the same "+
			"file in your checkout, run `muster trust` and start a new run", problem, b.preset.Name))
		return
	}
	b.preset.ignoreRepository(b)
	b.addNotice("%s, so the agent runs without the repository's settings", problem)
}

// forbiddenTools returns those of an agent's tools that the options rule out. editing has the agent's names for its
// tools that edit files. running has those for its tools that run commands or use the web.
func (b *launchBuilder) forbiddenTools(editing, running []string) []string {
	tools := []string{}
	if !b.MayEdit {
		tools = append(tools, editing...)
	}
	if !b.MayRunCommands {
		tools = append(tools, running...)
	}
	return tools
}

func (b *launchBuilder) getenv(name string) string { return getenv(b.out.Env, name) }

func (b *launchBuilder) setenv(name, value string) {
	b.out.Env = append(withoutVariables(b.out.Env, name), name+"="+value)
}

// mergeIntoEnv merges settings into the JSON object in an environment variable.
func (b *launchBuilder) mergeIntoEnv(name, settings string) {
	b.setenv(name, mergeJSON(b.settingsInEnv(name), settings))
}

// settingsInEnv returns the JSON object in an environment variable. It is an empty object if the variable is not set.
func (b *launchBuilder) settingsInEnv(name string) string {
	return b.parseSettings("$"+name, b.getenv(name))
}

// homeFile returns the real path of a file in the agent's home, which may be the user's own.
func (b *launchBuilder) homeFile(name string) string {
	if b.Home != "" {
		return filepath.Join(b.Home, name)
	}
	return b.preset.Home.UserPath(b.out.Env, name)
}

// readSettings returns a settings file as a JSON object. An absent file gives an empty object.
func (b *launchBuilder) readSettings(path string) string {
	text, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		b.recordError(err)
	}
	return b.parseSettings(path, string(text))
}

// readHomeSettings is readSettings for a file in the agent's home. name is relative to the home.
func (b *launchBuilder) readHomeSettings(name string) string { return b.readSettings(b.homeFile(name)) }

// parseSettings returns text as a JSON object. If the text is malformed, it records an error that names the source, and
// returns an empty object.
func (b *launchBuilder) parseSettings(source, text string) string {
	settings, err := settingsAsJSON(source, text)
	b.recordError(err)
	return cmp.Or(settings, "{}")
}

// writeScratch creates a file in the scratch folder and returns its path.
func (b *launchBuilder) writeScratch(name, content string) string {
	if !filepath.IsAbs(b.Scratch) {
		b.recordError(fmt.Errorf("the scratch folder %q is not an absolute path", b.Scratch))
	}
	b.writeFile(b.Scratch, name, content)
	return filepath.Join(b.Scratch, name)
}

// writeFile creates or replaces a file in a folder. An agent may have put symbolic links in the folder, so no link that
// leads out of it is followed. Nothing is written once an error has been recorded.
func (b *launchBuilder) writeFile(folder, name, content string) {
	if b.err != nil {
		return
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		b.recordError(err)
		return
	}
	defer root.Close()
	b.recordError(root.MkdirAll(filepath.Dir(name), 0o700))
	b.recordError(root.RemoveAll(name))
	b.recordError(root.WriteFile(name, []byte(content), 0o600))
}
