package daemon

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// artifactGrace spares an artifact that a live run has stored and not yet recorded.
const artifactGrace = time.Hour

// gc frees the workspaces that nobody is using, and deletes the old runs whose work is all elsewhere. It deletes no branch.
func (d *daemon) gc(ctx context.Context, caller api.Caller, req api.GCRequest) (api.Freed, error) {
	d.tending.Lock()
	defer d.tending.Unlock()
	freed := api.Freed{Runs: []core.TraceID{}, Kept: []core.TraceID{}}
	runs, err := d.runs(ctx, caller, api.RunsRequest{})
	if err != nil {
		return freed, err
	}
	for _, run := range runs {
		switch {
		case !run.State.Ended() || time.Since(run.Ended) < req.Age:
		case d.holdsOnlyCopy(ctx, run):
			freed.Kept = append(freed.Kept, run.Trace)
		default:
			freed.Runs = append(freed.Runs, run.Trace)
		}
	}
	if req.DryRun {
		for _, slot := range d.worker.Pool.List() {
			if slot.Owner == "" {
				freed.Workspaces, freed.Bytes = freed.Workspaces+1, freed.Bytes+slot.Size()
			}
		}
		return freed, nil
	}
	freed.Workspaces, freed.Bytes, err = d.worker.Pool.RemoveFree()
	if err != nil || len(freed.Runs) == 0 {
		return freed, err
	}
	bytes, err := d.forget(ctx, freed.Runs)
	freed.Bytes += bytes
	return freed, err
}

// holdsOnlyCopy reports whether a run has work that was never merged, or never reached the person's branch.
func (d *daemon) holdsOnlyCopy(ctx context.Context, run core.Status) bool {
	if slices.ContainsFunc(run.Tasks, func(t core.TaskBrief) bool { return t.Work != "" || t.Dir != "" }) {
		return true
	}
	if run.Applied || run.Tip == run.Base {
		return false
	}
	head, err := d.repo.Resolve(ctx, "HEAD")
	if err != nil {
		return true
	}
	merged, err := d.repo.IsAncestor(ctx, run.Tip, head.Commit)
	return err != nil || !merged
}

// forget deletes runs, and the artifacts that only they had, and returns the bytes given back.
func (d *daemon) forget(ctx context.Context, traces []core.TraceID) (int64, error) {
	before := d.storeSize()
	for _, trace := range traces {
		// Under the run's lock, so that it cannot be revised meanwhile.
		err := d.engine.View(trace, func(r *core.Run) error {
			if !r.Settled() {
				return nil
			}
			defer d.engine.Forget(trace)
			if err := d.store.Delete(string(trace)); err != nil {
				return err
			}
			return d.repo.DropPins(ctx, trace)
		})
		if err != nil {
			return 0, err
		}
	}
	keep := map[string]bool{}
	left, err := d.store.Runs(0)
	for _, run := range left {
		err = errors.Join(err, d.engine.View(core.TraceID(run.Trace), func(r *core.Run) error {
			for id := range r.Artifacts {
				keep[string(id)] = true
			}
			return nil
		}))
	}
	if err != nil {
		return 0, err
	}
	pruned, err := d.store.Artifacts().Prune(keep, time.Now().Add(-artifactGrace))
	err = errors.Join(err, d.store.Compact())
	return pruned + max(0, before-d.storeSize()), err
}

func (d *daemon) storeSize() int64 {
	info, err := os.Stat(filepath.Join(d.paths.State, storeName))
	if err != nil {
		return 0
	}
	return info.Size()
}
