package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/muster/muster/runtime/core"
)

// ErrHeadMoved means that HEAD changed after [Applier.Prepare].
var ErrHeadMoved = errors.New("HEAD moved while the apply was being prepared: apply again")

// LocalChangesError means that an apply changed nothing, since it would have overwritten these files.
type LocalChangesError struct{ Paths []string }

func (e *LocalChangesError) Error() string {
	return fmt.Sprintf(
		"local changes to %s would be overwritten: commit, stash or move them, then apply again",
		quoted(e.Paths),
	)
}

// Applier brings a run's work into the user's checkout. Nothing else in this package changes that checkout.
type Applier struct{ repo *Repo }

// Applier returns the operations that apply a run to the checkout.
func (r *Repo) Applier() Applier { return Applier{repo: r} }

// Apply moves the current branch, the index and the files as prepared, keeping local changes.
// When it refuses, nothing has changed.
func (a Applier) Apply(ctx context.Context, p Prepared) error {
	if len(p.Conflicts) > 0 {
		return fmt.Errorf(
			"the run conflicts with HEAD in %s: revise the run, or merge its branch by hand",
			quoted(p.Conflicts),
		)
	}
	if p.Applied {
		return nil
	}
	if err := a.checkNoGitOperation(); err != nil {
		return err
	}
	head, branch, err := a.repo.head(ctx)
	if err != nil {
		return err
	}
	if head.Commit != p.Head || branch != p.Branch {
		return ErrHeadMoved
	}
	// From here on the checkout changes, so the apply can no longer be cancelled. The files change before HEAD moves, so
	// that an apply which was killed between the two can be repeated.
	ctx = context.WithoutCancel(ctx)
	if p.request.Dirty {
		err = a.updateDirtyCheckout(ctx, p)
	} else {
		err = a.updateCheckout(ctx, p)
	}
	if err != nil {
		return err
	}
	to, from := string(p.Target.Commit), string(p.Head)
	if err := a.repo.git.run(ctx, "update-ref", "-m", "muster: apply", "HEAD", to, from); err != nil {
		return fmt.Errorf("the files are in place but HEAD has not moved, so apply again: %w", err)
	}
	return nil
}

// checkNoGitOperation refuses a checkout in which a git operation, such as a merge or a rebase, is in progress.
func (a Applier) checkNoGitOperation() error {
	for _, operation := range []struct{ file, name string }{
		{"MERGE_HEAD", "merge"}, {"rebase-merge", "rebase"}, {"rebase-apply", "rebase"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"},
	} {
		if exists(filepath.Join(a.repo.git.gitDir, operation.file)) {
			return fmt.Errorf("a %s is in progress in %s: finish or abort it, then apply again",
				operation.name, a.repo.Root())
		}
	}
	if lock := a.repo.indexFile() + ".lock"; exists(lock) {
		return fmt.Errorf(
			"another git command holds %s: let it end, or remove the file if none is running, then apply again",
			lock,
		)
	}
	return nil
}

// updateCheckout brings the index and the files from HEAD to the target, as a fast-forward would.
func (a Applier) updateCheckout(ctx context.Context, p Prepared) error {
	touched, err := differingPaths(ctx, a.repo.git, p.headTree, p.Target.Tree)
	if err != nil {
		return err
	}
	// A path whose index entry is already the target's is left alone. An earlier apply may have written it, and have
	// been killed before it moved HEAD.
	notYetStaged, err := a.repo.git.list(ctx, "diff-index", "--cached", "-z", "--name-only", string(p.Target.Tree), "--")
	if err != nil {
		return err
	}
	touched = intersect(touched, notYetStaged)
	uncommitted, err := a.uncommittedPaths(ctx)
	if err != nil {
		return err
	}
	blocking := intersect(touched, uncommitted)
	if err := checkNothingInTheWay(ctx, a.repo.git, touched, blocking); err != nil {
		return err
	}
	if err := a.refreshIndex(ctx); err != nil {
		return err
	}
	return a.repo.git.run(ctx, "read-tree", "-m", "-u", string(p.headTree), string(p.Target.Tree))
}

// uncommittedPaths lists the tracked files that differ from HEAD, in the index or on disk.
func (a Applier) uncommittedPaths(ctx context.Context) ([]string, error) {
	entries, err := a.repo.git.list(ctx, "status", "--porcelain", "-z", "--untracked-files=no", "--no-renames",
		"--ignore-submodules=all")
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		paths = append(paths, entry[len("XY "):]) // Two letters for the status and a space come before the path.
	}
	return paths, nil
}

