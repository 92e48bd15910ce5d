package workspace

import (
	"context"
	"path/filepath"

	"github.com/muster/muster/runtime/core"
)

type submodule struct {
	Path   string // Path is relative to the top of the workspace.
	GitDir string // GitDir is the git directory of the user's copy. Without one, the submodule's folder stays empty.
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
