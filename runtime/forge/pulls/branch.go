package pulls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/runtime/workspace"
)

// This file compares the run's branch with the remote's branches, and brings it up to date with them.

// These are the names of the pins under which the remote's branches are fetched.
const (
	headPin = "pr-head"
	basePin = "pr-base"
)

// maxCIDiff limits the bytes of the diff of CI's files that a person is shown.
const maxCIDiff = 16 << 10

func (j *job) fetchHead(ctx context.Context) (core.Point, error) {
	return j.remote.Fetch(ctx, j.Head, j.trace, headPin)
}

func (j *job) fetchBase(ctx context.Context, branch string) (core.Point, error) {
	base, err := j.remote.Fetch(ctx, branch, j.trace, basePin)
	if err == nil && base.Commit == "" {
		err = fmt.Errorf("%s has no branch %s", j.Target.Remote, branch)
	}
	return base, err
}

// localHead returns the run's branch with any commits that the person has added, or the run's tip if the branch is
// gone. It also updates j.Branch, since the person may have renamed the branch with git.
func (j *job) localHead(ctx context.Context) (_ core.Point, err error) {
	j.Branch, err = j.Repo.Branches().CurrentName(ctx, j.Branch)
	if err != nil {
		return core.Point{}, err
	}
	head, err := j.Repo.Branches().Head(ctx, j.Branch)
	if errors.Is(err, workspace.ErrUnknownRevision) {
		return j.Repo.Resolve(ctx, string(j.Tip))
	}
	return head, err
}

// relation compares a commit with the head of the remote branch, which is empty if there is no such branch.
func (j *job) relation(ctx context.Context, local, remote core.Commit) (core.BranchRelation, error) {
	if remote == "" || remote == local {
		return core.BranchAhead, nil
	}
	var firstErr error
	// contains reports whether the history of commit includes ancestor.
	contains := func(commit, ancestor core.Commit) bool {
		found, err := j.Repo.IsAncestor(ctx, ancestor, commit)
		firstErr = cmp.Or(firstErr, err)
		return found
	}
	firstPush := j.Pushed == ""
	var relation core.BranchRelation
	switch {
	case contains(remote, local):
		relation = core.BranchBehind
	case firstPush && (contains(j.Base, remote) || !contains(local, remote)):
		// The remote branch has nothing beyond the run's base, or it has commits that the run lacks.
		relation = core.BranchUnrelated
	case !firstPush && contains(local, j.Pushed) && !contains(remote, j.Pushed):
		relation = core.BranchRewritten // A push would bring back commits that someone has removed.
	case contains(local, remote):
		relation = core.BranchAhead
	case !contains(local, j.Pushed): // The run's branch has dropped commits that were pushed.
		relation = core.BranchRewritten
	default:
		relation = core.BranchDiverged
	}
	return relation, firstErr
}

// compare performs a [core.CompareJob].
func (j *job) compare(ctx context.Context) (core.PullCompared, error) {
	result := core.PullCompared{Job: j.ID}
	remote, err := j.fetchHead(ctx)
	if err != nil {
		return result, err
	}
	result.Remote = remote.Commit
	result.Relation, err = j.relation(ctx, j.Compare.Commit, remote.Commit)
	if err != nil {
		return result, err
	}
	switch result.Relation {
	case core.BranchAhead:
		result.CIFiles, result.CIDiff, err = j.unapprovedCIChange(ctx, remote.Commit)
	case core.BranchDiverged:
		result.Head, err = j.localHead(ctx)
		if err == nil {
			result.Join, err = j.markConflicts(ctx, result.Head.Commit, remote)
		}
	}
	return result, err
}

// unapprovedCIChange returns the CI files that a push would change, with their diff. It leaves out a file that is as a
// person approved it, and one whose change came in with a merge of the base branch.
func (j *job) unapprovedCIChange(ctx context.Context, remoteHead core.Commit) ([]string, string, error) {
	commit := j.Compare.Commit
	// Unlike fetchBase, this accepts a base branch that the remote does not have.
	baseBranch, err := j.remote.Fetch(ctx, j.Target.Base, j.trace, basePin)
	if err != nil {
		return nil, "", err
	}
	base, err := j.publishedBase(ctx, baseBranch.Commit, commit)
	if err != nil {
		return nil, "", err
	}
	from := cmp.Or(remoteHead, base) // Before the first push there is no remote head.
	files, err := changedCIFiles(ctx, j.Repo, from, commit)
	if err != nil || len(files) == 0 {
		return nil, "", err
	}
	// oldBase is the newest commit of the base branch that the remote branch had before this push.
	oldBase, err := j.Repo.MergeBase(ctx, from, base)
	if err != nil {
		return nil, "", err
	}
	changedInBase, changedErr := changedCIFiles(ctx, j.Repo, cmp.Or(oldBase, base), base)
	differFromBase, baseErr := changedCIFiles(ctx, j.Repo, base, commit)
	differFromApproved, approvedErr := changedCIFiles(ctx, j.Repo, cmp.Or(j.Compare.Approved, from), commit)
	if err := errors.Join(changedErr, baseErr, approvedErr); err != nil {
		return nil, "", err
	}
	files = slices.DeleteFunc(files, func(file string) bool {
		cameFromBase := slices.Contains(changedInBase, file) && !slices.Contains(differFromBase, file)
		isApproved := !slices.Contains(differFromApproved, file)
		return cameFromBase || isApproved
	})
	if len(files) == 0 {
		return nil, "", nil
	}
	var diff strings.Builder
	err = j.Repo.Diff(ctx, &diff, from, commit, files...)
	return files, text.Shorten(text.Clean(diff.String()), maxCIDiff), err
}

