package daemon

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
)

// applyHandlers bring a run's result into the user's branch.
type applyHandlers struct{ *daemon }

func (h applyHandlers) register(mux *http.ServeMux) {
	api.Apply.Serve(mux, h.apply)
	api.CheckedOutBranch.Serve(mux, func(ctx context.Context, _ api.Caller, _ api.None) (string, error) {
		return h.repo.Branches().CheckedOut(ctx)
	})
}

func (h applyHandlers) apply(ctx context.Context, caller api.Caller, req api.ApplyRequest) (api.Applied, error) {
	h.maintenance.Lock()
	defer h.maintenance.Unlock()
	run, err := branchHandlers(h).syncBranch(ctx, req.Run, noCheckedCommit)
	if err != nil {
		return api.Applied{}, err
	}
	if run.Merged() == 0 && run.Tip == run.Base {
		return api.Applied{}, fmt.Errorf(
			"run %s has merged nothing, so there is nothing to apply; see `muster status`",
			run.Trace.Short(),
		)
	}
	head, err := h.branchHead(ctx, run)
	if err != nil {
		return api.Applied{}, err
	}
	repo, err := h.repo.As(ctx, caller.Env) // Any new commit gets the caller's git identity.
	if err != nil {
		return api.Applied{}, err
	}
	prepared, err := repo.Applier().Prepare(ctx, workspace.ApplyRequest{
		Base: run.Base, Tip: head.Commit, Branch: run.Branch, Dirty: run.Dirty,
		Rebase: req.Rebase, Squash: req.Squash, Message: req.Message,
	})
	if err != nil {
		return api.Applied{}, err
	}
	if len(prepared.Conflicts) > 0 {
		return api.Applied{}, api.ApplyConflictError(
			"your branch and the run conflict in " + strings.Join(prepared.Conflicts, ", ") + ", so nothing was changed.",
		)
	}
	isPartial := run.State != core.Done || slices.Contains(run.Flags, core.Partial)
	applied := api.Applied{
		Trace:       run.Trace,
		Head:        prepared.Head,
		Already:     prepared.Applied,
		Merged:      run.Merged(),
		Tasks:       len(run.Tasks),
		Partial:     isPartial,
		Flags:       run.Flags,
		Uncommitted: prepared.Uncommitted,
	}
	if !prepared.Applied {
		applied.Checked, err = h.checkApply(ctx, caller, run, head.Commit, prepared)
		applied.Head = prepared.Target.Commit
		if err != nil {
			return applied, err
		}
		// A client that goes away must not leave the user's checkout half changed.
		if err := h.repo.Applier().Apply(context.WithoutCancel(ctx), prepared); err != nil {
			return applied, err
		}
	}
	// The user's branch may already have the result although the run's log does not say so. That is recorded too.
	alreadyRecorded := prepared.Applied && run.Applied
	if !alreadyRecorded {
		_, err = h.command(run.Trace, caller, core.RunApplied{Tip: run.Tip, Head: applied.Head})
	}
	return applied, err
}

// checkApply runs the run's checks if the apply gives a tree that the run has not checked. It reports whether there
// was any check to run. head is the commit that the run's branch is at.
func (h applyHandlers) checkApply(
	ctx context.Context,
	caller api.Caller,
	run core.Status,
	head core.Commit,
	prepared workspace.Prepared,
) (checked bool, err error) {
	check, err := read(h.daemon, string(run.Trace), func(r *core.Run) *core.DetachedCheck {
		needed := prepared.NeedsChecks || r.TipUnchecked || head != r.Tip.Commit
		if !needed {
			return nil
		}
		const noMessage = "" // Without a commit message, the git hooks are not run.
		return core.NewDetachedCheck(r, prepared.Check, prepared.Head, noMessage)
	})
	if err != nil || check == nil {
		return false, err
	}
	failure, err := h.runDetached(ctx, caller, run.Trace, check)
	if failure != "" {
		err = api.ApplyConflictError("merged with your branch, the run fails a check, so nothing was changed.\n" + failure)
	}
	return true, err
}

// runDetached runs a check that is not part of a run's log, and describes the first command that failed, if any did.
// A nil check passes.
func (h applyHandlers) runDetached(
	ctx context.Context,
	caller api.Caller,
	trace core.TraceID,
	check *core.DetachedCheck,
) (failure string, err error) {
	if check == nil {
		return "", nil
	}
	defer h.stopServicesIfIdle(trace)
	failed, err := check.Run(func(effect core.Effect) ([]core.CheckResult, error) {
		result := h.limiter.Perform(ctx, caller.Env, effect)
		end, ok := result.(core.JobEnded)
		if !ok { // A job has no result only if it was cancelled.
			return nil, ctx.Err()
		}
		if end.Error != "" {
			return nil, errors.New("the checks could not be run: " + end.Error)
		}
		return end.Checks, nil
	})
	if len(failed) > 0 {
		failure = failed[0].Describe()
	}
	return failure, err
}

// stopServicesIfIdle stops the processes that setup left running, if the run is idle or cannot be read. For an
// active run, the engine stops them when the run becomes idle.
func (d *daemon) stopServicesIfIdle(trace core.TraceID) {
	idle, err := read(d, string(trace), (*core.Run).Idle)
	if idle || err != nil {
		d.worker.StopServices(trace)
	}
}
