package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/sandbox"
	"github.com/muster/muster/runtime/workspace"
)

// Try is a workspace that is ready for `muster try`. That command's own process then runs setup and the user's command
// in it.
type Try struct {
	// ID names the try in the later calls of [Results].
	ID string
	// Workspace, Installed and Request are what the other process needs to build the sandbox.
	Workspace sandbox.Workspace
	Installed sandbox.Installed
	Request   sandbox.Request
	// InstallFailure describes how the install command failed, if it did.
	InstallFailure string
}

// activeTry is a `muster try` that has not ended yet.
type activeTry struct {
	owner        string           // owner is the owner of the try's workspace.
	ws           *activeWorkspace // ws is nil until the workspace has been acquired.
	settingUp    bool             // The setup step has begun, and has not been finished.
	discardEdits bool             // The user's edits are not wanted.
	// editorOpen says that the user may have the workspace open in an editor, so it stays even without edits.
	editorOpen bool
}

var errNoTry = errors.New("the daemon was restarted during `muster try`; any edits to the run's result are kept")

// StartTry fills a workspace and installs its dependencies. The caller ends the try with EndTry or Abandon.
func (r *Results) StartTry(ctx context.Context, result Result) (_ Try, err error) {
	id, try := r.addTry(result)
	defer func() {
		if err != nil {
			r.Abandon(id)
		}
	}()
	keep := try.owner == ResultOwner(result.Effect.Trace) // Any other owner has a temporary workspace.
	ws, err := r.acquire(ctx, result, try.owner, keep)
	if err != nil {
		return Try{}, err
	}
	try.ws = ws
	if err := r.update(ctx, ws, result.At); err != nil {
		return Try{}, err
	}
	environment := result.Effect.Environment
	rec := r.w.newRecorder(result.Effect.Trace, "try") // It is never opened, so the run's transcripts get nothing.
	p := preparation{Environment: environment, at: result.At, rec: rec, stopAgent: noAgentToStop}
	results, err := ws.install(ctx, p)
	if err != nil {
		return Try{}, err
	}
	ws.sandbox().Close() // The other process builds a sandbox of its own.
	teardownErr := ws.expectTeardown(environment)
	beginErr := ws.slot.Steps().Begin(ctx, workspace.SetupStep)
	if err := errors.Join(teardownErr, beginErr); err != nil {
		return Try{}, err
	}
	try.settingUp = true
	mounted := mountedBy(ws.slot.Steps().Result(workspace.InstallStep))
	started := Try{
		ID:        id,
		Workspace: ws.sandboxWorkspace(),
		Installed: r.w.installedFolders(mounted),
		Request:   ws.sandboxRequest(sandbox.Try),
	}
	if result.Of == OfCheckout {
		started.Request.Kind = sandbox.Check
	}
	if anyFailed(results) {
		started.InstallFailure = results[0].Describe()
	}
	return started, nil
}

// addTry registers a try, and decides whether it gets the workspace of the run's result or a temporary one.
func (r *Results) addTry(result Result) (id string, try *activeTry) {
	id = rand.Text()
	trace := result.Effect.Trace
	// If the result has a workspace already, the user may have it open in an editor.
	try = &activeTry{owner: ResultOwner(trace), editorOpen: r.hasWorkspace(trace)}
	r.mu.Lock()
	defer r.mu.Unlock()
	needsTemporary := result.Of != OfRun || r.tryOf(try.owner) != nil
	if needsTemporary {
		try = &activeTry{owner: string(trace) + " " + id, discardEdits: result.Of == OfCheckout}
	}
	r.tries[id] = try
	return id, try
}

// tryOf returns the try that is using an owner's workspace, or nil. The caller holds r.mu.
func (r *Results) tryOf(owner string) *activeTry {
	for _, try := range r.tries {
		if try.owner == owner {
			return try
		}
	}
	return nil
}

func (r *Results) inTry(owner string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tryOf(owner) != nil
}

// keepAfterTry keeps a workspace when the try that is using it ends.
func (r *Results) keepAfterTry(owner string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if try := r.tryOf(owner); try != nil {
		try.editorOpen = true
	}
}

// FinishSetup records what setup has made, so that it does not count as the user's edits.
func (r *Results) FinishSetup(ctx context.Context, id string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tries[id] == nil {
		return errNoTry
	}
	return r.tries[id].finishSetup(ctx)
}

func (t *activeTry) finishSetup(ctx context.Context) error {
	if !t.settingUp {
		return nil
	}
	t.settingUp = false
	defer t.ws.slot.MarkUsed()
	// The stamp stays empty, because what this setup left running ends with the try.
	_, err := t.ws.slot.Steps().Finish(ctx, workspace.SetupStep, workspace.StepResult{})
	return err
}

// EndTry ends a try whose teardown has run, and returns the user's edits. The edits are kept or dropped as
// [Results.end] describes.
func (r *Results) EndTry(ctx context.Context, id string) (edits []core.Change, saved core.Commit, err error) {
	try := r.takeTry(id)
	if try == nil {
		return nil, "", errNoTry
	}
	err = try.ws.slot.FinishTeardown()
	edits, saved, endErr := r.end(ctx, try)
	return edits, saved, errors.Join(err, endErr)
}

// Abandon ends a try and runs its teardown, unless EndTry has ended it.
func (r *Results) Abandon(id string) {
	try := r.takeTry(id)
	if try == nil || try.ws == nil {
		return
	}
	ctx := r.w.lifetime
	setupErr := try.finishSetup(ctx)
	teardownErr := try.ws.teardown(ctx)
	_, _, endErr := r.end(ctx, try)
	if err := errors.Join(setupErr, teardownErr, endErr); err != nil {
		slog.Error("ending a try", "dir", try.ws.slot.Dir, "err", err)
	}
}

// takeTry removes a try from the active ones, and returns it. It returns nil if there is no such try.
func (r *Results) takeTry(id string) *activeTry {
	r.mu.Lock()
	defer r.mu.Unlock()
	try := r.tries[id]
	delete(r.tries, id)
	return try
}

// end releases a try's workspace, and returns the user's edits. The workspace of a run's result stays if it has edits,
// or if it may be open in an editor. The edits in a temporary workspace are saved as a commit. Those of a try of
// [OfCheckout] are dropped, and are not returned.
func (r *Results) end(ctx context.Context, try *activeTry) (edits []core.Change, saved core.Commit, err error) {
	ws := try.ws
	defer ws.release()
	if try.discardEdits {
		return nil, "", nil
	}
	edits, err = editsIn(ctx, ws)
	if err != nil {
		return nil, "", err
	}
	if ws.owner == ResultOwner(ws.currentRequest().Trace) {
		ws.setKeep(len(edits) > 0 || try.editorOpen)
		return edits, "", nil
	}
	if len(edits) == 0 {
		return nil, "", nil
	}
	commit, err := r.rebase(ctx, ws, r.w.Repo, ws.slot.Head(), "Edits made in muster try")
	return edits, commit.Commit, err
}
