package config

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/core"
	gitworkspace "github.com/muster/muster/runtime/workspace"
)

// agentSettings are the files in the checkout that make agents start programs, or that loosen their rules.
type agentSettings struct {
	// trusted holds the digests of every version that the person has trusted, and of their own untracked files.
	// A workspace can hold another version than the checkout does.
	trusted   []string
	untrusted []acp.SettingsFile
}

// agentTrustDir returns the folder that holds an empty file for each trusted version, named after its digest.
func (s Source) agentTrustDir() string { return filepath.Join(s.State, "trusted-agent-settings") }

// findAgentSettings looks in the checkout for the settings files of every preset's agent.
func (s Source) findAgentSettings() agentSettings {
	var found agentSettings
	if s.State != "" {
		markers, _ := os.ReadDir(s.agentTrustDir()) // The folder does not exist until something is trusted.
		for _, marker := range markers {
			found.trusted = append(found.trusted, marker.Name())
		}
	}
	if s.Repo == "" {
		return found
	}
	for _, preset := range acp.Presets() {
		for _, file := range preset.Repository.Find(s.Repo) {
			if !slices.Contains(found.trusted, file.Digest()) && !slices.Contains(found.untrusted, file) {
				found.untrusted = append(found.untrusted, file)
			}
		}
	}
	found.trustUntracked(s.Repo)
	return found
}

// trustUntracked trusts the files that git does not track. They cannot have come with a clone, and agents rewrite them
// whenever the person allows something permanently.
func (a *agentSettings) trustUntracked(checkout string) {
	if len(a.untrusted) == 0 {
		return
	}
	var paths []string
	for _, file := range a.untrusted {
		paths = append(paths, file.Path)
	}
	// If git cannot say, every file counts as tracked.
	untracked, _ := gitworkspace.OnlyUntracked(context.Background(), checkout, paths)
	all := a.untrusted
	a.untrusted = nil
	for _, file := range all {
		if slices.Contains(untracked, file.Path) {
			a.trusted = append(a.trusted, file.Digest())
		} else {
			a.untrusted = append(a.untrusted, file)
		}
	}
}

// addAgentSettings records in the run's settings which files are trusted. It sets c.Untrusted if an agent of the
// workflow would read a file that is not.
func (c *Config) addAgentSettings(src Source) {
	found := src.findAgentSettings()
	c.Settings.AgentSettings = core.AgentSettings{Protected: acp.ProtectedFiles(), Trusted: found.trusted}
	for _, use := range usesWithFallbacks(c.Settings) {
		preset, _ := acp.Lookup(c.Settings.Providers[use.Provider].Preset)
		if slices.ContainsFunc(found.untrusted, preset.Repository.Includes) {
			c.Untrusted = combineUntrusted(nil, found.untrusted)
		}
	}
}

// combineUntrusted returns one error for muster.yaml and the agents' settings files that await trust. project describes
// muster.yaml, and is nil if that file needs no trust. The result is nil if no file awaits trust.
func combineUntrusted(project *UntrustedError, files []acp.SettingsFile) *UntrustedError {
	if len(files) == 0 {
		return project
	}
	all := files
	if project != nil {
		all = append([]acp.SettingsFile{{Path: filepath.Base(project.Path), Text: project.Text}}, files...)
	}
	var paths []string
	var shown strings.Builder
	for _, file := range all {
		paths = append(paths, file.Path)
		shown.WriteString("# " + file.Path + "\n" + strings.TrimRight(file.Text, "\n") + "\n\n")
	}
	combined := &UntrustedError{
		Path:          strings.Join(paths, ", "),
		Text:          strings.TrimSuffix(shown.String(), "\n"),
		project:       project,
		agentSettings: files,
	}
	combined.Digest = digestOf(combined.Text)
	return combined
}
