package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/muster/muster/runtime/core"
)

// ErrNotRepository means that a folder is in no git repository.
var ErrNotRepository = errors.New(
	"not in a git repository with a checkout: run `git init` or `git clone`, or name another folder with -C",
)

// Repo is the user's repository, or a remote worker's bare copy of it. It is safe for concurrent use.
type Repo struct {
	git       git
	commonDir string   // See [Repo.CommonDir].
	format    string   // See [Repo.ObjectFormat].
	callerEnv []string // callerEnv is the environment of the person for whom commits are made. See [Repo.As].
	*repoCache
}

// repoCache holds what is slow to ask git for. The results of [Repo.As] share it.
type repoCache struct {
	// config is git's configuration as it was last read.
	config     atomic.Pointer[gitConfig]
	template   templateCache // template holds the files with which a workspace's .git folder starts.
	submodules sync.Map      // submodules maps a git directory to its *Repo.

	recentTrees   recentAnswers[string, []treeEntry]    // The key is the id of a commit or of a tree.
	recentCommits recentAnswers[core.Commit, newCommit] // These are the commits that were written last.
	recentChanges recentAnswers[core.Span, []core.Change]
}

// Root returns the top folder of the checkout that holds dir, with links resolved. It starts no process.
func Root(dir string) (string, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	abs, err = filepath.EvalSymlinks(abs)
	if err != nil {
		return "", err
	}
	for top := abs; ; top = filepath.Dir(top) {
		dotGit := filepath.Join(top, ".git")
		// In a linked worktree or a submodule, .git is a file. A folder of that name counts only if it has a HEAD.
		info, err := os.Stat(dotGit)
		if err == nil && (!info.IsDir() || exists(filepath.Join(dotGit, "HEAD"))) {
			return top, nil
		}
		if top == filepath.Dir(top) {
			return "", fmt.Errorf("%s is %w", abs, ErrNotRepository)
		}
	}
}

// Open opens the repository that holds dir: a checkout, a linked worktree or a bare repository.
func Open(ctx context.Context, dir string) (*Repo, error) {
	if err := checkVersion(ctx); err != nil {
		return nil, err
	}
	r, bare, err := locate(ctx, git{dir: dir})
	if err != nil {
		if strings.Contains(err.Error(), "not a git repository") {
			return nil, fmt.Errorf("%s is %w", dir, ErrNotRepository)
		}
		return nil, fmt.Errorf("open the repository at %s: %w", dir, err)
	}
	if !bare {
		r.git.workTree, err = Root(dir)
		if err != nil {
			return nil, err
		}
		r.git.dir = r.git.workTree
	}
	return r, nil
}

// InitBare opens the bare repository at dir, first creating it with the given [Repo.ObjectFormat] if need be.
func InitBare(ctx context.Context, dir, format string) (*Repo, error) {
	if err := (git{}).run(ctx, "init", "-q", "--bare", "--template=", "--object-format="+format, "--", dir); err != nil {
		return nil, err
	}
	return Open(ctx, dir)
}

// Root returns the checkout's top folder; it is empty for a bare repository.
func (r *Repo) Root() string { return r.git.workTree }

// isBare reports whether the repository has no checkout. A worker's copy of a repository has none.
func (r *Repo) isBare() bool { return r.Root() == "" }

// CommonDir returns the git directory that all of the repository's worktrees share.
func (r *Repo) CommonDir() string { return r.commonDir }

// ObjectFormat is "sha1" or "sha256".
func (r *Repo) ObjectFormat() string { return r.format }

// locate returns the repository that g finds, without its checkout, and whether it is bare.
func locate(ctx context.Context, g git) (*Repo, bool, error) {
	out, err := g.text(ctx, "rev-parse", "--path-format=absolute",
		"--git-dir", "--git-common-dir", "--show-object-format", "--is-bare-repository")
	if err != nil {
		return nil, false, err
	}
	lines := strings.Split(out, "\n") // Git prints one line for each of the last four options.
	if len(lines) != 4 {
		return nil, false, errors.New("its path has a line break: rename the folder")
	}
	gitDir := lines[0]
	r := &Repo{git: git{gitDir: gitDir, dir: gitDir}, commonDir: lines[1], format: lines[2], repoCache: &repoCache{}}
	bare := lines[3] == "true"
	return r, bare, r.reloadConfig(ctx)
}

// checkVersion requires git 2.38, the first version whose merge-tree can write a tree.
func checkVersion(ctx context.Context) error {
	out, err := git{dir: "/"}.text(ctx, "version")
	if err != nil {
		return fmt.Errorf("muster needs git 2.38 or newer on the PATH: %w", err)
	}
	var major, minor int
	_, err = fmt.Sscanf(out, "git version %d.%d", &major, &minor)
	tooOld := major < 2 || (major == 2 && minor < 38)
	if err != nil || tooOld {
		return fmt.Errorf("muster needs git 2.38 or newer and found %q: upgrade git", out)
	}
	return nil
}
