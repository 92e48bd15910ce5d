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
)

// applyHandlers bring a run's result into the user's branch.
type applyHandlers struct{ *daemon }

func (h applyHandlers) register(mux *http.ServeMux) {
	api.Apply.Serve(mux, h.apply)
}

func (h applyHandlers) apply(ctx context.Context, caller api.Caller, req api.RunRequest) (api.Applied, error) {
	h.maintenance.Lock()
	defer h.maintenance.Unlock()
	run, err := read(h.daemon, req.Run, (*core.Run).Status)
	if err != nil {
		return api.Applied{}, err
	}
	if run.Merged() == 0 {
		return api.Applied{}, fmt.Errorf(
			"run %s has merged nothing, so there is nothing to apply; see `muster status`",
			run.Trace.Short(),
		)
	}
	tip, err := h.branchHead(ctx, run)
	if err != nil {
		return api.Applied{}, err
	}
	prepared, err := h.repo.PrepareApply(ctx, run.Base, tip.Commit, run.Dirty)
	if err != nil {
		return api.Applied{}, err
	}
	if len(prepared.Conflicts) > 0 {
		return api.Applied{}, api.ApplyConflictError(
			"your branch and the run conflict in " + strings.Join(prepared.Conflicts, ", ") + ", so nothing was changed.",
		)
	}
	applied := api.Applied{
		Trace:   run.Trace,
		Head:    prepared.Head,
		Already: prepared.Applied,
		Merged:  run.Merged(),
		Tasks:   len(run.Tasks),
		Partial: run.State != core.Done ||
			slices.Contains(run.Flags, core.Partial),
		Flags:       run.Flags,
		Uncommitted: prepared.Uncommitted,
	}
	if !prepared.Applied {
		applied.Checked = prepared.NeedsChecks || tip.Commit != run.Tip
		if applied.Checked {
			err = h.checkApply(ctx, caller, run, prepared.Check)
		}
		applied.Head = prepared.Target.Commit
		if err == nil {
			err = h.repo.Apply(context.WithoutCancel(ctx), prepared)
		}
	}
	if err == nil && (!prepared.Applied || !run.Applied) {
		_, err = h.command(run.Trace, caller, core.RunApplied{Tip: run.Tip, Head: applied.Head})
	}
	return applied, err
}

// checkApply runs the run's checks on a tree that they have not passed on yet.
func (h applyHandlers) checkApply(ctx context.Context, caller api.Caller, run core.Status, at core.Point) error {
	check, err := read(
		h.daemon,
		string(run.Trace),
		func(r *core.Run) *core.DetachedCheck { return core.NewDetachedCheck(r, at, run.Base, "") },
	)
	if err != nil || check == nil {
		return err
	}
	defer h.stopServicesIfIdle(run.Trace)
	failed, err := check.Run(func(effect core.Effect) ([]core.CheckResult, error) {
		end, ok := h.limiter.Perform(ctx, caller.Env, effect).(core.JobEnded)
		if !ok {
			return nil, ctx.Err()
		}
		if end.Error != "" {
			return nil, errors.New("checking the merge with your branch: " + end.Error)
		}
		return end.Checks, nil
	})
	if len(failed) > 0 {
		return api.ApplyConflictError(
			"merged with your branch, the run fails a check, so nothing was changed.\n" + failed[0].Describe())
	}
	return err
}

// stopServicesIfIdle stops the processes that setup left running, if the run is idle. For an active run, the engine
// stops them when the run becomes idle.
func (d *daemon) stopServicesIfIdle(trace core.TraceID) {
	if idle, err := read(d, string(trace), (*core.Run).Idle); idle || err != nil {
		d.worker.StopServices(trace)
	}
}
