package daemon

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/workspace"
)

// reviseHandlers reopen a run that has ended.
type reviseHandlers struct{ *daemon }

func (h reviseHandlers) register(mux *http.ServeMux) {
	api.Revise.Serve(mux, h.revise)
}

func (h reviseHandlers) revise(ctx context.Context, caller api.Caller, req api.ReviseRequest) (core.Status, error) {
	status, err := branchHandlers(h).syncBranch(ctx, req.Run, noCheckedCommit)
	if err != nil {
		return core.Status{}, err
	}
	attachments, err := storeAttachments(h.daemon, req.Attachments)
	if err != nil {
		return core.Status{}, err
	}
	revise := core.Revise{Text: req.Text, Attachments: attachments, Task: req.Task}
	return h.reopen(ctx, caller, status, revise, req.Merge)
}

// reopen sets revise.Head to the head of the run's branch, and gives the run that command. It first waits until the
// run's agents have stopped. If merge is true, the revision only merges the user's branch into the run's.
func (h reviseHandlers) reopen(
	ctx context.Context, caller api.Caller, status core.Status, revise core.Revise, merge bool,
) (core.Status, error) {
	providersErr := h.checkProviders(status.Trace, caller)
	waitErr := h.awaitStopped(ctx, status.Trace)
	if err := cmp.Or(providersErr, waitErr); err != nil {
		return core.Status{}, err
	}
	head, err := h.branchHead(ctx, status)
	if err != nil {
		return core.Status{}, err
	}
	// The revision builds on this commit, so git must keep it even if the user moves the branch.
	if err := h.repo.Pins().Set(ctx, status.Trace, "revised-at-"+string(head.Commit), head.Commit); err != nil {
		return core.Status{}, err
	}
	revise.Head = head
	if merge {
		revise.Join, err = h.mergeUserBranch(ctx, status, head.Commit)
		if err != nil {
			return core.Status{}, err
		}
	}
	return h.command(status.Trace, caller, revise)
}

// mergeUserBranch merges the user's HEAD with a run's branch. The merge commit is put on neither branch. Any
// conflicts are left in its files as conflict markers, for an executor to resolve.
func (h reviseHandlers) mergeUserBranch(ctx context.Context, run core.Status, tip core.Commit) (*core.Join, error) {
	if run.Dirty {
		return nil, core.Invalidf(
			"run %s began with uncommitted work, so your branch cannot be merged into it; revise it without --merge",
			run.Trace.Short(),
		)
	}
	userHead, err := h.repo.Resolve(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	alreadyMerged, err := h.repo.IsAncestor(ctx, userHead.Commit, tip)
	if err != nil {
		return nil, err
	}
	if alreadyMerged {
		return nil, core.Invalidf("%s has every commit of your branch already", run.Branch)
	}
	merge, err := h.repo.Merger().Mark(ctx, run.Base, tip, userHead, policy.IsLockfile)
	if err != nil {
		return nil, err
	}
	if err := h.repo.Pins().Set(ctx, run.Trace, "join-"+string(merge.Commit), merge.Commit); err != nil {
		return nil, err
	}
	return &core.Join{Theirs: userHead, Marked: merge.Commit, Conflicts: merge.Conflicts}, nil
}

// branchHead returns the head of a run's branch, which includes any commits that the user added. If the branch was
// deleted, it returns the run's tip.
func (d *daemon) branchHead(ctx context.Context, run core.Status) (core.Point, error) {
	head, err := d.repo.Branches().Head(ctx, run.Branch)
	if errors.Is(err, workspace.ErrUnknownRevision) {
		return d.repo.Resolve(ctx, string(run.Tip))
	}
	return head, err
}
