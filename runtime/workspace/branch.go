package workspace

import (
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
)

// CreateNamed makes a run's branch with a name that the user chose.
func (b Branches) CreateNamed(ctx context.Context, name string, at core.Commit) error {
	if err := b.checkNewName(ctx, name); err != nil {
		return err
	}
	return b.move(ctx, name, branchAbsent, at)
}

// Rename renames a branch, as `git branch -m` does.
func (b Branches) Rename(ctx context.Context, old, name string) error {
	if err := b.checkNewName(ctx, name); err != nil {
		return err
	}
	return b.repo.git.run(ctx, "branch", "--move", "--", old, name)
}

func (b Branches) checkNewName(ctx context.Context, name string) error {
	// Git would expand a name such as @{-1}, so the answer must be the name itself.
	checked, err := b.repo.git.text(ctx, "check-ref-format", "--branch", name)
	if err != nil || checked != name {
		return core.Invalidf("%q is not a valid name for a branch", name)
	}
	branches, err := b.repo.git.text(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", branchRefPrefix)
	for other := range strings.FieldsSeq(branches) {
		if other == name {
			return core.Invalidf("the branch %s exists already: choose another name", name)
		}
		if strings.HasPrefix(other, name+"/") || strings.HasPrefix(name, other+"/") {
			return core.Invalidf("git cannot have a branch %s beside the branch %s: choose another name", name, other)
		}
	}
	return err
}

// IsAt reports whether a branch is certainly at a commit. It starts no process, so it may return false although the
// branch is at that commit.
func (b Branches) IsAt(branch string, commit core.Commit) bool {
	return readTrimmed(filepath.Join(b.repo.commonDir, branchRefPrefix, branch)) == string(commit)
}

// CurrentName returns the name that a branch has after any `git branch -m`. For a branch that was deleted, it returns
// branch unchanged.
func (b Branches) CurrentName(ctx context.Context, branch string) (string, error) {
	// If the branch has a ref file, it exists, and git need not be started.
	refFile := filepath.Join(b.repo.commonDir, branchRefPrefix, branch)
	if exists(refFile) && !isFolder(refFile) {
		return branch, nil
	}
	if _, err := b.Head(ctx, branch); !errors.Is(err, ErrUnknownRevision) {
		return branch, err
	}
	// A branch's reflog moves with it, and notes each rename.
	out, err := b.repo.git.text(ctx, "log", "--walk-reflogs", "--branches", "--no-show-signature", "--max-count=1",
		"--fixed-strings", "--grep-reflog=Branch: renamed "+branchRefPrefix+branch+" to ", "--format=%gD")
	// Git prints the entry as the branch's present name, followed by "@{" and its place in the reflog.
	if end := strings.LastIndex(out, "@{"); end > 0 {
		return strings.TrimPrefix(out[:end], branchRefPrefix), nil
	}
	return branch, err
}

var (
	// taskTrailers matches the lines that say which run and task a commit belongs to. They survive an amend or a rebase.
	taskTrailers = regexp.MustCompile(`(?m)^Muster-Run: \S+\nMuster-Task: \S+$`)
	// revertNote matches the sentence that `git revert` writes, and captures the reverted commit.
	revertNote = regexp.MustCompile(`This reverts commit ([0-9a-f]+)`)
)

// Dropped lists the commits of tip whose changes a branch has lost by moving from tip to head. A commit that was
// amended, rebased or squashed is not lost. One that was reverted is, even if it was made after tip.
func (b Branches) Dropped(ctx context.Context, tip core.Commit, head core.Point) ([]core.Commit, error) {
	gained, err := b.repo.log(ctx, string(tip)+".."+string(head.Commit))
	if err != nil {
		return nil, err
	}
	var dropped []core.Commit
	gainedTrailers := map[string]bool{}
	for _, entry := range gained {
		for _, trailers := range taskTrailers.FindAllString(entry.Message, -1) {
			gainedTrailers[trailers] = true
		}
		for _, match := range revertNote.FindAllStringSubmatch(entry.Message, -1) {
			reverted := core.Commit(match[1])
			if !b.hasChange(ctx, head, reverted+"^", reverted) {
				dropped = append(dropped, reverted)
			}
		}
	}
	missing, err := b.repo.log(ctx, "--first-parent", string(head.Commit)+".."+string(tip))
	if err != nil || len(missing) == 0 {
		return dropped, err
	}
	// If head has the combined change of the missing commits, they were squashed or rebased, and none is lost.
	if b.hasChange(ctx, head, missing[0].Commit+"^", tip) {
		return dropped, nil
	}
	for _, entry := range slices.Backward(missing) {
		wasRewritten := gainedTrailers[taskTrailers.FindString(entry.Message)]
		if !wasRewritten && !b.hasChange(ctx, head, entry.Commit+"^", entry.Commit) {
			dropped = append(dropped, entry.Commit)
		}
	}
	return dropped, ctx.Err() // After a cancellation hasChange returns false, so the list would be wrong.
}

// hasChange reports whether applying the change between two commits to head would change nothing.
func (b Branches) hasChange(ctx context.Context, head core.Point, from, to core.Commit) bool {
	tree, conflicts, err := b.repo.Merger().mergeFrom(ctx, from, head.Tree, to)
	return err == nil && len(conflicts) == 0 && tree == head.Tree
}

// CheckedOut returns the branch of the user's checkout. It returns an empty string if HEAD is detached.
func (b Branches) CheckedOut(ctx context.Context) (string, error) {
	ref, err := b.repo.git.text(ctx, "symbolic-ref", "-q", "HEAD")
	if answeredNo(err) {
		return "", nil
	}
	return strings.TrimPrefix(ref, branchRefPrefix), err
}
