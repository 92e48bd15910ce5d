package worker

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
)

// Results keeps the workspaces in which the user tries and edits the results of runs. A try is one use of the command
// `muster try`.
//
// Each run has at most one workspace that holds the user's edits. It stays at least until they are committed or
// discarded. A try of one task's work or of the user's own files gets a temporary workspace. So does a second try of
// the same run at the same time.
type Results struct {
	w *Worker

	mu    sync.Mutex
	tries map[string]*activeTry // The key is the try's id.
}

// NewResults returns the user's workspaces on a worker.
func NewResults(w *Worker) *Results { return &Results{w: w, tries: map[string]*activeTry{}} }

// Result is what the user wants to try or to edit.
type Result struct {
	Effect core.Effect // Effect carries the run's environment.
	Env    []string    // Env is the user's environment.
	At     core.Commit // At is the commit to try or to edit.
	Of     ResultOf
}

// ResultOf says what a [Result] is the result of.
type ResultOf int

// The things that a user can try.
const (
	OfRun      ResultOf = iota // The user tries the whole run's work.
	OfTask                     // The user tries one task's work.
	OfCheckout                 // The user tries their own files, in the sandbox of a check. Edits are not kept.
)

// ResultOwner returns the owner of the workspace that holds the user's edits to a run's result.
func ResultOwner(trace core.TraceID) string { return string(trace) + " result" }

// acquire takes a workspace for the user. With keep, it stays after its release.
func (r *Results) acquire(ctx context.Context, result Result, owner string, keep bool) (*activeWorkspace, error) {
	e := request{Effect: result.Effect, env: result.Env}
	// There is no task here. A workspace that is to stay must satisfy [holdsWork], which needs BelongsToTask and an
	// epoch above 0.
	return r.w.acquire(ctx, e, workspace.ForUser, core.WorkspaceSpec{Owner: owner, BelongsToTask: keep, Epoch: 1})
}

// acquireForEdits takes the workspace that holds the user's edits to a run's result. It stays after its release.
func (r *Results) acquireForEdits(ctx context.Context, result Result, trace core.TraceID) (*activeWorkspace, error) {
	const keep = true
	return r.acquire(ctx, result, ResultOwner(trace), keep)
}

// hasWorkspace reports whether a run has a workspace for the user's edits.
func (r *Results) hasWorkspace(trace core.TraceID) bool {
	return slices.ContainsFunc(r.w.Pool.List(), func(s workspace.SlotInfo) bool { return s.Owner == ResultOwner(trace) })
}

// update brings a workspace to a commit, and carries the user's edits along.
func (r *Results) update(ctx context.Context, ws *activeWorkspace, at core.Commit) error {
	onDisk := at
	if head := ws.slot.Head(); head != "" && head != at {
		merged, err := r.rebase(ctx, ws, r.w.Repo, at, "Edits")
		if err != nil {
			return err
		}
		onDisk = merged.Commit
	}
	epoch := string(at) // The files are replaced only if the commit differs from that of the last update.
	if err := ws.slot.Sync(ctx, at, onDisk, epoch); err != nil {
		return err
	}
	return ws.slot.Copy(ctx, ws.currentRequest().Environment.Copy)
}

// rebase commits the edits in a workspace on top of the commit onto, and pins the new commit. It does not change the
// workspace. The argument repo decides who the commit's author is: see [workspace.Repo.As].
func (r *Results) rebase(
	ctx context.Context,
	ws *activeWorkspace,
	repo *workspace.Repo,
	onto core.Commit,
	message string,
) (core.Point, error) {
	edits, err := ws.slot.Snapshot(ctx, ws.slot.Head(), "Edits")
	if err != nil {
		return core.Point{}, err
	}
	if len(edits.LeftOut) > 0 {
		return core.Point{}, fmt.Errorf("%s: undo that in %s", edits.LeftOut[0], ws.slot.Dir)
	}
	merged, err := repo.Merger().Merge(ctx, onto, edits.Commit, message, time.Now(), nil)
	if err != nil {
		return core.Point{}, err
	}
	if len(merged.Conflicts) > 0 {
		return core.Point{}, fmt.Errorf("your edits in %s conflict with what the run has merged since, in %s: "+
			"undo them there, or drop them with `muster try --discard`", ws.slot.Dir, strings.Join(merged.Conflicts, ", "))
	}
	pinName := "edits-" + string(merged.Commit)
	err = repo.Pins().Set(ctx, ws.currentRequest().Trace, pinName, merged.Commit)
	return merged.Point, err
}

