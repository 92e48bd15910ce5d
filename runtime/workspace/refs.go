package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/muster/muster/runtime/core"
)

const branchRefPrefix = "refs/heads/"

// branchAbsent is the old commit for [Branches.move] when the branch must not exist yet.
const branchAbsent core.Commit = ""

// MovedError means that a branch was not advanced because someone else has moved it.
type MovedError struct {
	Branch string
	At     core.Commit
}

func (e *MovedError) Error() string {
	return fmt.Sprintf("branch %s was moved to %.12s by someone else", e.Branch, e.At)
}

// CheckedOutError means that a branch was not advanced because the user is working on it.
type CheckedOutError struct {
	Branch string
	Dir    string
}

func (e *CheckedOutError) Error() string {
	return fmt.Sprintf(
		"branch %s is checked out in %s, so it was not moved: switch to another branch there",
		e.Branch,
		e.Dir,
	)
}

// Branches creates, moves, renames and deletes the branches of runs.
type Branches struct{ repo *Repo }

// Branches returns the operations on the branches of runs.
func (r *Repo) Branches() Branches { return Branches{repo: r} }

// Create makes a run's branch and returns its name, which is trace.Branch() unless a branch of
// the user's is in the way. Until the branch moves, repeating the call gives the same name.
func (b Branches) Create(ctx context.Context, trace core.TraceID, at core.Commit) (string, error) {
	var err error
	for _, name := range []string{trace.Branch(), "muster-" + trace.Short(), "muster-" + string(trace)} {
		err = b.move(ctx, name, branchAbsent, at)
		if err == nil {
			return name, nil
		}
		if head, _ := b.Head(ctx, name); head.Commit == at {
			return name, nil // An earlier call has made the branch.
		}
	}
	return "", err
}

// Delete undoes [Branches.Create], provided that the branch has not moved.
func (b Branches) Delete(ctx context.Context, branch string, at core.Commit) error {
	return b.repo.git.run(ctx, "update-ref", "--no-deref", "-d", branchRefPrefix+branch, string(at))
}

// Head returns where a branch is, or [ErrUnknownRevision] if it is gone.
func (b Branches) Head(ctx context.Context, branch string) (core.Point, error) {
	return b.repo.Resolve(ctx, branchRefPrefix+branch)
}

// Advance moves a branch from one commit to another, or fails with a [*MovedError] or a
// [*CheckedOutError]. It is safe to repeat, and brings back a branch that was deleted.
func (b Branches) Advance(ctx context.Context, branch string, from, to core.Commit) error {
	err := b.tryAdvance(ctx, branch, from, to)
	// Someone may have moved the branch between the check and the update. A second try then returns a MovedError.
	if errors.Is(err, errUpdateRefFailed) {
		err = b.tryAdvance(ctx, branch, from, to)
	}
	return err
}

var errUpdateRefFailed = errors.New("cannot move branch")

func (b Branches) tryAdvance(ctx context.Context, branch string, from, to core.Commit) error {
	// In the usual case git's files show that the branch may move, which saves starting git to ask.
	if b.IsAt(branch, from) && b.checkedOutIn(branch) == "" {
		return b.move(ctx, branch, from, to)
	}
	out, err := b.repo.git.text(ctx, "for-each-ref", "--format=%(objectname) %(worktreepath)", branchRefPrefix+branch)
	if err != nil {
		return err
	}
	id, worktree, _ := strings.Cut(out, " ")
	current := core.Commit(id)
	if current == to {
		return nil
	}
	if current != from && current != branchAbsent {
		return &MovedError{Branch: branch, At: current}
	}
	if worktree == "" { // Git names no worktree for a branch that is being rebased or bisected.
		worktree = b.checkedOutIn(branch)
	}
	if worktree != "" {
		return &CheckedOutError{Branch: branch, Dir: worktree}
	}
	return b.move(ctx, branch, current, to)
}

// move moves a branch only if it is at the commit from. If that is [branchAbsent], move creates the branch.
func (b Branches) move(ctx context.Context, branch string, from, to core.Commit) error {
	ref := branchRefPrefix + branch
	err := b.repo.git.run(ctx, "update-ref", "--create-reflog", "-m", "muster", ref, string(to), string(from))
	if err != nil {
		return fmt.Errorf("%w %s: %w", errUpdateRefFailed, branch, err)
	}
	return nil
}

// checkedOutIn returns the worktree that is on a branch, or that will come back to it after a rebase or a bisection.
// The result is empty if there is none. It reads git's files, and so misses the HEAD of a repository that keeps its
// refs in a reftable.
func (b Branches) checkedOutIn(branch string) string {
	// The keys are the worktrees' git directories, and the values are their checkouts.
	worktrees := map[string]string{}
	if !b.repo.settings().isTrue("core.bare") {
		worktrees[b.repo.commonDir] = filepath.Dir(b.repo.commonDir)
	}
	linked, _ := os.ReadDir(filepath.Join(b.repo.commonDir, "worktrees"))
	for _, entry := range linked {
		gitDir := filepath.Join(b.repo.commonDir, "worktrees", entry.Name())
		dotGitFile := readTrimmed(filepath.Join(gitDir, "gitdir"))
		worktrees[gitDir] = filepath.Dir(dotGitFile)
	}
	for gitDir, dir := range worktrees {
		for _, file := range []string{"HEAD", "rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"} {
			ref := strings.TrimPrefix(readTrimmed(filepath.Join(gitDir, file)), "ref: ")
			if strings.TrimPrefix(ref, branchRefPrefix) == branch {
				return dir
			}
		}
	}
	return ""
}
