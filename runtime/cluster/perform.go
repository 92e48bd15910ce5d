package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/muster/muster/runtime/core"
)

// maxLostWorkers is the number of lost workers at which a job fails.
const maxLostWorkers = 3

var errShuttingDown = errors.New("it is leaving the pool")

// performTurn performs an agent's turn in the pool.
func (d *Dispatcher) performTurn(ctx context.Context, p *placement, s *session, e core.Effect) core.TurnEnded {
	// This is the result if the lease is lost before the prompt is sent.
	end := core.TurnEnded{Turn: e.Prompt.Turn, Outcome: core.WorkerLost, Unsent: true}
	var err error
	if s.lease == nil {
		s.lease, err = d.leaseFor(ctx, p, e)
	}
	switch {
	case ctx.Err() != nil:
		end.Outcome = core.Interrupted
		return end
	case err != nil:
		end.Outcome, end.Message = core.Unavailable, err.Error()
		return end
	}
	// If the lease is lost, the process and its conversation are lost too. The core must then start a new session, so
	// the turn is not retried here.
	l := s.lease
	var done result
	if l.err() == nil {
		done, err = l.perform(ctx, e)
		end.Unsent = false
	}
	switch {
	case done.Turn != nil:
		end = *done.Turn
		end.Turn = e.Prompt.Turn // The worker leaves the number out if the turn never started.
		if end.Outcome == core.MachineFailed || end.Outcome == core.Unavailable {
			end.Message = fmt.Sprintf("on the worker %s: %s", l.worker.Name, end.Message)
		}
	case l.err() == nil: // The worker is still there, but could not start the turn.
		end.Outcome, end.Unsent = core.Crashed, true
		end.Message = fmt.Sprintf("on the worker %s: %v", l.worker.Name, err)
		d.local.Notice(e, end.Message)
	}
	if end.Outcome == core.WorkerLost {
		d.dropLease(e, l)
	}
	return end
}

// performJob performs a check or a snapshot in the pool, or on this machine if no worker can take it. It returns nil if
// the job was cancelled.
func (d *Dispatcher) performJob(ctx context.Context, env []string, p *placement, e core.Effect) core.Command {
	// If the job frees the task's workspace, the lease need not outlast it.
	if job := e.Job.Snapshot; job != nil && job.Release {
		defer func() {
			d.mu.Lock()
			defer d.mu.Unlock()
			p.holdsTask = false
		}()
	}
	for range maxLostWorkers {
		l, err := d.leaseFor(ctx, p, e)
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return d.limiter.Perform(ctx, env, asLocalJob(e))
		}
		done, err := l.perform(ctx, e)
		switch {
		case done.Job != nil:
			done.Job.Job = e.Job.ID // A result from withoutSnapshot lacks the id.
			return *done.Job
		case ctx.Err() != nil:
			return nil
		case err != nil && l.err() == nil: // The worker is still there, but could not do the job.
			return core.JobEnded{Job: e.Job.ID, Error: fmt.Sprintf("on the worker %s: %v", l.worker.Name, err)}
		}
		d.dropLease(e, l)
	}
	return core.JobEnded{
		Job:   e.Job.ID,
		Error: fmt.Sprintf("%d workers in a row were lost while they had it", maxLostWorkers),
	}
}

// asLocalJob adapts a job of the pool for the coordinator. If no worker has a task's workspace, the task's files exist
// only in its last commit. The local workspace then needs no teardown, and is released at once so that it cannot become
// stale.
func asLocalJob(e core.Effect) core.Effect {
	if e.Job.Snapshot != nil {
		job, snapshot := *e.Job, *e.Job.Snapshot // These are copies, so that the caller's effect does not change.
		snapshot.Release = true
		job.Snapshot = &snapshot
		e.Job = &job
		e.Environment.WorkspaceSettings = core.WorkspaceSettings{} // Without these settings, no teardown runs.
	}
	return e
}

// leaseFor returns the placement's lease. It first finds a worker if there is no suitable lease.
func (d *Dispatcher) leaseFor(ctx context.Context, p *placement, e core.Effect) (*lease, error) {
	select {
	case p.leaseLock <- struct{}{}:
		defer func() { <-p.leaseLock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if l := p.lease; l != nil {
		// Any worker can do a job, but a turn needs one that has its provider.
		suitsEffect := e.Job != nil || l.requirements == requirementsOf(e)
		if l.err() == nil && suitsEffect {
			return l, nil
		}
		l.end(errClosed)
	}
	l, err := d.findWorker(ctx, e)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	p.lease = l
	return l, nil
}

// dropLease ends the lease of a worker that is gone or shutting down, and says so in the pane.
func (d *Dispatcher) dropLease(e core.Effect, l *lease) {
	l.end(errShuttingDown) // A lease that has ended already keeps its first cause.
	d.local.Notice(e, fmt.Sprintf("The worker %s lost its lease: %v.", l.worker.Name, l.err()))
}
