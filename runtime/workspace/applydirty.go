package workspace

import (
	"context"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
)

// prepareDirty prepares to apply a run that had a dirty start, which means that it began from the user's uncommitted
// edits. The run's branch holds those edits, so it is never merged. Its commits are copied, and the files on disk are
// changed separately.
func (a *applyPlanner) prepareDirty(ctx context.Context) error {
	plan, err := a.repo.Applier().planFiles(ctx, &a.Prepared)
	if err != nil {
		return err
	}
	plan.done() // Only the plan's trees and lists are needed here, and not its index.
	a.Conflicts = plan.conflicts
	if len(a.Conflicts) > 0 {
		return nil
	}
	// A change that conflicts with HEAD, but not with the files on disk, depends on the uncommitted edits.
	var targetTree core.Tree
	targetTree, a.Uncommitted, err = a.repo.mergeKeepingOurs(ctx, a.lastApplied.Commit, a.headTree, a.tip.Commit)
	if err != nil {
		return err
	}
	// [Applier.Apply] refuses a blocked apply, and names the files. So such an apply is not done yet, and needs no
	// checks.
	isBlocked := len(plan.blockingEdits) > 0
	changesNothing := targetTree == a.headTree && plan.after == plan.before
	a.Applied = changesNothing && !isBlocked
	if a.Applied {
		return nil
	}
	a.Target, err = a.copyCommits(ctx, targetTree)
	if err != nil {
		return err
	}
	moved, err := a.movedByUser(ctx)
	if err != nil {
		return err
	}
	runCheckedTheseFiles := plan.after == a.tip.Tree
	a.NeedsChecks = moved && !runCheckedTheseFiles && !isBlocked
	a.Check, err = a.repo.commit(ctx, plan.after, "The checkout after apply", fixedDate, a.Target.Commit)
	return err
}

// movedByUser reports whether anything but an earlier apply has moved HEAD since a dirty start.
func (a *applyPlanner) movedByUser(ctx context.Context) (bool, error) {
	if a.Head == "" {
		return false, nil
	}
	// After a dirty start, the base's parent is where HEAD was.
	headAtStart := string(a.request.Base) + "^"
	// The three dots list the commits that only one of the two sides has.
	differing, err := a.repo.log(ctx, headAtStart+"..."+string(a.Head))
	isByUser := func(entry logEntry) bool { return !strings.Contains(entry.Message, "\n"+copyTrailer) }
	return slices.ContainsFunc(differing, isByUser), err
}

// filePlan says what an apply after a dirty start does to the files on disk.
type filePlan struct {
	// before holds the files that are on disk now, and after holds them as the apply leaves them.
	before, after core.Tree
	// conflicts are the paths that conflict with the user's commits.
	conflicts []string
	// blockingEdits are the paths that the apply would change and that have uncommitted edits that the run has not
	// seen.
	blockingEdits []string
	// git uses a temporary index that holds the tree in the field before. Calling done removes that index.
	git  git
	done func()
}

// planFiles merges the run's change into the files on disk, without writing any. The caller calls the plan's done,
// unless there is an error.
func (a Applier) planFiles(ctx context.Context, p *Prepared) (plan filePlan, err error) {
	plan.git, plan.before, plan.done, err = a.repo.stageCheckout(ctx)
	if err != nil {
		return plan, err
	}
	defer func() {
		if err != nil {
			plan.done()
		}
	}()
	var conflicts []string
	plan.after, conflicts, err = a.repo.mergeKeepingOurs(ctx, p.lastApplied.Commit, plan.before, p.request.Tip)
	if err != nil {
		return plan, err
	}
	var touched, uncommitted, unseenByRun []string
	touched, err = differingPaths(ctx, a.repo.git, plan.before, plan.after)
	if err != nil {
		return plan, err
	}
	uncommitted, err = differingPaths(ctx, a.repo.git, p.headTree, plan.before)
	if err != nil {
		return plan, err
	}
	unseenByRun, err = differingPaths(ctx, a.repo.git, p.lastApplied.Tree, plan.before)
	if err != nil {
		return plan, err
	}
	newEdits := intersect(uncommitted, unseenByRun)
	plan.blockingEdits = intersect(slices.Concat(touched, conflicts), newEdits)
	plan.conflicts = subtract(conflicts, plan.blockingEdits)
	return plan, nil
}