// Open returns the folder in which the user edits a run's result.
func (r *Results) Open(ctx context.Context, result Result) (dir string, err error) {
	ws, err := r.acquireForEdits(ctx, result, result.Effect.Trace)
	if err != nil {
		return "", err
	}
	defer ws.release()
	r.keepAfterTry(ws.owner)
	if err := r.update(ctx, ws, result.At); err != nil {
		return "", err
	}
	p := preparation{Environment: result.Effect.Environment, at: result.At, runNothing: true, stopAgent: noAgentToStop}
	if _, err := ws.prepare(ctx, p); err != nil {
		return "", err
	}
	ws.slot.MarkUsed()
	// An editor runs git outside the sandbox, and code that was tried here could have changed git's settings.
	return ws.slot.Dir, ws.slot.RestoreGitSettings(ctx)
}

// Edits lists what the user has changed in a run's result.
func (r *Results) Edits(ctx context.Context, trace core.TraceID) ([]core.Change, error) {
	if !r.hasWorkspace(trace) {
		return nil, nil
	}
	ws, err := r.acquireForEdits(ctx, Result{}, trace)
	if err != nil {
		return nil, err
	}
	defer ws.release()
	return editsIn(ctx, ws)
}

// editsIn lists how a workspace's files differ from its HEAD. A workspace that was never filled has no edits.
func editsIn(ctx context.Context, ws *activeWorkspace) ([]core.Change, error) {
	if ws.slot.Head() == "" {
		return nil, nil
	}
	return ws.slot.Changes(ctx, ws.slot.Head())
}

// Commit makes the user's commit of their edits, on top of the run's tip. It moves no branch.
func (r *Results) Commit(ctx context.Context, result Result, message string) (core.Point, error) {
	trace := result.Effect.Trace
	edits, err := r.Edits(ctx, trace)
	if err != nil {
		return core.Point{}, err
	}
	if len(edits) == 0 {
		return core.Point{}, core.Invalidf("you have not edited the result of run %s; `muster try` opens it", trace.Short())
	}
	ws, err := r.acquireForEdits(ctx, result, trace)
	if err != nil {
		return core.Point{}, err
	}
	defer ws.release()
	repo, err := r.w.Repo.As(ctx, result.Env)
	if err != nil {
		return core.Point{}, err
	}
	return r.rebase(ctx, ws, repo, result.At, message)
}

// Committed brings the workspace to the commit that holds the user's edits. Later edits stay.
func (r *Results) Committed(ctx context.Context, result Result, commit core.Commit) error {
	ws, err := r.acquireForEdits(ctx, result, result.Effect.Trace)
	if err != nil {
		return err
	}
	defer ws.release()
	return r.update(ctx, ws, commit)
}

// Discard frees the workspace of a run's result, with any edits in it.
func (r *Results) Discard(ctx context.Context, trace core.TraceID) error {
	if r.inTry(ResultOwner(trace)) {
		return fmt.Errorf("`muster try` is still running for run %s: end it first", trace.Short())
	}
	if !r.hasWorkspace(trace) {
		return nil
	}
	ws, err := r.acquireForEdits(ctx, Result{}, trace)
	if err != nil {
		return err
	}
	ws.setKeep(false)
	ws.release()
	return nil
}

// InUse reports whether the user is trying a run's result or has edits in it. It says true if it cannot tell.
func (r *Results) InUse(ctx context.Context, trace core.TraceID) bool {
	edits, err := r.Edits(ctx, trace)
	return err != nil || len(edits) > 0 || r.inTry(ResultOwner(trace))
}
