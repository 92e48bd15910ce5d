package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/panics"
	"github.com/muster/muster/runtime/workspace"
)

// recycleWait is how long an effect waits for a workspace to become free before it makes one more than the run
// should need. The run starts new effects at the moment when it cancels old ones, so one is usually about to be freed.
const recycleWait = time.Second

// activeWorkspace is a workspace while effects are using it. Several may use it at once: an agent that is stopping,
// its successor, and the job that frees it.
type activeWorkspace struct {
	w     *Worker
	owner string
	slot  *workspace.Slot

	// These are guarded by w.mu.
	request request // request is the latest request that came with the run's environment.
	users   int     // users counts the calls of acquire that have not been released.
	agents  int     // agents counts the users that are agents' sessions.
	keep    bool    // keep says that the workspace holds a task's work or a person's edits, so it is not freed.
	freeing bool    // freeing says that the last user is leaving, and the next one must wait for that.

	mu       sync.Mutex // mu is held for each change to the files.
	epoch    int        // epoch is that of the spec which was last put on disk.
	ranSetup bool       // ranSetup says that setup has been started since the first of the present users came.
}

// acquire takes the workspace of an owner, until release is called.
func (w *Worker) acquire(
	ctx context.Context,
	req request,
	kind workspace.Kind,
	spec core.WorkspaceSpec,
) (*activeWorkspace, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// If no workspace becomes free in time, the pool grows past the limit.
	if limit := workspaceLimit(req.Environment, kind); limit > 0 {
		hasRoom := func() bool { return !w.Pool.WouldExceed(limit, kind, spec.Owner) }
		waitCtx, cancel := context.WithTimeout(ctx, recycleWait)
		_ = w.awaitRelease(waitCtx, hasRoom)
		cancel()
	}
	notFreeing := func() bool { return w.workspaces[spec.Owner] == nil || !w.workspaces[spec.Owner].freeing }
	if err := w.awaitRelease(ctx, notFreeing); err != nil {
		return nil, err
	}
	// An effect that was cancelled before it began must not take back a workspace that has been freed since.
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	ws := w.workspaces[spec.Owner]
	if ws == nil {
		slot, err := w.Pool.Acquire(kind, spec.Owner)
		if err != nil {
			return nil, err
		}
		ws = &activeWorkspace{w: w, owner: spec.Owner, slot: slot, request: req}
		w.workspaces[spec.Owner] = ws
	}
	if req.env != nil {
		ws.request = req
	}
	if req.Process != nil {
		ws.agents++
	}
	ws.users++
	ws.keep = ws.keep || holdsWork(spec)
	return ws, nil
}

// workspaceLimit returns how many workspaces of a kind a run should need, or 0 if acquire is not to wait for one.
func workspaceLimit(environment core.Environment, kind workspace.Kind) int {
	if kind == workspace.ForAgent {
		return environment.AgentWorkspaces
	}
	return 0 // A check frees its workspace before the run hears of its result.
}

// holdsWork reports whether a workspace belongs to a task that has started. Before that, its epoch is 0.
func holdsWork(spec core.WorkspaceSpec) bool { return spec.BelongsToTask && spec.Epoch > 0 }

// awaitRelease waits until a condition holds, and tests it again each time a workspace is released.
// The caller holds w.mu, which is unlocked during the wait.
func (w *Worker) awaitRelease(ctx context.Context, condition func() bool) error {
	for !condition() {
		if err := ctx.Err(); err != nil {
			return err
		}
		released := w.released
		w.mu.Unlock()
		select {
		case <-released:
		case <-ctx.Done():
		}
		w.mu.Lock()
	}
	return nil
}

// release ends one use. The last one frees the workspace, unless ws.keep is set.
func (ws *activeWorkspace) release() {
	w := ws.w
	w.mu.Lock()
	defer w.mu.Unlock()
	ws.users--
	if ws.users == 0 {
		ws.freeing = true
		keep := ws.keep
		w.mu.Unlock()
		cleanUp := ws.free
		if keep {
			cleanUp = ws.sandbox().Release
		}
		// Panics are caught here, because the deferred Unlock would find w.mu unlocked, which ends the program.
		panics.Logged(cleanUp)()
		w.mu.Lock()
		delete(w.workspaces, ws.owner)
	}
	close(w.released)
	w.released = make(chan struct{})
}

