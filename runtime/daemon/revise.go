package daemon

import (
	"cmp"
	"context"
	"errors"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/workspace"
)

func (d *daemon) revise(ctx context.Context, caller api.Caller, req api.ReviseRequest) (core.Status, error) {
	status, err := d.statusOf(req.Run)
	if err == nil {
		err = cmp.Or(d.checkProviders(status.Trace, caller), d.awaitRest(ctx, status.Trace))
	}
	if err != nil {
		return core.Status{}, err
	}
	head, err := d.head(ctx, status)
	if err == nil {
		err = d.repo.Pin(ctx, status.Trace, "revised-at-"+string(head.Commit), head.Commit)
	}
	revise := core.Revise{Text: req.Text, Head: head}
	if err == nil && req.Merge {
		revise.Join, err = d.join(ctx, status, head.Commit)
	}
	if err != nil {
		return core.Status{}, err
	}
	return d.command(status.Trace, caller, revise)
}

// join merges the person's HEAD with a run's branch, in a commit that neither branch gets.
func (d *daemon) join(ctx context.Context, run core.Status, tip core.Commit) (*core.Join, error) {
	if run.Dirty {
		return nil, core.Invalidf(
			"run %s began with uncommitted work, so your branch cannot be merged into it; revise it without --merge",
			run.Trace.Short(),
		)
	}
	theirs, err := d.repo.Resolve(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	if has, err := d.repo.IsAncestor(ctx, theirs.Commit, tip); has || err != nil {
		return nil, cmp.Or(err, core.Invalidf("%s has every commit of your branch already", run.Branch))
	}
	marked, err := d.repo.Mark(ctx, run.Base, tip, theirs, policy.IsLockfile)
	if err == nil {
		err = d.repo.Pin(ctx, run.Trace, "join-"+string(marked.Commit), marked.Commit)
	}
	return &core.Join{Theirs: theirs, Marked: marked.Commit, Conflicts: marked.Conflicts}, err
}

// head is a run's branch with any commits that the person has added, or its tip if the branch was deleted.
func (d *daemon) head(ctx context.Context, run core.Status) (core.Point, error) {
	head, err := d.repo.BranchHead(ctx, run.Branch)
	if errors.Is(err, workspace.ErrUnknownRevision) {
		return d.repo.Resolve(ctx, string(run.Tip))
	}
	return head, err
}
