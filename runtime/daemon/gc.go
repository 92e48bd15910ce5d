package daemon

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// gcHandlers delete workspaces and runs that are no longer needed.
type gcHandlers struct{ *daemon }

func (h gcHandlers) register(mux *http.ServeMux) {
	api.GC.Serve(mux, h.gc)
}

// artifactGrace is how old an artifact must be before it is deleted. A live run may have stored a newer one, and not
// yet have recorded it in its log.
const artifactGrace = time.Hour

// gc deletes the free workspaces, and the old runs whose work is safe elsewhere. It never deletes a branch.
func (h gcHandlers) gc(ctx context.Context, _ api.Caller, req api.GCRequest) (api.Freed, error) {
	h.maintenance.Lock()
	defer h.maintenance.Unlock()
	freed := api.Freed{Runs: []core.TraceID{}, Kept: []core.TraceID{}}
	runs, err := queryHandlers(h).allStatuses(ctx)
	if err != nil {
		return freed, err
	}
	for _, run := range runs {
		// The workspace in which the user tries a run's result is freed whatever the run's age, unless it is in use.
		resultInUse := h.results.InUse(ctx, run.Trace)
		if !resultInUse && !req.DryRun {
			if err := h.results.Discard(ctx, run.Trace); err != nil {
				return freed, err
			}
		}
		switch {
		case !run.State.Ended() || time.Since(run.Ended) < req.Age:
			// The run has not ended, or is too recent to delete.
		case run.PR != nil && run.PR.Number != 0 && run.PR.Following:
			// The run still follows its pull request.
		case resultInUse || h.holdsOnlyCopy(ctx, run):
			freed.Kept = append(freed.Kept, run.Trace)
		default:
			freed.Runs = append(freed.Runs, run.Trace)
		}
	}
	if req.DryRun {
		for _, slot := range h.worker.Pool.List() {
			if slot.Owner == "" { // The workspace is free.
				freed.Workspaces++
				freed.Bytes += slot.Size()
			}
		}
		return freed, nil
	}
	freed.Workspaces, freed.Bytes, err = h.worker.Pool.RemoveFree()
	if err != nil || len(freed.Runs) == 0 {
		return freed, err
	}
	sizeBefore := h.storeSize()
	freed.Runs, err = h.deleteRuns(ctx, freed.Runs)
	if err != nil {
		return freed, err
	}
	artifactBytes, err := h.deleteUnusedArtifacts()
	err = errors.Join(err, h.store.Compact())
	storeBytes := max(0, sizeBefore-h.storeSize())
	freed.Bytes += artifactBytes + storeBytes
	return freed, err
}

// holdsOnlyCopy reports whether a run has work that was never merged, or never reached the person's branch. If git
// cannot tell, the answer is yes.
func (h gcHandlers) holdsOnlyCopy(ctx context.Context, run core.Status) bool {
	hasUnmergedWork := func(t core.TaskBrief) bool { return t.Work != "" || t.Dir != "" }
	if slices.ContainsFunc(run.Tasks, hasUnmergedWork) {
		return true
	}
	if run.Applied || run.Tip == run.Base {
		return false
	}
	head, err := h.repo.Resolve(ctx, "HEAD")
	if err != nil {
		return true
	}
	merged, err := h.repo.IsAncestor(ctx, run.Tip, head.Commit)
	return err != nil || !merged
}

// deleteRuns deletes runs, and returns those that it has deleted. It skips a run that has started to work again.
func (h gcHandlers) deleteRuns(ctx context.Context, traces []core.TraceID) ([]core.TraceID, error) {
	deleted := []core.TraceID{}
	for _, trace := range traces {
		// View holds the run's lock, so the run cannot be revised while it is deleted.
		err := h.engine.View(trace, func(r *core.Run) error {
			if !r.Settled() || r.PR.Active() {
				return nil
			}
			defer h.engine.Forget(trace)
			if err := h.store.Delete(string(trace)); err != nil {
				return err
			}
			deleted = append(deleted, trace)
			catalogErr := h.publisher.folder.Remove(trace)
			homesErr := h.worker.Homes.DeleteConversations(trace)
			pinsErr := h.repo.Pins().Drop(ctx, trace)
			return errors.Join(catalogErr, homesErr, pinsErr)
		})
		if err != nil {
			return deleted, err
		}
	}
	return deleted, nil
}

// deleteUnusedArtifacts deletes the artifacts that no run uses. It returns the number of bytes freed.
func (h gcHandlers) deleteUnusedArtifacts() (int64, error) {
	usedArtifacts := map[string]bool{}
	remaining, err := h.store.Runs(allRuns)
	for _, run := range remaining {
		viewErr := h.engine.View(core.TraceID(run.Trace), func(r *core.Run) error {
			for id := range r.Artifacts {
				usedArtifacts[string(id)] = true
			}
			return nil
		})
		err = errors.Join(err, viewErr)
	}
	if err != nil {
		return 0, err
	}
	return h.store.Artifacts().Prune(usedArtifacts, time.Now().Add(-artifactGrace))
}

// storeSize returns the size of the store's file, or 0 if that cannot be read.
func (h gcHandlers) storeSize() int64 {
	info, err := os.Stat(filepath.Join(h.paths.State, storeName))
	if err != nil {
		return 0
	}
	return info.Size()
}
