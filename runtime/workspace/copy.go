package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// copyRecord describes the last [Slot.Copy].
type copyRecord struct {
	Patterns      []string
	Sources       inventory // Sources are the files that match the patterns, as they were in the user's checkout.
	AgentSettings inventory // AgentSettings are the user's settings for agents, as they were written here.
}

// Copy brings untracked files, such as .env, from the user's checkout. Call it after each [Slot.Sync].
//
// Patterns are paths, folders or globs from the checkout's top, and need not match anything. Setup may have adapted a
// copy, so a file is copied again only if the slot lacks it or the original has changed. While an agent's slot is
// [Slot.Pristine], it also gets the user's untracked settings for agents.
func (s *Slot) Copy(ctx context.Context, patterns []string) error {
	return s.withLock("copy files into", func() error { return s.copy(ctx, patterns) })
}

func (s *Slot) copy(ctx context.Context, patterns []string) error {
	last := s.folder.lastCopy()
	sources, err := s.findFilesToCopy(ctx, patterns)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(s.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	next := copyRecord{Patterns: patterns, Sources: sources, AgentSettings: last.AgentSettings}
	sameAsLast := maps.Equal(sources, last.Sources) && slices.Equal(patterns, last.Patterns)
	if !sameAsLast {
		if err := s.removeStaleCopies(root, last, next); err != nil {
			return err
		}
	}
	if err := copyMissing(root, s.pool.repo.Root(), sources); err != nil {
		return err
	}
	if s.pristineLayout == nil || s.owner.Kind != ForAgent {
		return nil
	}
	next.AgentSettings, err = s.copyAgentSettings(ctx, root)
	if err != nil || maps.Equal(next.AgentSettings, last.AgentSettings) {
		return err
	}
	return save(s.folder.file(copiedFile), next)
}

// copyMissing copies the files of the folder source that are listed and that the destination lacks.
func copyMissing(to *os.Root, source string, files inventory) error {
	for name, state := range files {
		if _, err := to.Lstat(name); err == nil {
			continue
		}
		if err := to.MkdirAll(path.Dir(name), 0o777); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if err := copyFile(to, filepath.Join(source, name), name, state); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// removeStaleCopies removes the copies whose originals have changed, and makes setup run again. It does not remove a
// copy whose original is gone. It records the names of the next copies before those files exist, so that no snapshot
// can include one.
func (s *Slot) removeStaleCopies(root *os.Root, last, next copyRecord) error {
	err := s.folder.invalidate(SetupStep)
	for name, state := range next.Sources {
		if last.Sources[name] != state {
			err = errors.Join(err, root.RemoveAll(name))
		}
	}
	if err != nil {
		return err
	}
	return save(s.folder.file(copiedFile), next)
}

// findFilesToCopy returns the user's untracked files that match, except those that the slot tracks.
func (s *Slot) findFilesToCopy(ctx context.Context, patterns []string) (inventory, error) {
	repo := s.pool.repo
	sources := inventory{}
	if repo.isBare() || len(patterns) == 0 {
		return sources, nil
	}
	var globs []string
	for _, pattern := range patterns {
		pattern = path.Clean(pattern)
		if !filepath.IsLocal(pattern) {
			return nil, fmt.Errorf("%q is outside the repository: give a path from its top folder", pattern)
		}
		globs = append(globs, pattern, pattern+"/**")
	}
	found, err := repo.git.untracked(ctx, withPaths("glob", globs)...)
	if err != nil {
		return nil, err
	}
	tracked, err := s.git().list(ctx, "ls-files", "-z")
	if err != nil {
		return nil, err
	}
	for _, name := range subtract(found, tracked) {
		if err := addSources(sources, repo.Root(), name); err != nil {
			return nil, err
		}
	}
	followOuterLinks(sources, repo.Root())
	return sources, nil
}

// addSources adds a file or, for a nested repository, all the files in it.
func addSources(sources inventory, checkoutDir, name string) error {
	return filepath.WalkDir(filepath.Join(checkoutDir, name), func(full string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isFileOrLink := entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink
		if !isFileOrLink {
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		sources[strings.TrimPrefix(full, checkoutDir+"/")] = stateOf(info)
		return nil
	})
}

// followOuterLinks gives each link in sources the state of the file that it leads to, so that the file's content is
// copied. A link stays a link if its target is in sources too, or is not a regular file.
func followOuterLinks(sources inventory, checkoutDir string) {
	for name, state := range sources {
		if state.Mode.IsRegular() {
			continue
		}
		target, _ := filepath.EvalSymlinks(filepath.Join(checkoutDir, name))
		if _, targetIsCopied := sources[strings.TrimPrefix(target, checkoutDir+"/")]; targetIsCopied {
			continue
		}
		if info, err := os.Stat(target); err == nil && info.Mode().IsRegular() {
			sources[name] = stateOf(info)
		}
	}
}