// releaseForAgent is release for a session whose process has ended.
func (ws *activeWorkspace) releaseForAgent() {
	ws.w.mu.Lock()
	ws.agents--
	ws.w.mu.Unlock()
	ws.release()
}

// setKeep says whether the workspace stays when its last user releases it.
func (ws *activeWorkspace) setKeep(keep bool) {
	ws.w.mu.Lock()
	defer ws.w.mu.Unlock()
	ws.keep = keep
}

// awaitAgents waits until no agent has a process in the workspace.
func (ws *activeWorkspace) awaitAgents(ctx context.Context) error {
	ws.w.mu.Lock()
	defer ws.w.mu.Unlock()
	return ws.w.awaitRelease(ctx, func() bool { return ws.agents == 0 })
}

// free runs the pending teardown, and gives the slot back to the pool.
func (ws *activeWorkspace) free() {
	// If the worker is closed during the teardown, the slot stays owned, and the next worker's Sweep finds it.
	if err := ws.teardown(ws.w.lifetime); err != nil {
		return
	}
	// What setup left behind stays only if the next owner can use that setup.
	setupIsDone := ws.slot.Steps().Result(workspace.SetupStep).Stamp != ""
	if !setupIsDone {
		ws.cleanOutsideCheckout()
	}
	ws.sandbox().Release()
	if err := ws.slot.Release(); err != nil {
		slog.Error("freeing a workspace", "dir", ws.slot.Dir, "err", err)
	}
}

// fill puts the files of a spec on disk, unless its epoch or a later one is there already.
func (ws *activeWorkspace) fill(ctx context.Context, spec core.WorkspaceSpec) error {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if spec.Epoch < ws.epoch {
		return nil
	}
	// An agent that was started early acquired the workspace before it held any work.
	if spec.Epoch > ws.epoch && holdsWork(spec) {
		ws.setKeep(true)
	}
	if err := ws.slot.Sync(ctx, spec.Head, spec.Files, strconv.Itoa(spec.Epoch)); err != nil {
		return cmp.Or(ws.checkDisk(), err) // On a full disk, git says only that it is unable to write.
	}
	ws.epoch = spec.Epoch
	defer ws.sandbox().Refresh()
	return ws.slot.Copy(ctx, ws.currentRequest().Environment.Copy)
}

func (ws *activeWorkspace) currentRequest() request {
	ws.w.mu.Lock()
	defer ws.w.mu.Unlock()
	return ws.request
}

// variables are what muster adds to the environment of every process in the workspace.
func (ws *activeWorkspace) variables() []string {
	return []string{
		"MUSTER_TRACE_ID=" + string(ws.currentRequest().Trace),
		"MUSTER_SLOT=" + strconv.Itoa(ws.slot.Number),
		"COMPOSE_PROJECT_NAME=" + ws.slot.Name(),
		"TMPDIR=" + ws.slot.ShortTmp(),
		"PWD=" + ws.slot.Dir,
	}
}

// Sweep frees the workspaces that an earlier process left, unless they are kept. A teardown that the earlier process
// did not finish is run in the background, with this process's environment. Call Sweep before performing any effect.
func (w *Worker) Sweep(kept func(owner string) bool) error {
	for _, info := range w.Pool.List() {
		if info.Owner == "" || kept(info.Owner) {
			continue
		}
		ws, err := w.acquire(w.lifetime, request{}, info.Kind, core.WorkspaceSpec{Owner: info.Owner})
		if err != nil {
			return err
		}
		teardown, pending := ws.slot.PendingTeardown()
		if !pending {
			ws.release()
			continue
		}
		ws.request = request{Effect: core.Effect{Trace: teardown.Trace}, env: os.Environ()}
		if err := json.Unmarshal(teardown.Environment, &ws.request.Environment); err != nil {
			slog.Error("reading a teardown", "dir", info.Dir, "err", err)
		}
		w.sweeping.Go(panics.Logged(ws.release)) // The release runs the teardown.
	}
	return nil
}

// Close stops the teardowns that are running, and closes the sandboxes. The next worker runs those teardowns again.
func (w *Worker) Close() {
	w.endLifetime()
	w.sweeping.Wait()
	w.sandboxes.close()
}
