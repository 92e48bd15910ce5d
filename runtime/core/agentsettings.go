package core

import "slices"

// AgentSettings says how a run treats the files in a repository that configure agents, such as .claude/settings.json.
type AgentSettings struct {
	// Protected are globs of those files. They are protected like muster.yaml.
	Protected []string `json:"protected,omitempty"`
	// Trusted are the digests of the versions that an agent may read.
	Trusted []string `json:"trusted,omitempty"`
}

// protectedPaths returns the globs of all the files that a task may not change without a person's consent.
func (s Settings) protectedPaths() []string {
	return slices.Concat(s.Protected, s.AgentSettings.Protected)
}
