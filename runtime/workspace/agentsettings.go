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

// copyAgentSettings copies the user's untracked settings for agents into a pristine slot. It returns the state of each
// copy.
func (s *Slot) copyAgentSettings(ctx context.Context, to *os.Root) (inventory, error) {
	checkout := s.pool.repo.Root()
	if checkout == "" {
		return nil, nil
	}
	found, err := s.pool.AgentFiles.find(checkout, s.pristineLayout)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	// If the user's checkout tracks a file that the slot's commit lacks, the run has deleted it, and it must not return.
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

// find lists the files of the user's checkout that match, apart from those whose path the layout already uses.
func (globs AgentFiles) find(checkout string, l *layout) (inventory, error) {
	var names []string
	for _, glob := range globs {
		matches, err := doublestar.Glob(os.DirFS(checkout), glob, doublestar.WithFilesOnly())
		if err != nil {
			return nil, err
		}
		names = append(names, matches...)
		appliesInEveryFolder := path.Ext(glob) == ".md" && !strings.Contains(glob, "/")
		if !appliesInEveryFolder {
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
		info, err := os.Stat(filepath.Join(checkout, name))
		if err == nil && info.Mode().IsRegular() && l.hasRoomFor(name) {
			found[name] = stateOf(info)
		}
	}
	return found, nil
}

// hasRoomFor reports whether an untracked file can be put at a path without touching a tracked one.
func (l *layout) hasRoomFor(name string) bool {
	if _, tracked := l.modes[name]; tracked {
		return false
	}
	for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
		if mode, tracked := l.modes[parent]; tracked && !mode.IsDir() {
			return false
		}
	}
	return true
}
