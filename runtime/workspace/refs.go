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

const heads = "refs/heads/"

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

// PinRef is the ref that [Repo.Pin] writes.
func PinRef(trace core.TraceID, name string) string {
	return "refs/muster/" + string(trace) + "/" + name
}

// Pin keeps commit reachable for a run. The name must be valid in a ref, which a task's id may not be.
func (r *Repo) Pin(ctx context.Context, trace core.TraceID, name string, commit core.Commit) error {
	return r.git.run(ctx, "update-ref", "--no-deref", PinRef(trace, name), string(commit))
}

// Pins returns a run's pinned commits by name.
func (r *Repo) Pins(ctx context.Context, trace core.TraceID) (map[string]core.Commit, error) {
	out, err := r.git.text(ctx, "for-each-ref", "--format=%(objectname) %(refname:lstrip=3)", PinRef(trace, ""))
	pins := map[string]core.Commit{}
	for line := range strings.Lines(out) {
		id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		pins[name] = core.Commit(id)
	}
	return pins, err
}

// DropPins deletes a run's pins. Its branch stays.
func (r *Repo) DropPins(ctx context.Context, trace core.TraceID) error {
	script, err := r.git.text(ctx, "for-each-ref", "--format=delete %(refname)", PinRef(trace, ""))
	if err != nil || script == "" {
		return err
	}
	return r.git.input(script+"\n").run(ctx, "update-ref", "--no-deref", "--stdin")
}

// CreateBranch makes a run's branch and returns its name, which is trace.Branch() unless a branch of
// the user's is in the way. Until the branch moves, repeating the call gives the same name.
func (r *Repo) CreateBranch(ctx context.Context, trace core.TraceID, at core.Commit) (string, error) {
	var err error
	for _, name := range []string{trace.Branch(), "muster-" + trace.Short(), "muster-" + string(trace)} {
		err = r.moveBranch(ctx, name, "", at)
		if err == nil {
			return name, nil
		}
		if head, _ := r.BranchHead(ctx, name); head.Commit == at {
			return name, nil
		}
	}
	return "", err
}

// DeleteBranch undoes [Repo.CreateBranch], provided that the branch has not moved.
func (r *Repo) DeleteBranch(ctx context.Context, branch string, at core.Commit) error {
	return r.git.run(ctx, "update-ref", "--no-deref", "-d", heads+branch, string(at))
}

// BranchHead returns where a branch is, or [ErrUnknownRevision] if it is gone.
func (r *Repo) BranchHead(ctx context.Context, branch string) (core.Point, error) {
	return r.Resolve(ctx, heads+branch)
}

// Advance moves a branch from one commit to another, or fails with a [*MovedError] or a
// [*CheckedOutError]. It is safe to repeat, and brings back a branch that was deleted.
func (r *Repo) Advance(ctx context.Context, branch string, from, to core.Commit) error {
	err := r.tryAdvance(ctx, branch, from, to)
	if errors.Is(err, errNotSwapped) { // Someone may have moved the branch in between. A second try finds out.
		err = r.tryAdvance(ctx, branch, from, to)
	}
	return err
}

var errNotSwapped = errors.New("cannot move branch")

func (r *Repo) tryAdvance(ctx context.Context, branch string, from, to core.Commit) error {
	out, err := r.git.text(ctx, "for-each-ref", "--format=%(objectname) %(worktreepath)", heads+branch)
	if err != nil {
		return err
	}
	id, dir, _ := strings.Cut(out, " ")
	at := core.Commit(id)
	if at == to {
		return nil
	}
	if at != from && at != "" {
		return &MovedError{Branch: branch, At: at}
	}
	if dir == "" {
		dir = r.rebasingIn(branch)
	}
	if dir != "" {
		return &CheckedOutError{Branch: branch, Dir: dir}
	}
	return r.moveBranch(ctx, branch, at, to)
}

// moveBranch moves a branch only if it is at from. An empty from means that the branch must not exist yet.
func (r *Repo) moveBranch(ctx context.Context, branch string, from, to core.Commit) error {
	if err := r.git.run(
		ctx,
		"update-ref",
		"--create-reflog",
		"-m",
		"muster",
		heads+branch,
		string(to),
		string(from),
	); err != nil {
		return fmt.Errorf("%w %s: %w", errNotSwapped, branch, err)
	}
	return nil
}

// rebasingIn returns the worktree that has left branch for a rebase or a bisection, and will come back to it.
func (r *Repo) rebasingIn(branch string) string {
	worktrees := map[string]string{r.commonDir: filepath.Dir(r.commonDir)}
	linked, _ := os.ReadDir(filepath.Join(r.commonDir, "worktrees"))
	for _, entry := range linked {
		gitDir := filepath.Join(r.commonDir, "worktrees", entry.Name())
		worktrees[gitDir] = filepath.Dir(readLine(filepath.Join(gitDir, "gitdir")))
	}
	for gitDir, dir := range worktrees {
		for _, file := range []string{"rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"} {
			if strings.TrimPrefix(readLine(filepath.Join(gitDir, file)), heads) == branch {
				return dir
			}
		}
	}
	return ""
}
