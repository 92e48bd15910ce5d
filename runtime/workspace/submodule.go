package workspace

import (
	"context"
	"path/filepath"

	"github.com/muster/muster/runtime/core"
)

// submodule is a git submodule in a workspace. Its files come from the user's copy of it, and are never downloaded.
type submodule struct {
	Path   string // Path is relative to the top of the workspace.
	GitDir string // GitDir is the git directory of the user's copy. Without one, the submodule's folder stays empty.
}

// findSubmoduleRepo returns the user's copy of the findSubmoduleRepo at path. It returns nil unless there is a copy
// that has commit.
func (r *Repo) findSubmoduleRepo(ctx context.Context, path string, commit core.Commit) *Repo {
	// The copy may be checked out here, or only in the main worktree.
	type location struct{ gitDir, checkout string }
	var locations []location
	if !r.isBare() {
		checkout := filepath.Join(r.Root(), path)
		locations = append(locations, location{gitDir: filepath.Join(checkout, ".git"), checkout: checkout})
	}
	locations = append(locations, location{gitDir: filepath.Join(r.commonDir, "modules", path)})
	for _, place := range locations {
		repo := r.openSubmodule(ctx, place.gitDir, place.checkout)
		if repo == nil {
			continue
		}
		if _, err := repo.Resolve(ctx, string(commit)); err == nil {
			return repo
		}
	}
	return nil
}

// openSubmodule returns the repository in gitDir, or nil if there is none. checkout is empty if the submodule is not
// checked out here.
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
