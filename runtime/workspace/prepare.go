package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
)

// ApplyRequest says which work is to join the user's branch, and how.
type ApplyRequest struct {
	// Base and Tip are the ends of the run's change, and Branch is the name of the run's branch.
	Base, Tip core.Commit
	Branch    string
	// Dirty is [Start.Dirty].
	Dirty bool
	// Rebase copies the run's commits onto HEAD. Squash makes one commit of them, with Message if that is given.
	Rebase, Squash bool
	Message        string
}

// Prepared is an apply that has been worked out and not yet done.
type Prepared struct {
	// Branch is the current branch. It is empty if HEAD is detached.
	Branch string
	// Head is HEAD now. It is empty before the first commit.
	Head core.Commit
	// Target is what HEAD will become, unless there are Conflicts.
	Target core.Point
	// Conflicts are the paths at which the run and the user's commits disagree.
	Conflicts []string
	// Applied means that HEAD has all of the run's work already.
	Applied bool
	// NeedsChecks means that HEAD has moved, so that Check has a tree which the run never checked.
	NeedsChecks bool
	// Check is the commit to run checks on. It is Target or, after a dirty start, Target with the uncommitted work.
	Check core.Point
	// Uncommitted are the files whose changes go only to the disk, because they cannot be separated from the user's
	// uncommitted edits.
	Uncommitted []string

	request  ApplyRequest
	headTree core.Tree  // headTree is the tree of Head.
	since    core.Point // since is the last of the run's commits that HEAD has, or else the run's base.
}

// Prepare works out how a run's work joins HEAD. It changes nothing.
//
// The run's branch is merged where that brings nothing but the run's change. Otherwise its commits are copied: after a
// dirty start, when HEAD lacks the run's base, when the user's git signs commits, and when the request asks for it.
func (a Applier) Prepare(ctx context.Context, request ApplyRequest) (Prepared, error) {
	if a.repo.Root() == "" {
		return Prepared{}, errors.New("a bare repository has no checkout to apply to")
	}
	if err := a.checkIdle(); err != nil {
		return Prepared{}, err
	}
	head, branch, err := a.repo.head(ctx)
	if err != nil {
		return Prepared{}, err
	}
	tip, err := a.repo.Resolve(ctx, string(request.Tip))
	if err != nil {
		return Prepared{}, err
	}
	planner := applyPlanner{repo: a.repo, tip: tip}
	planner.Prepared = Prepared{Branch: branch, Head: head.Commit, Target: head, request: request, headTree: head.Tree}
	err = planner.prepare(ctx)
	return planner.Prepared, err
}

// applyPlanner works out one apply.
type applyPlanner struct {
	Prepared
	repo *Repo
	tip  core.Point
	// pending are the run's commits that HEAD has neither as they are nor as copies. The oldest comes first.
	pending []logEntry
	// copied says that HEAD has a copy of one of the run's commits.
	copied bool
}

func (a *applyPlanner) prepare(ctx context.Context) error {
	if err := a.findPending(ctx); err != nil {
		return err
	}
	if len(a.pending) == 0 && !a.request.Dirty {
		a.Applied = true
		return nil
	}
	if a.request.Dirty {
		return a.prepareDirty(ctx)
	}
	// Before the first commit, HEAD can take any history.
	hasBase := a.Head == ""
	if !hasBase {
		var err error
		hasBase, err = a.repo.IsAncestor(ctx, a.request.Base, a.Head)
		if err != nil {
			return err
		}
	}
	mayMerge := hasBase && !a.copied && !a.signsCommits() && !a.request.Squash
	linear := !slices.ContainsFunc(a.pending, logEntry.isMerge)
	if mayMerge && (linear || !a.request.Rebase) && a.continuesHead() {
		a.Target, a.Check = a.tip, a.tip // The apply is a fast-forward.
		return nil
	}
	return a.prepareTree(ctx, mayMerge && !a.request.Rebase)
}

// signsCommits reports whether the user's git signs commits.
func (a *applyPlanner) signsCommits() bool { return a.repo.settings().isTrue("commit.gpgsign") }

// continuesHead reports whether HEAD is reached from the tip by following first parents. After `revise --merge`, HEAD
// is only a second parent, and a fast-forward would turn the user's history into a side branch.
func (a *applyPlanner) continuesHead() bool {
	at := a.tip.Commit
	for _, entry := range slices.Backward(a.pending) {
		if entry.Commit == at && len(entry.Parents) > 0 {
			at = entry.Parents[0]
		}
	}
	return a.Head == "" || at == a.Head
}

// prepareTree merges the run's change into HEAD's files, and commits that as a merge or as copies.
func (a *applyPlanner) prepareTree(ctx context.Context, asMerge bool) (err error) {
	var tree core.Tree
	if asMerge {
		tree, a.Conflicts, err = a.repo.Merger().mergeCommits(ctx, a.Head, a.tip.Commit)
	} else {
		tree, a.Conflicts, err = a.repo.Merger().mergeFrom(ctx, a.since.Commit, a.headTree, a.tip.Commit)
	}
	a.Applied = len(a.Conflicts) == 0 && tree == a.headTree
	if err != nil || len(a.Conflicts) > 0 || a.Applied {
		return err
	}
	if asMerge {
		message := fmt.Sprintf("Merge branch '%s'", a.request.Branch)
		a.Target, err = a.repo.commit(ctx, tree, message, time.Now(), a.Head, a.tip.Commit)
	} else {
		a.Target, err = a.copyCommits(ctx, tree)
	}
	a.Check, a.NeedsChecks = a.Target, tree != a.tip.Tree
	return err
}

// findPending sets a.pending, a.since and a.copied.
func (a *applyPlanner) findPending(ctx context.Context) (err error) {
	base := string(a.request.Base)
	a.since, err = a.repo.Resolve(ctx, base)
	if err != nil {
		return err
	}
	a.pending, err = a.repo.log(ctx, base+".."+string(a.tip.Commit))
	if err != nil || a.Head == "" {
		return err
	}
	copies, err := a.repo.log(ctx, "--grep=^"+copyTrailer, base+".."+string(a.Head))
	if err != nil {
		return err
	}
	common, err := a.repo.git.text(ctx, "merge-base", string(a.Head), string(a.tip.Commit))
	if err != nil && !answeredNo(err) {
		return err
	}
	a.skipThrough(common)
	for _, entry := range copies {
		for line := range strings.Lines(entry.Message) {
			original, isTrailer := strings.CutPrefix(strings.TrimSpace(line), copyTrailer)
			if !isTrailer {
				continue
			}
			wasPending := a.skipThrough(original)
			a.copied = a.copied || wasPending
		}
	}
	return nil
}

// skipThrough takes a commit and those before it off the pending ones, and reports whether it was among them.
func (a *applyPlanner) skipThrough(commit string) bool {
	i := slices.IndexFunc(a.pending, func(entry logEntry) bool { return string(entry.Commit) == commit })
	if i < 0 {
		return false
	}
	a.since, a.pending = a.pending[i].Point, a.pending[i+1:]
	return true
}
