package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
)

// synced records a finished Sync.
type synced struct {
	Epoch      string
	Files      core.Commit
	Submodules []submodule // at every depth
}

// Sync makes head the slot's HEAD and puts the files of the commit files on disk; where the two
// differ, that shows as uncommitted changes. Earlier edits are lost. An agent's slot keeps its
// ignored files; a check's keeps only what was there at [Slot.SetStamp].
//
// If the owner's last Sync had the same epoch, Sync does nothing: that is how work outlives a restart.
func (s *Slot) Sync(ctx context.Context, head, files core.Commit, epoch string) error {
	return s.use("fill", func() error {
		if last, ok := load[synced](s.place.file(syncedFile)); ok && last.Epoch == epoch {
			return nil
		}
		if err := os.RemoveAll(s.place.file(syncedFile)); err != nil {
			return err
		}
		submodules, err := s.fill(ctx, s.pool.repo, "", head, files)
		if err != nil {
			return err
		}
		if err := s.verifySetup(ctx, submodules); err != nil {
			return err
		}
		return save(s.place.file(syncedFile), synced{Epoch: epoch, Files: files, Submodules: submodules})
	})
}

// gitIn runs git on the slot's checkout, or on the submodule at a path in it, through one of the user's git dirs.
func (s *Slot) gitIn(gitDir, at string) git {
	index := s.place.file(indexFile)
	if at != "" {
		index += fmt.Sprintf("-%x", sha256.Sum256([]byte(at)))
	}
	dir := filepath.Join(s.Dir, at)
	return git{
		gitDir:   gitDir,
		workTree: dir,
		dir:      dir,
		index:    index,
		settings: slices.Concat(ownIndexSettings, s.pool.repo.anchoredFilters()),
	}
}

func (s *Slot) git() git { return s.gitIn(s.pool.repo.git.gitDir, "") }

// fill checks out repo at a path in the slot, then its submodules, which it returns.
func (s *Slot) fill(ctx context.Context, repo *Repo, at string, head, files core.Commit) ([]submodule, error) {
	g := s.gitIn(repo.git.gitDir, at)
	folders, err := repo.listTree(ctx, files, "-d")
	if err != nil {
		return nil, err
	}
	err = s.resetFiles(ctx, g, files, folders)
	if err != nil && ctx.Err() == nil {
		// Read-only folders and an index torn by a power cut are the two causes that we can mend.
		makeWritable(g.dir)
		err = os.RemoveAll(g.index)
		if err == nil {
			err = s.resetFiles(ctx, g, files, folders)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := s.writeGitDir(ctx, repo, g, head, files); err != nil {
		return nil, err
	}
	var submodules []submodule
	for _, entry := range folders {
		if entry.kind == "commit" {
			filled, err := s.fillSubmodule(ctx, repo, entry, path.Join(at, entry.path))
			if err != nil {
				return nil, err
			}
			submodules = append(submodules, filled...)
		}
	}
	return submodules, nil
}

func (s *Slot) resetFiles(ctx context.Context, g git, files core.Commit, folders []treeEntry) error {
	// Only we write this index, so a lock on it is left from a crash.
	if err := errors.Join(os.RemoveAll(g.index+".lock"), removeAll(filepath.Join(g.dir, ".git"))); err != nil {
		return err
	}
	for _, folder := range folders { // parents come first
		if err := resetFolder(filepath.Join(g.dir, folder.path)); err != nil {
			return err
		}
	}
	if err := g.run(ctx, "read-tree", "--reset", "-u", string(files)); err != nil || s.lease.Kind == ForCheck {
		return err
	}
	for {
		removed, err := g.text(ctx, "clean", "-ffd")
		// What a stray .gitignore hid is in plain sight once that has gone.
		if err != nil || !strings.Contains(removed, ".gitignore") {
			return err
		}
	}
}

// resetFolder undoes what git would not notice in a tracked folder: a link in its place, a repository
// inside it, a lost permission.
func resetFolder(dir string) error {
	info, err := os.Lstat(dir)
	switch {
	case err != nil:
		return nil // git will make it
	case !info.IsDir():
		return os.Remove(dir)
	case info.Mode()&0o700 != 0o700:
		makeWritable(dir)
	}
	return removeAll(filepath.Join(dir, ".git"))
}
