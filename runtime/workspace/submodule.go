package workspace

import (
	"context"
	"os"
	"path/filepath"

	"github.com/muster/muster/runtime/core"
)

type submodule struct {
	Path   string // from the slot's top
	GitDir string // of the user's copy; empty if there is none, and the folder was left empty
}

// fillSubmodule checks out one of parent's submodules at a path in the slot, and returns it with those inside it.
func (s *Slot) fillSubmodule(ctx context.Context, parent *Repo, link treeEntry, at string) ([]submodule, error) {
	commit := core.Commit(link.id)
	repo := parent.submodule(ctx, link.path, commit)
	if repo == nil {
		return []submodule{{Path: at}}, emptyFolder(filepath.Join(s.Dir, at))
	}
	inner, err := s.fill(ctx, repo, at, commit, commit)
	return append([]submodule{{Path: at, GitDir: repo.git.gitDir}}, inner...), err
}

// submodule returns the user's copy of the submodule at path, if there is one that has commit.
func (r *Repo) submodule(ctx context.Context, path string, commit core.Commit) *Repo {
	// The copy may be checked out here, or only in the main worktree.
	checkouts := map[string]string{}
	gitDirs := []string{filepath.Join(r.commonDir, "modules", path)}
	if r.Root() != "" {
		dotGit := filepath.Join(r.Root(), path, ".git")
		gitDirs, checkouts[dotGit] = append([]string{dotGit}, gitDirs...), filepath.Dir(dotGit)
	}
	for _, gitDir := range gitDirs {
		if repo := r.openSubmodule(ctx, gitDir, checkouts[gitDir]); repo != nil {
			if _, err := repo.Resolve(ctx, string(commit)); err == nil {
				return repo
			}
		}
	}
	return nil
}

func (r *Repo) openSubmodule(ctx context.Context, gitDir, checkout string) *Repo {
	if !exists(gitDir) {
		return nil
	}
	if known, ok := r.submodules.Load(gitDir); ok {
		return known.(*Repo)
	}
	repo, _, err := locate(ctx, git{gitDir: gitDir, dir: r.git.dir})
	if err != nil {
		return nil
	}
	if checkout != "" {
		repo.git.workTree, repo.git.dir = checkout, checkout
	}
	r.submodules.Store(gitDir, repo)
	return repo
}

// edited reports whether a submodule's files are not as Sync left them.
func (s *Slot) edited(ctx context.Context, module submodule) bool {
	dir := filepath.Join(s.Dir, module.Path)
	if !isFolder(dir) {
		return true
	}
	if module.GitDir == "" {
		entries, err := os.ReadDir(dir)
		return err != nil || len(entries) > 0
	}
	changed, err := s.gitIn(module.GitDir, module.Path).untracked(ctx, "--modified", "--exclude-standard")
	return err != nil || len(changed) > 0
}