// updateDirtyCheckout is updateCheckout for a run that began from uncommitted work. It updates the index and the files
// separately, and keeps the user's edits to each.
func (a Applier) updateDirtyCheckout(ctx context.Context, p Prepared) error {
	files, err := a.planFiles(ctx, &p)
	if err != nil {
		return err
	}
	defer files.done()
	indexBefore, indexAfter, indexConflicts, err := a.planIndex(ctx, p)
	if err != nil {
		return err
	}
	touched, err := differingPaths(ctx, a.repo.git, files.before, files.after)
	if err != nil {
		return err
	}
	blocking := slices.Concat(files.blockingEdits, files.conflicts, indexConflicts)
	if err := checkNothingInTheWay(ctx, files.git, touched, blocking); err != nil {
		return err
	}
	// The first command writes the files, through a temporary index. The second changes only the user's index.
	if err := files.git.run(ctx, "read-tree", "-m", "-u", string(files.before), string(files.after)); err != nil {
		return err
	}
	if err := a.repo.git.run(ctx, "read-tree", "-m", "-i", string(indexBefore), string(indexAfter)); err != nil {
		return err
	}
	if err := a.copySparseMarks(ctx, files.git, touched); err != nil {
		return err
	}
	return a.refreshIndex(ctx)
}

// planIndex returns the tree that is staged now, and that tree with the new commits merged in.
func (a Applier) planIndex(ctx context.Context, p Prepared) (before, after core.Tree, conflicts []string, err error) {
	g, done, err := a.repo.git.withIndexCopy(a.repo.indexFile())
	if err != nil {
		return "", "", nil, err
	}
	defer done()
	before, err = g.writeTree(ctx)
	if err != nil {
		return "", "", nil, err
	}
	staged, err := a.repo.commit(ctx, before, "The index before apply", fixedDate, p.Head)
	if err != nil {
		return "", "", nil, err
	}
	after, conflicts, err = a.repo.Merger().mergeCommits(ctx, staged.Commit, p.Target.Commit)
	return before, after, conflicts, err
}

// copySparseMarks marks some paths as outside the sparse checkout in the user's index, if they are marked so in the
// index that source uses.
func (a Applier) copySparseMarks(ctx context.Context, source git, paths []string) error {
	skipped, err := source.skippedFiles(ctx)
	skipped = intersect(skipped, paths)
	if err != nil || len(skipped) == 0 {
		return err
	}
	return a.repo.git.withStdin(nulTerminated(skipped)).run(ctx, "update-index", "--skip-worktree", "-z", "--stdin")
}

func (a Applier) refreshIndex(ctx context.Context) error {
	return a.repo.git.run(ctx, "update-index", "-q", "--ignore-submodules", "--refresh")
}

// checkNothingInTheWay returns a [*LocalChangesError] if blocking holds any path, or if writing the touched paths would
// destroy a file that g's index lacks. Git itself overwrites ignored files without a warning.
func checkNothingInTheWay(ctx context.Context, g git, touched, blocking []string) error {
	tracked, err := g.list(ctx, "ls-files", "-z")
	if err != nil {
		return err
	}
	// A new file is obstructed by anything at its own path, and by a file or a link where it needs a folder.
	var occupied []string
	for _, name := range subtract(touched, tracked) {
		for prefix := name; prefix != "."; prefix = path.Dir(prefix) {
			info, err := os.Lstat(filepath.Join(g.workTree, prefix))
			if err == nil && (prefix == name || !info.IsDir()) {
				occupied = append(occupied, prefix)
			}
		}
	}
	for batch := range slices.Chunk(occupied, 500) { // A command line's length is limited.
		untracked, err := g.untracked(ctx, withPaths("literal", batch)...)
		if err != nil {
			return err
		}
		blocking = append(blocking, untracked...)
	}
	if len(blocking) == 0 {
		return nil
	}
	slices.Sort(blocking)
	return &LocalChangesError{Paths: slices.Compact(blocking)}
}
