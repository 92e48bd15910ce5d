package daemon

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/config"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/worker"
)

// tryHandlers give the user a workspace with a run's result, and take the user's edits from it.
type tryHandlers struct{ *daemon }

func (h tryHandlers) register(mux *http.ServeMux) {
	api.Try.Serve(mux, h.try)
	api.TryCheckout.Serve(mux, h.tryCheckout)
	api.TrySetUp.Serve(mux, h.finishSetup)
	api.TryEnd.Serve(mux, h.end)
	api.OpenResult.Serve(mux, h.open)
	api.ResultEdits.Serve(mux, h.edits)
	api.HandIn.Serve(mux, h.handIn)
	api.DiscardEdits.Serve(mux, h.discard)
}

// wholeRun is given in place of a task's id to mean the run's result.
const wholeRun core.TaskID = ""

// result says what to put in the user's workspace. That is the latest work of a task, or for wholeRun the run's tip.
func (h tryHandlers) result(
	ctx context.Context,
	caller api.Caller,
	run string,
	task core.TaskID,
) (worker.Result, error) {
	status, err := branchHandlers(h).syncBranch(ctx, run, noCheckedCommit)
	if err != nil {
		return worker.Result{}, err
	}
	result := worker.Result{Env: caller.Env, At: status.Tip}
	err = h.engine.View(status.Trace, func(r *core.Run) error {
		result.Effect = core.EmptyEffect(r)
		if task == wholeRun {
			return nil
		}
		t, err := r.NamedTask(task)
		if err != nil {
			return err
		}
		span := t.Diff()
		if span == nil {
			return core.Invalidf("task %s has no work to try yet", task)
		}
		result.At, result.Of = span.To, worker.OfTask
		return nil
	})
	return result, err
}

// try serves `muster try`. It gives the client a workspace with a run's result, or with a task's latest work.
func (h tryHandlers) try(
	ctx context.Context,
	caller api.Caller,
	req api.TaskRequest,
	send func(api.TryWorkspace) error,
) error {
	task, err := read(h.daemon, req.Run, func(r *core.Run) core.TaskID {
		if agent := core.ChatAgent(r); agent != nil && req.Task == wholeRun {
			return agent.Task // The work of a conversation is not on the branch yet.
		}
		return req.Task
	})
	if err != nil {
		return err
	}
	result, err := h.result(ctx, caller, req.Run, task)
	if err != nil {
		return err
	}
	return h.serve(ctx, result, send)
}

// tryCheckout serves `muster sandbox`. It gives the client a workspace with a copy of the user's checkout.
func (h tryHandlers) tryCheckout(
	ctx context.Context,
	caller api.Caller,
	_ api.None,
	send func(api.TryWorkspace) error,
) error {
	source := h.configSource(caller, core.Options{})
	cfg, err := config.Load(source)
	if err != nil {
		return err
	}
	const withUncommitted = true
	start, err := h.repo.Start(ctx, "HEAD", withUncommitted)
	if err != nil {
		return err
	}
	environment := cfg.Settings.Environment()
	environment.WorkspaceSettings = cfg.Settings.Workspace
	environment.Config = source.Options.Config
	effect := core.Effect{Environment: environment}
	return h.serve(ctx, worker.Result{Effect: effect, Env: caller.Env, At: start.Commit, Of: worker.OfCheckout}, send)
}

// serve sends the client a workspace, and keeps it for the client until the request ends.
func (h tryHandlers) serve(ctx context.Context, result worker.Result, send func(api.TryWorkspace) error) error {
	try, err := h.results.StartTry(ctx, result)
	if err != nil {
		return err
	}
	// The client normally ends the try itself. This call cleans up after a client that was killed.
	defer h.results.Abandon(try.ID)
	environment := result.Effect.Environment
	err = send(api.TryWorkspace{
		ID: try.ID, Workspace: try.Workspace, Installed: try.Installed, Request: try.Request,
		Setup: environment.Setup, Teardown: environment.Teardown, InstallFailure: try.InstallFailure,
	})
	if err == nil {
		<-ctx.Done()
	}
	return err
}

// finishSetup is called when the client has run the setup command, whose files must not count as the user's edits.
func (h tryHandlers) finishSetup(ctx context.Context, _ api.Caller, req api.TryRequest) (api.None, error) {
	return api.None{}, h.results.FinishSetup(ctx, req.ID)
}

// end is called when the client has finished with its workspace. It returns the edits that the user made there.
func (h tryHandlers) end(ctx context.Context, _ api.Caller, req api.TryRequest) (edits api.TryEdits, err error) {
	edits.Changes, edits.SavedAs, err = h.results.EndTry(ctx, req.ID)
	return edits, err
}

// open returns a folder that holds a run's result, in which the user may edit the files.
func (h tryHandlers) open(ctx context.Context, caller api.Caller, req api.RunRequest) (api.OpenedWorkspace, error) {
	result, err := h.result(ctx, caller, req.Run, wholeRun)
	if err != nil {
		return api.OpenedWorkspace{}, err
	}
	dir, err := h.results.Open(ctx, result)
	return api.OpenedWorkspace{Dir: dir}, err
}

func (h tryHandlers) edits(ctx context.Context, _ api.Caller, req api.RunRequest) ([]core.Change, error) {
	trace, err := h.resolve(req.Run)
	if err != nil {
		return nil, err
	}
	return h.results.Edits(ctx, trace)
}

func (h tryHandlers) discard(ctx context.Context, _ api.Caller, req api.RunRequest) (api.None, error) {
	trace, err := h.resolve(req.Run)
	if err != nil {
		return api.None{}, err
	}
	return api.None{}, h.results.Discard(ctx, trace)
}

// handIn commits the user's edits to a run's result. The run's branch moves to that commit only if the checks pass.
func (h tryHandlers) handIn(ctx context.Context, caller api.Caller, req api.HandInRequest) (api.HandedIn, error) {
	if strings.TrimSpace(req.Message) == "" {
		return api.HandedIn{}, core.Invalidf("the commit message is empty")
	}
	h.maintenance.Lock()
	defer h.maintenance.Unlock()
	run, err := branchHandlers(h).syncBranch(ctx, req.Run, noCheckedCommit)
	if err != nil {
		return api.HandedIn{}, err
	}
	result, err := h.result(ctx, caller, string(run.Trace), wholeRun)
	if err != nil {
		return api.HandedIn{}, err
	}
	commit, err := h.results.Commit(ctx, result, req.Message)
	if err != nil {
		return api.HandedIn{}, err
	}
	check, err := read(h.daemon, string(run.Trace), func(r *core.Run) *core.DetachedCheck {
		return core.NewDetachedCheck(r, commit, result.At, req.Message)
	})
	if err != nil {
		return api.HandedIn{}, err
	}
	failure, err := applyHandlers(h).runDetached(ctx, caller, run.Trace, check)
	if failure != "" {
		err = errors.New("your edits fail a check, so they were not committed. They are still in the workspace.\n" + failure)
	}
	handedIn := api.HandedIn{Commit: commit.Commit, Branch: run.Branch}
	if err != nil {
		return handedIn, err
	}
	ctx = context.WithoutCancel(ctx) // Once the branch moves, the remaining steps must follow.
	if err := h.repo.Branches().Advance(ctx, run.Branch, result.At, commit.Commit); err != nil {
		return handedIn, err
	}
	if _, err := branchHandlers(h).syncBranch(ctx, string(run.Trace), commit.Commit); err != nil {
		return handedIn, err
	}
	return handedIn, h.results.Committed(ctx, result, commit.Commit)
}
