package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// copies records the last Copy.
type copies struct {
	Patterns []string
	Sources  inventory // as they were in the user's checkout
}

// Copy brings untracked files, such as .env, from the user's checkout. Patterns are paths, folders or
// globs from its top, and need match nothing. A file is copied again only if it is missing here or has
// changed there, since setup may have adapted it. Call it after each Sync.
func (s *Slot) Copy(ctx context.Context, patterns []string) error {
	return s.use("copy files into", func() error { return s.copy(ctx, patterns) })
}

func (s *Slot) copy(ctx context.Context, patterns []string) error {
	last, _ := load[copies](s.place.file(copiedFile))
	if len(patterns)+len(last.Patterns) == 0 {
		return nil
	}
	sources, err := s.findSources(ctx, patterns)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(s.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if !maps.Equal(sources, last.Sources) || !slices.Equal(patterns, last.Patterns) {
		if err := s.replaceCopies(root, last, copies{patterns, sources}); err != nil {
			return err
		}
	}
	for name, state := range sources {
		if _, err := root.Lstat(name); err == nil {
			continue
		}
		if err := copyFile(root, filepath.Join(s.pool.repo.Root(), name), name, state.Mode); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// replaceCopies removes what is out of date. The new names are saved before any file has them, so
// that no snapshot can take one in.
func (s *Slot) replaceCopies(root *os.Root, last, next copies) error {
	err := s.place.clearStamp()
	for name, state := range next.Sources {
		if last.Sources[name] != state {
			err = errors.Join(err, root.RemoveAll(name))
		}
	}
	if err != nil {
		return err
	}
	return save(s.place.file(copiedFile), next)
}

// findSources returns the user's untracked files that match, except those that the slot tracks.
func (s *Slot) findSources(ctx context.Context, patterns []string) (inventory, error) {
	repo, sources := s.pool.repo, inventory{}
	if repo.Root() == "" || len(patterns) == 0 {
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
func addSources(sources inventory, top, name string) error {
	return filepath.WalkDir(filepath.Join(top, name), func(full string, entry fs.DirEntry, err error) error {
		if err != nil || (!entry.Type().IsRegular() && entry.Type() != fs.ModeSymlink) {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			sources[strings.TrimPrefix(full, top+"/")] = stateOf(info)
		}
		return err
	})
}

// followOuterLinks stands the file itself in for a link to one that is not being copied.
func followOuterLinks(sources inventory, top string) {
	for name, state := range sources {
		if state.Mode.IsRegular() {
			continue
		}
		target, _ := filepath.EvalSymlinks(filepath.Join(top, name))
		_, copied := sources[strings.TrimPrefix(target, top+"/")]
		if info, err := os.Stat(target); err == nil && info.Mode().IsRegular() && !copied {
			sources[name] = stateOf(info)
		}
	}
}

func copyFile(root *os.Root, source, name string, mode fs.FileMode) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	if !mode.IsRegular() {
		target, err := os.Readlink(source)
		if err != nil {
			return err
		}
		return root.Symlink(target, name)
	}
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode.Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	err = errors.Join(err, out.Close())
	if err != nil {
		_ = root.Remove(name) // half a file would pass for a copy
	}
	return err
}
