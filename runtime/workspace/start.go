package workspace

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
)

// Start is where a run begins. Nothing refers to a commit made for it until the caller pins it.
type Start struct {
	core.Point
	// Branch is the local branch that was asked for or checked out, if any.
	Branch string
	// Dirty means that Point is a commit of the uncommitted work, on top of HEAD.
	Dirty bool
	// LeftOut means that the checkout has uncommitted work which Point lacks.
	LeftOut bool
}

// Start returns where a run begins, which is at ref, or at HEAD if ref is empty. If dirty is true, it adds the
// checkout's uncommitted work, untracked files included. In a repository with no commits, it makes an empty commit.
func (r *Repo) Start(ctx context.Context, ref string, dirty bool) (Start, error) {
	r.template.expire() // The run's workspaces must see the refs and the settings as they are now.
	head, branch, err := r.head(ctx)
	if err != nil {
		return Start{}, err
	}
	start := Start{Point: head, Branch: branch}
	switch {
	case ref != "" && ref != "HEAD":
		start, err = r.startAt(ctx, ref)
		if err == nil && dirty && start.Point != head {
			err = core.Invalidf("uncommitted work is based on HEAD, not on %s: leave out --dirty or --base", ref)
		}
	case head.Commit == "":
		start.Point, err = r.commit(ctx, head.Tree, "Start the repository", time.Now())
	}
	if err != nil || r.isBare() {
		return start, err
	}
	if dirty {
		return r.addUncommitted(ctx, start)
	}
	status, err := r.git.text(ctx, "status", "--porcelain", "--untracked-files=normal", "--no-renames")
	// A run reads its configuration from the checkout, so an untracked muster.yaml does not count as left out.
	start.LeftOut = status != "" && status != "?? muster.yaml"
	return start, err
}

// startAt returns the start at a ref. Its Branch is set only if the ref is a local branch.
func (r *Repo) startAt(ctx context.Context, ref string) (Start, error) {
	point, err := r.Resolve(ctx, ref)
	if err != nil {
		return Start{}, err
	}
	start := Start{Point: point}
	full, err := r.git.text(ctx, "rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", ref)
	if branch, ok := strings.CutPrefix(full, branchRefPrefix); ok {
		start.Branch = branch
	}
	return start, err
}

// addUncommitted moves a start to a new commit that holds the checkout's uncommitted work, if there is any.
func (r *Repo) addUncommitted(ctx context.Context, start Start) (Start, error) {
	g, tree, done, err := r.stageCheckout(ctx)
	if err != nil {
		return Start{}, err
	}
	defer done()
	// Everything else has been staged, so what is still untracked is a nested repository, and what still differs is a
	// submodule with edits.
	nested, err := g.untracked(ctx, "--exclude-standard")
	if err != nil {
		return Start{}, err
	}
	submodules, err := g.list(ctx, "diff-files", "-z", "--name-only")
	start.LeftOut = len(nested)+len(submodules) > 0
	if err != nil || tree == start.Tree {
		return start, err
	}
	start.Dirty = true
	start.Point, err = r.commit(ctx, tree, "Uncommitted work at the start of the run", time.Now(), start.Commit)
	return start, err
}

// head returns HEAD and its branch, if it has one. Before the first commit, the point has the empty tree and no commit.
func (r *Repo) head(ctx context.Context) (core.Point, string, error) {
	branch, err := r.Branches().CheckedOut(ctx)
	if err != nil {
		return core.Point{}, "", err
	}
	head, err := r.Resolve(ctx, "HEAD")
	if errors.Is(err, ErrUnknownRevision) {
		head.Tree, err = r.emptyTree(ctx)
	}
	return head, branch, err
}

// stageCheckout stages the user's files in a copy of their index, which lasts until done is called.
// Repositories nested in the checkout stay untracked.
func (r *Repo) stageCheckout(ctx context.Context) (g git, tree core.Tree, done func(), err error) {
	g, done, err = r.git.withIndexCopy(r.indexFile())
	if err != nil {
		return g, "", nil, err
	}
	tree, err = g.stageAll(ctx)
	if err != nil {
		done()
	}
	return g, tree, done, err
}

// stageAll adds the edited files and the new ones to g's index, and writes its tree.
func (g git) stageAll(ctx context.Context) (core.Tree, error) {
	if err := g.run(ctx, "add", "--update"); err != nil {
		return "", err
	}
	untracked, err := g.untracked(ctx, "--exclude-standard")
	if err != nil {
		return "", err
	}
	files, _ := splitFolders(untracked)
	return g.writeTreeWith(ctx, files)
}

func (r *Repo) indexFile() string { return filepath.Join(r.git.gitDir, "index") }
