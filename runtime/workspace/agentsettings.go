package workspace

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

var (
	// instructionFiles are what agents read in any folder.
	instructionFiles = []string{
		"CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", "GEMINI.md", "QWEN.md",
	}
	// settingsAtTop are the files and folders that agents read at the top of a repository.
	settingsAtTop = []string{
		".claude", ".codex", ".gemini", ".qwen", ".opencode", ".agents",
		".mcp.json", "opencode.json", "opencode.jsonc", ".geminiignore", ".qwenignore",
	}
	// notSettings are what agents keep in those folders besides settings. They are large, or they hold secrets.
	notSettings = []string{
		"worktrees", "node_modules", "tmp", "sessions", "projects", ".git",
		".env", ".credentials.json", "auth.json", "oauth_creds.json",
	}
)

// copyAgentSettings copies the user's untracked settings for agents into a pristine slot, and returns the copies.
func (s *Slot) copyAgentSettings(ctx context.Context, to *os.Root) (inventory, error) {
	checkout := s.pool.repo.Root()
	if checkout == "" {
		return nil, nil
	}
	found, err := findAgentSettings(checkout, s.pristine)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	// A file that the user's commit has and this commit lacks was deleted by the run.
	tracked, err := s.pool.repo.git.list(ctx, "ls-files", "-z")
	if err != nil {
		return nil, err
	}
	for _, name := range tracked {
		delete(found, name)
	}
	followOuterLinks(found, checkout)
	if err := copyMissing(to, checkout, found); err != nil {
		return nil, err
	}
	for name := range found {
		info, err := to.Lstat(name)
		if err != nil {
			return nil, err
		}
		found[name] = stateOf(info)
	}
	return found, nil
}

// findAgentSettings lists the settings in a checkout that a layout lacks.
func findAgentSettings(checkout string, l *layout) (inventory, error) {
	candidates := slices.Concat(settingsAtTop, instructionFiles)
	for folder, mode := range l.modes {
		if mode.IsDir() {
			for _, name := range instructionFiles {
				candidates = append(candidates, path.Join(folder, name))
			}
		}
	}
	found := inventory{}
	for _, candidate := range candidates {
		if !exists(filepath.Join(checkout, candidate)) {
			continue
		}
		err := walk(checkout, candidate, func(name string, info fs.FileInfo) (bool, error) {
			mode, tracked := l.modes[name]
			if slices.Contains(notSettings, path.Base(name)) || (tracked && !mode.IsDir()) {
				return false, nil
			}
			if !tracked && (info.Mode().IsRegular() || info.Mode().Type() == fs.ModeSymlink) {
				found[name] = stateOf(info)
			}
			return true, nil
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}
