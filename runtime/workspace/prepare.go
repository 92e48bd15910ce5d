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
	// Dirty says that the run began from the user's uncommitted work. See [Start.Dirty].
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

	request ApplyRequest
	// headTree is the tree of Head.
	headTree core.Tree
	// lastApplied is the last of the run's commits that HEAD has, itself or as a copy. If HEAD has none of them, it is
	// the run's base.
	lastApplied core.Point
}

// Prepare works out how a run's work joins HEAD. It only adds objects, and changes no checkout and no ref.
//
// The run's branch is merged where that brings nothing but the run's change. Otherwise its commits are copied: after a
// dirty start, when HEAD lacks the run's base, when HEAD has copies of some of them already, when the user's git signs
// commits, and when the request asks for it. Rebase alone copies nothing if HEAD can be fast-forwarded without taking
// in a merge commit.
func (a Applier) Prepare(ctx context.Context, request ApplyRequest) (Prepared, error) {
	if a.repo.isBare() {
		return Prepared{}, errors.New("a bare repository has no checkout to apply to")
	}
	if err := a.checkNoGitOperation(); err != nil {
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
	// headHasCopies says that HEAD has a copy of at least one of the run's commits.
	headHasCopies bool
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
	hasBase, err := a.headHasBase(ctx)
	if err != nil {
		return err
	}
	mustCopy := !hasBase || a.headHasCopies || a.signsCommits() || a.request.Squash
	rebaseRemovesMerges := a.request.Rebase && slices.ContainsFunc(a.pending, logEntry.isMerge)
	canFastForward := !mustCopy && !rebaseRemovesMerges && a.continuesHead()
	if canFastForward {
		a.Target = a.tip
		a.Check = a.tip
		return nil
	}
	asMerge := !mustCopy && !a.request.Rebase
	return a.prepareTree(ctx, asMerge)
}

// headHasBase reports whether the run's base is in HEAD's history. Before the first commit it returns true, because
// HEAD can then take any history.
func (a *applyPlanner) headHasBase(ctx context.Context) (bool, error) {
	if a.Head == "" {
		return true, nil
	}
	return a.repo.IsAncestor(ctx, a.request.Base, a.Head)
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
		tree, a.Conflicts, err = a.repo.Merger().mergeFrom(ctx, a.lastApplied.Commit, a.headTree, a.tip.Commit)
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
	a.Check = a.Target
	a.NeedsChecks = tree != a.tip.Tree
	return err
}

// findPending works out how much of the run HEAD has already. It sets a.pending, a.lastApplied and a.headHasCopies.
func (a *applyPlanner) findPending(ctx context.Context) (err error) {
	base := string(a.request.Base)
	a.lastApplied, err = a.repo.Resolve(ctx, base)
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
	mergeBase, err := a.repo.git.text(ctx, "merge-base", string(a.Head), string(a.tip.Commit))
	if err != nil && !answeredNo(err) {
		return err
	}
	a.markAppliedUpTo(mergeBase)
	for _, entry := range copies {
		for line := range strings.Lines(entry.Message) {
			original, isTrailer := strings.CutPrefix(strings.TrimSpace(line), copyTrailer)
			if !isTrailer {
				continue
			}
			wasPending := a.markAppliedUpTo(original)
			a.headHasCopies = a.headHasCopies || wasPending
		}
	}
	return nil
}

// markAppliedUpTo removes a commit and those before it from a.pending. It reports whether the commit was pending.
func (a *applyPlanner) markAppliedUpTo(commit string) bool {
	i := slices.IndexFunc(a.pending, func(entry logEntry) bool { return string(entry.Commit) == commit })
	if i < 0 {
		return false
	}
	a.lastApplied = a.pending[i].Point
	a.pending = a.pending[i+1:]
	return true
}
