package workspace

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// AgentFiles says which of the user's untracked files an agent's workspace gets, as globs from the checkout's top.
// A Markdown file that is named without a folder is also looked for in every tracked folder.
type AgentFiles []string

// copyAgentSettings copies the user's untracked settings for agents into a pristine slot, and returns the copies.
func (s *Slot) copyAgentSettings(ctx context.Context, to *os.Root) (inventory, error) {
	checkout := s.pool.repo.Root()
	if checkout == "" {
		return nil, nil
	}
	found, err := s.pool.AgentFiles.find(checkout, s.pristine)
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

// find lists the matching files of a checkout that a layout lacks.
func (globs AgentFiles) find(checkout string, l *layout) (inventory, error) {
	var names []string
	for _, glob := range globs {
		matches, err := doublestar.Glob(os.DirFS(checkout), glob, doublestar.WithFilesOnly())
		if err != nil {
			return nil, err
		}
		names = append(names, matches...)
		if path.Ext(glob) != ".md" || strings.Contains(glob, "/") {
			continue
		}
		for folder, mode := range l.modes {
			if mode.IsDir() {
				names = append(names, path.Join(folder, glob))
			}
		}
	}
	found := inventory{}
	for _, name := range names {
		// A link is followed, because the sandbox may hide what it leads to.
		if info, err := os.Stat(filepath.Join(checkout, name)); err == nil && info.Mode().IsRegular() && l.hasRoomFor(name) {
			found[name] = stateOf(info)
		}
	}
	return found, nil
}

// hasRoomFor reports whether an untracked file can be put at a path without touching a tracked one.
func (l *layout) hasRoomFor(name string) bool {
	for at := name; at != "."; at = path.Dir(at) {
		if mode, tracked := l.modes[at]; tracked && (at == name || !mode.IsDir()) {
			return false
		}
	}
	return true
}
