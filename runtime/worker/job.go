package worker

import (
	"context"
	"errors"
	"fmt"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/wait"
	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/workspace"
)

func (w *Worker) job(ctx context.Context, e request) (end core.JobEnded, err error) {
	switch job := e.Job; {
	case job.Check != nil:
		end.Checks, err = w.check(ctx, e)
	case job.Merge != nil:
		end.Point, end.Conflicts, err = w.merge(ctx, e)
	case job.Advance != nil:
		end.Point, err = w.advance(ctx, job.Advance)
	case job.Snapshot != nil:
		end.Snapshot, err = w.collect(ctx, e)
	case job.Timer.Provider != "":
		err = wait.Until(ctx, job.Timer.Until)
	default:
		err = wait.For(ctx, job.Timer.After)
	}
	return end, err
}

func (w *Worker) merge(ctx context.Context, e request) (_ core.Point, conflicts []string, err error) {
	var merged workspace.Merged
	if m := e.Job.Merge; m.With == "" {
		merged, err = w.Repo.Merge(ctx, m.Onto, m.Work, m.Message, m.Time, policy.IsLockfile)
	} else {
		merged, err = w.Repo.Join(ctx, m.Onto, m.Work, m.With, m.Message, m.Time, policy.IsLockfile)
	}
	if err == nil {
		err = w.Repo.Pin(ctx, e.Trace, string(e.Job.ID), merged.Commit)
	}
	return merged.Point, merged.Conflicts, err
}

// advance moves the branch, and returns where it is unless it has reached job.To.
func (w *Worker) advance(ctx context.Context, job *core.AdvanceJob) (core.Point, error) {
	// A git that is killed half-way leaves the branch locked.
	ctx = context.WithoutCancel(ctx)
	err := w.Repo.Advance(ctx, job.Branch, job.From, job.To)
	moved, elsewhere := errors.AsType[*workspace.MovedError](err)
	if !elsewhere {
		return core.Point{Commit: job.To}, err
	}
	// It may have moved before a crash, and been added to since.
	if reached, err := w.Repo.IsAncestor(ctx, job.To, moved.At); reached || err != nil {
		return core.Point{Commit: job.To}, err
	}
	return w.Repo.Resolve(ctx, string(moved.At))
}

// collect commits a task's workspace, frees it, or both.
func (w *Worker) collect(ctx context.Context, e request) (snapshot *core.Snapshot, err error) {
	job := e.Job.Snapshot
	b, err := w.acquire(e, workspace.ForAgent, job.Workspace)
	if err != nil {
		return nil, err
	}
	defer b.release()
	if job.Release {
		if err := b.awaitAgents(ctx); err != nil {
			return nil, err
		}
	}
	if !job.Discard {
		snapshot, err = b.commit(ctx, e)
	}
	if err == nil && job.Release {
		b.freeOnRelease()
	}
	return snapshot, err
}

// commit is a job's snapshot. A job whose result was never stored is done again, perhaps
// after it freed the workspace: the files are then those that it pinned, which the run has not heard of.
func (b *activeWorkspace) commit(ctx context.Context, e request) (*core.Snapshot, error) {
	place, name := e.Job.Snapshot.Workspace, string(e.Job.ID)
	pinned, err := b.w.Repo.Resolve(ctx, workspace.PinRef(e.Trace, name))
	if err == nil {
		place.Files = pinned.Commit
	} else if !errors.Is(err, workspace.ErrUnknownRevision) {
		return nil, err
	}
	if err := b.fill(ctx, place); err != nil {
		return nil, err
	}
	return b.snapshot(ctx, place, name)
}

// OpenForUser fills a task's workspace for a person, once its agent has left. It
// returns the folder, and the variables that its agents get.
func (w *Worker) OpenForUser(
	ctx context.Context,
	effect core.Effect,
	place core.WorkspaceSpec,
) (dir string, vars []string, err error) {
	b, err := w.acquire(request{Effect: effect}, workspace.ForAgent, place)
	if err != nil {
		return "", nil, err
	}
	defer b.release()
	err = b.awaitAgents(ctx)
	if err == nil {
		err = b.fill(ctx, place)
	}
	if err != nil {
		return "", nil, fmt.Errorf("preparing the workspace: %w", err)
	}
	return b.slot.Dir, b.variables(), nil
}
