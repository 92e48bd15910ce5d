package workspace

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/muster/muster/runtime/core"
)

// Prepared is an apply that has been worked out and not yet done.
type Prepared struct {
	// Branch is the current branch; it is empty if HEAD is detached.
	Branch string
	// Head is HEAD now; it is empty before the first commit.
	Head core.Commit
	// Target is what HEAD will become, unless there are Conflicts.
	Target core.Point
	// Conflicts are the paths at which the run and the person's commits disagree.
	Conflicts []string
	// Applied means that HEAD has all of the run's work already.
	Applied bool
	// NeedsChecks means that HEAD has moved, so that Check has a tree which the run never checked.
	NeedsChecks bool
	// Check is the commit to run checks on: Target or, after a dirty start, Target with the uncommitted work.
	Check core.Point
	// Uncommitted are the files whose changes go to the disk only, since they cannot be parted
	// from the person's uncommitted edits.
	Uncommitted []string

	head  core.Tree
	since core.Point  // after a dirty start, the last of the run's commits that the checkout has
	tip   core.Commit // after a dirty start, the run's last commit
}

// PrepareApply works out how the run that went from base to tip joins HEAD, changing nothing.
// dirtyBase is [Start.Dirty].
func (r *Repo) PrepareApply(ctx context.Context, base, tip core.Commit, dirtyBase bool) (Prepared, error) {
	if r.Root() == "" {
		return Prepared{}, errors.New("a bare repository has no checkout to apply to")
	}
	if err := r.checkIdle(); err != nil {
		return Prepared{}, err
	}
	head, branch, err := r.head(ctx)
	if err != nil {
		return Prepared{}, err
	}
	result, err := r.Resolve(ctx, string(tip))
	if err != nil {
		return Prepared{}, err
	}
	p := Prepared{Branch: branch, Head: head.Commit, Target: head, head: head.Tree}
	switch {
	case base == tip:
		p.Applied = true
	case dirtyBase:
		err = r.prepareReplay(ctx, &p, base, result)
	default:
		err = r.prepareMerge(ctx, &p, base, result)
	}
	return p, err
}

func (r *Repo) prepareMerge(ctx context.Context, p *Prepared, base core.Commit, tip core.Point) (err error) {
	var common string
	if p.Head != "" {
		common, err = r.git.text(ctx, "merge-base", string(p.Head), string(tip.Commit))
		if err != nil && !answeredNo(err) {
			return err
		}
	}
	var tree core.Tree
	switch core.Commit(common) {
	case tip.Commit:
		p.Applied = true
		return nil
	case p.Head:
		p.Target, p.Check = tip, tip
		return nil
	case "": // HEAD has another history, as after its only commit was amended. It gets the run's changes, and none of the base.
		tree, p.Conflicts, err = r.mergeFrom(ctx, base, p.head, tip.Commit)
	default:
		tree, p.Conflicts, err = r.mergeCommits(ctx, p.Head, tip.Commit)
	}
	p.Applied = len(p.Conflicts) == 0 && tree == p.head
	if err != nil || len(p.Conflicts) > 0 || p.Applied {
		return err
	}
	p.Target, err = r.commit(ctx, tree, r.mergeMessage(ctx, tip.Commit), time.Now(), p.Head, tip.Commit)
	p.Check, p.NeedsChecks = p.Target, tree != tip.Tree
	return err
}

func (r *Repo) mergeMessage(ctx context.Context, tip core.Commit) string {
	branch, _ := r.git.text(ctx, "for-each-ref", "--count=1", "--format=%(refname:lstrip=2)",
		"--points-at="+string(tip), heads+"muster/*", heads+"muster-*")
	if branch == "" {
		return fmt.Sprintf("Merge commit '%.12s'", tip)
	}
	return fmt.Sprintf("Merge branch '%s'", branch)
}