// publishedBase returns the merge base of commit and baseBranch, which is the head of the remote's base branch. If
// baseBranch is empty or there is no merge base, it returns the run's base. The merge base is older than the run's base
// if the run began from commits that were never pushed, such as another run's. A push publishes those too.
func (j *job) publishedBase(ctx context.Context, baseBranch, commit core.Commit) (core.Commit, error) {
	if baseBranch == "" {
		return j.Base, nil
	}
	mergeBase, err := j.Repo.MergeBase(ctx, baseBranch, commit)
	return cmp.Or(mergeBase, j.Base), err
}

func changedCIFiles(ctx context.Context, repo *workspace.Repo, from, to core.Commit) ([]string, error) {
	changes, err := repo.Changes(ctx, from, to)
	var files []string
	for _, change := range changes {
		if policy.IsCIFile(change.Path) {
			files = append(files, change.Path)
		}
	}
	return files, err
}

// markConflicts merges two commits into a new commit that is on no branch, and leaves conflict markers in its files. An
// executor starts from that commit. The Join is never nil, even with an error.
func (j *job) markConflicts(ctx context.Context, ours core.Commit, theirs core.Point) (*core.Join, error) {
	marked, err := j.Repo.Merger().Mark(ctx, j.Base, ours, theirs, policy.IsLockfile)
	if err == nil {
		err = j.Repo.Pins().Set(ctx, j.trace, "join-"+string(marked.Commit), marked.Commit)
	}
	return &core.Join{Theirs: theirs, Marked: marked.Commit, Conflicts: marked.Conflicts}, err
}

// updateBranch brings the run's branch up to date with the remote one. If the job asks for it, it also prepares the
// merge of the base branch, when that has conflicts.
func (j *job) updateBranch(ctx context.Context) (core.PullBranchUpdated, error) {
	result := core.PullBranchUpdated{Job: j.ID}
	remote, err := j.fetchHead(ctx)
	if err != nil {
		return result, err
	}
	result.Head, err = j.catchUp(ctx, remote)
	if err != nil {
		return result, err
	}
	result.Unpushed = result.Head != remote
	base, err := j.fetchBase(ctx, j.Target.Base)
	if err != nil {
		return result, err
	}
	result.Base, err = j.newerBase(ctx, result.Head.Commit, base.Commit)
	if err != nil || !j.Update.MergeBase {
		return result, err
	}
	join, err := j.markConflicts(ctx, result.Head.Commit, base)
	if len(join.Conflicts) > 0 {
		result.Join = join
	}
	return result, err
}

// catchUp moves the run's branch to the remote one if no unpushed work is lost by that. That is so if the remote branch
// contains the run's branch, or was rewritten after all of the run's branch had been pushed. It returns the head of the
// run's branch.
func (j *job) catchUp(ctx context.Context, remote core.Point) (core.Point, error) {
	local, err := j.localHead(ctx)
	if err != nil {
		return local, err
	}
	relation, err := j.relation(ctx, local.Commit, remote.Commit)
	if err != nil {
		return local, err
	}
	head := local
	allPushed := local.Commit == j.Pushed
	if relation == core.BranchBehind || (relation == core.BranchRewritten && allPushed) {
		head = remote
	}
	// Both heads are pinned, so that the run's history survives if the branch is moved or rewritten.
	for _, commit := range []core.Commit{local.Commit, head.Commit} {
		if err := j.Repo.Pins().Set(ctx, j.trace, "revised-at-"+string(commit), commit); err != nil {
			return local, err
		}
	}
	return head, j.Repo.Branches().Advance(ctx, j.Branch, local.Commit, head.Commit)
}

// newerBase returns the commit at which head now forks from the base branch, if that is after the run's base. This
// happens when someone merges the base branch into the pull request, or rebases it. Otherwise it returns a zero Point.
func (j *job) newerBase(ctx context.Context, head, baseBranch core.Commit) (core.Point, error) {
	mergeBase, err := j.Repo.MergeBase(ctx, head, baseBranch)
	if err != nil || mergeBase == "" || mergeBase == j.Base {
		return core.Point{}, err
	}
	newer, err := j.Repo.IsAncestor(ctx, j.Base, mergeBase)
	if !newer {
		return core.Point{}, err
	}
	return j.Repo.Resolve(ctx, string(mergeBase))
}
