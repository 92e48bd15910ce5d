package worker

import (
	"context"
	"errors"
	"fmt"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/wait"
	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/proof"
	"github.com/muster/muster/runtime/workspace"
)

// job performs a job. One that has none of the other kinds of work is a timer.
func (w *Worker) job(ctx context.Context, e request) (end core.JobEnded, err error) {
	switch job := e.Job; {
	case job.Check != nil:
		end.Checks, err = w.check(ctx, e)
	case job.Proof != nil:
		end.Proof, err = w.prove(ctx, e)
	case job.Overlay != nil:
		end.Snapshot, err = w.overlay(ctx, e)
	case job.NetDiff != nil:
		end.NetDiff, err = proof.NetDiff(ctx, *job.NetDiff, w.Repo)
	case job.Merge != nil:
		end.Point, end.Conflicts, err = w.merge(ctx, e)
	case job.Advance != nil:
		end.Point, end.Branch, err = w.advance(ctx, job.Advance)
	case job.Snapshot != nil:
		end.Snapshot, err = w.snapshotJob(ctx, e)
	case job.Timer.Provider != "": // A wait for a provider ends at a time on the calendar.
		err = wait.Until(ctx, job.Timer.Until)
	default:
		err = wait.For(ctx, job.Timer.After)
	}
	return end, err
}

// merge makes and pins the commit of a merge job. A lockfile that conflicts stays as the run's branch has it.
func (w *Worker) merge(ctx context.Context, e request) (_ core.Point, conflicts []string, err error) {
	repo, err := w.Repo.As(ctx, e.env)
	if err != nil {
		return core.Point{}, nil, err
	}
	var merged workspace.Merged
	job := e.Job.Merge
	isJoin := job.With != ""
	if isJoin {
		merged, err = repo.Merger().Join(ctx, job.Onto, job.Work, job.With, job.Message, job.Time, policy.IsLockfile)
	} else {
		merged, err = repo.Merger().Merge(ctx, job.Onto, job.Work, job.Message, job.Time, policy.IsLockfile)
	}
	if err == nil {
		err = repo.Pins().Set(ctx, e.Trace, string(e.Job.ID), merged.Commit)
	}
	return merged.Point, merged.Conflicts, err
}

// advance moves the run's branch to job.To, and returns that commit. If someone else has moved the branch to a commit
// that does not contain job.To, it returns where the branch is instead. The state says whether the user has renamed the
// branch, or dropped commits from it.
func (w *Worker) advance(
	ctx context.Context,
	job *core.AdvanceJob,
) (head core.Point, state core.BranchState, err error) {
	// A git that is killed halfway leaves the branch locked.
	ctx = context.WithoutCancel(ctx)
	name, err := w.Repo.Branches().CurrentName(ctx, job.Branch)
	if err != nil {
		return head, state, err
	}
	if name != job.Branch {
		state.Name = name
	}
	err = w.Repo.Branches().Advance(ctx, name, job.From, job.To)
	moved, wasMoved := errors.AsType[*workspace.MovedError](err)
	if !wasMoved {
		return core.Point{Commit: job.To}, state, err
	}
	// muster may have moved the branch before a crash, and the user may have added to it since.
	alreadyAdvanced, err := w.Repo.IsAncestor(ctx, job.To, moved.At)
	if alreadyAdvanced || err != nil {
		return core.Point{Commit: job.To}, state, err
	}
	head, err = w.Repo.Resolve(ctx, string(moved.At))
	if err != nil {
		return head, state, err
	}
	state.Dropped, err = w.Repo.Branches().Dropped(ctx, job.From, head)
	return head, state, err
}

// snapshotJob commits a task's workspace, frees it, or does both.
func (w *Worker) snapshotJob(ctx context.Context, e request) (snapshot *core.Snapshot, err error) {
	job := e.Job.Snapshot
	ws, err := w.acquire(ctx, e, workspace.ForAgent, job.Workspace)
	if err != nil {
		return nil, err
	}
	defer ws.release()
	if job.Release {
		if err := ws.awaitAgents(ctx); err != nil {
			return nil, err
		}
	}
	if !job.Discard {
		snapshot, err = ws.commit(ctx, e)
		if err != nil {
			return nil, err
		}
	}
	if job.Release {
		ws.setKeep(false)
	}
	return snapshot, nil
}

// commit takes the snapshot for a job. A job whose result was never stored is done again, perhaps after it has freed
// the workspace. The files are then taken from the commit that it pinned the first time.
func (ws *activeWorkspace) commit(ctx context.Context, e request) (*core.Snapshot, error) {
	spec := e.Job.Snapshot.Workspace
	pinName := string(e.Job.ID)
	pinned, err := ws.w.Repo.Resolve(ctx, workspace.PinRef(e.Trace, pinName))
	if err == nil {
		spec.Files = pinned.Commit
	} else if !errors.Is(err, workspace.ErrUnknownRevision) {
		return nil, err
	}
	if err := ws.fill(ctx, spec); err != nil {
		return nil, err
	}
	return ws.snapshot(ctx, spec, pinName)
}

// OpenForUser makes a task's workspace ready for a person's shell, once its agent has left. It returns the folder,
// and the variables that agents get there.
func (w *Worker) OpenForUser(
	ctx context.Context,
	effect core.Effect,
	spec core.WorkspaceSpec,
) (dir string, vars []string, err error) {
	ws, err := w.acquire(ctx, request{Effect: effect}, workspace.ForAgent, spec)
	if err != nil {
		return "", nil, err
	}
	defer ws.release()
	if err := ws.prepareForUser(ctx, spec); err != nil {
		return "", nil, fmt.Errorf("preparing the workspace: %w", err)
	}
	return ws.slot.Dir, ws.variables(), nil
}

// prepareForUser waits for the agents to leave, and makes the workspace usable and safe outside the sandbox.
func (ws *activeWorkspace) prepareForUser(ctx context.Context, spec core.WorkspaceSpec) error {
	if err := ws.awaitAgents(ctx); err != nil {
		return err
	}
	if err := ws.fill(ctx, spec); err != nil {
		return err
	}
	ws.slot.MarkUsed()
	return errors.Join(ws.slot.Installs().CopyLayer(ctx), ws.slot.RestoreGitSettings(ctx))
}
