// Package agentinstall finds and installs the programs of agents.
//
// It installs a preset, or an agent from the public ACP registry, into muster's own folder. It writes nowhere else,
// although npm and uv, which it runs, keep files of their own, such as caches.
package agentinstall

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/proc"
)

// recordFile holds an [Installed] as JSON. It is in the provider's folder, beside a folder for each installed version.
const recordFile = "provider.json"

// validName matches the ids that the registry allows. They are used as names of folders.
var validName = regexp.MustCompile(`^[a-z][a-z0-9-]{0,63}$`)

// Installed is a provider that muster has installed.
type Installed struct {
	Name    string            `json:"name"`
	Version string            `json:"version"`
	Preset  string            `json:"preset,omitempty"`
	Command []string          `json:"command"` // The program is given by its absolute path.
	Env     map[string]string `json:"env,omitempty"`
}

// Provider returns the settings with which a run uses the installed provider.
func (i Installed) Provider() core.Provider {
	if i.Name == i.Preset {
		return core.Provider{Preset: i.Preset} // Each machine finds its own copy of a preset.
	}
	return core.Provider{Preset: i.Preset, Command: i.Command, Env: i.Env}
}

// userFolder returns muster's folder under the XDG base folder that variable names. inHome is that base folder's
// default, relative to the home. It returns "" for a user who has no home.
func userFolder(env []string, variable, inHome string) string {
	if base := proc.Getenv(env, variable); filepath.IsAbs(base) {
		return filepath.Join(base, "muster")
	}
	if home := proc.Getenv(env, "HOME"); filepath.IsAbs(home) {
		return filepath.Join(home, inHome, "muster")
	}
	return ""
}

// Dir returns the folder that holds the installed providers, or "" for a user who has no home.
func Dir(env []string) string {
	if base := userFolder(env, "XDG_DATA_HOME", ".local/share"); base != "" {
		return filepath.Join(base, "providers")
	}
	return ""
}

// List returns the providers that muster has installed, sorted by name.
func List(env []string) []Installed {
	entries, _ := os.ReadDir(Dir(env)) // The folder does not exist until something is installed.
	var all []Installed
	for _, entry := range entries {
		if installed, ok := Find(env, entry.Name()); ok {
			all = append(all, installed)
		}
	}
	return all
}

// Find returns the installed provider of that name.
func Find(env []string, name string) (Installed, bool) {
	var installed Installed
	if !validName.MatchString(name) || Dir(env) == "" {
		return installed, false
	}
	record, err := os.ReadFile(filepath.Join(Dir(env), name, recordFile))
	if err != nil {
		return installed, false
	}
	err = json.Unmarshal(record, &installed)
	return installed, err == nil && len(installed.Command) > 0
}

// Remove deletes every version of an installed provider.
func Remove(env []string, name string) error {
	if _, ok := Find(env, name); !ok {
		return core.Invalidf("muster has not installed a provider named %q: `muster providers` lists them", name)
	}
	return os.RemoveAll(filepath.Join(Dir(env), name))
}

// Command returns the command that starts a local provider. A provider that names no command of its own uses the
// copy of its preset that muster installed, or else the one on the PATH.
func Command(env []string, provider core.Provider) []string {
	if len(provider.Command) > 0 {
		return provider.Command
	}
	preset, _ := acp.Lookup(provider.Preset)
	return withInstalledProgram(env, preset.Name, preset.Command)
}

// LoginCommand returns the command that a person runs to log in to a provider that has a preset.
func LoginCommand(env []string, provider string, preset acp.Preset) []string {
	if _, isInstalled := Find(env, provider); !isInstalled {
		provider = preset.Name // A provider from config.yaml runs its preset's program.
	}
	return withInstalledProgram(env, provider, preset.Login)
}

// withInstalledProgram replaces the name of a command's program with its path, if muster installed that program with
// the provider. Otherwise it returns the command unchanged.
func withInstalledProgram(env []string, provider string, command []string) []string {
	installed, ok := Find(env, provider)
	if !ok || len(command) == 0 {
		return command
	}
	program := filepath.Join(filepath.Dir(installed.Command[0]), command[0])
	if _, err := os.Stat(program); err != nil {
		return command
	}
	return slices.Concat([]string{program}, command[1:])
}

// Check returns nil if a local provider's program can be found. Otherwise the error says what is missing. If the
// command is that of a preset, it also says how to install it.
func Check(env []string, provider core.Provider) error {
	command := Command(env, provider)
	if len(command) == 0 {
		return errors.New("it has no command")
	}
	_, err := proc.LookPath(command[0], env)
	if err == nil || len(provider.Command) > 0 {
		return err
	}
	preset, _ := acp.Lookup(provider.Preset)
	if HasOnlyClient(env, preset) {
		return fmt.Errorf("%s is installed, but not %s, the adapter through which muster talks to it: "+
			"install that with `%s`", preset.Client, command[0], preset.InstallCommand())
	}
	return fmt.Errorf("%q is not on the PATH: install it with `%s`", command[0], preset.InstallCommand())
}

// HasOnlyClient reports whether the user has the agent's own program, but not its ACP adapter. It starts nothing.
func HasOnlyClient(env []string, preset acp.Preset) bool {
	if preset.Client == "" {
		return false
	}
	_, clientErr := proc.LookPath(preset.Client, env)
	_, adapterErr := proc.LookPath(withInstalledProgram(env, preset.Name, preset.Command)[0], env)
	return clientErr == nil && adapterErr != nil
}
