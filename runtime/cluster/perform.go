package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/transcript"
)

// maxLosses bounds the workers that one job may go down with.
const maxLosses = 3

var errLeft = errors.New("it is leaving the pool")

// turn has a turn taken in the pool.
func (d *Dispatcher) turn(ctx context.Context, p *post, s *session, e core.Effect) core.TurnEnded {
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
	// A process that went with its lease takes its conversation along, which only the core can replace.
	l, done := s.lease, result{}
	if l.lost() == nil {
		done, err = l.perform(ctx, e)
		end.Unsent = false
	}
	switch {
	case done.Turn != nil:
		end = *done.Turn
		end.Turn = e.Prompt.Turn
		if end.Outcome == core.MachineFailed || end.Outcome == core.Unavailable {
			end.Message = fmt.Sprintf(
				"on the worker %s: %s",
				l.worker.Name,
				end.Message,
			) // which is where the person must mend it
		}
	case l.lost() == nil:
		end.Outcome, end.Unsent, end.Message = core.Crashed, true, fmt.Sprintf("on the worker %s: %v", l.worker.Name, err)
		d.notice(e, end.Message)
	}
	if end.Outcome == core.WorkerLost {
		d.displace(e, l)
	}
	return end
}

// job has a check or a snapshot made in the pool, or here if no worker can.
func (d *Dispatcher) job(ctx context.Context, env []string, p *post, e core.Effect) core.Command {
	if job := e.Job.Snapshot; job != nil && job.Release {
		defer func() {
			d.mu.Lock()
			defer d.mu.Unlock()
			p.kept = false
		}()
	}
	for range maxLosses {
		l, err := d.leaseFor(ctx, p, e)
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return d.local.Perform(ctx, env, standIn(e))
		}
		switch done, err := l.perform(ctx, e); {
		case done.Job != nil:
			done.Job.Job = e.Job.ID
			return *done.Job
		case ctx.Err() != nil:
			return nil
		case err != nil && l.lost() == nil:
			return core.JobEnded{Job: e.Job.ID, Error: fmt.Sprintf("on the worker %s: %v", l.worker.Name, err)}
		}
		d.displace(e, l)
	}
	return core.JobEnded{Job: e.Job.ID, Error: fmt.Sprintf("%d workers in a row were lost while they had it", maxLosses)}
}

// standIn is a job as the coordinator does it for the pool. A workspace that no
// worker has is only its commit: there is nothing to tear down, and none is left here to go stale.
func standIn(e core.Effect) core.Effect {
	if e.Job.Snapshot != nil {
		job, snapshot := *e.Job, *e.Job.Snapshot
		e.Job, job.Snapshot, snapshot.Release, e.Environment.WorkspaceSettings = &job, &snapshot, true, core.WorkspaceSettings{}
	}
	return e
}

// leaseFor returns the post's lease, having found a worker for it if need be.
func (d *Dispatcher) leaseFor(ctx context.Context, p *post, e core.Effect) (*lease, error) {
	select {
	case p.gate <- struct{}{}:
		defer func() { <-p.gate }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if l := p.lease; l != nil {
		if l.lost() == nil && (e.Job != nil || l.need == needOf(e)) {
			return l, nil
		}
		l.end(errClosed)
	}
	l, err := d.find(ctx, e)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	p.lease = l
	return l, nil
}

// displace ends the lease of a worker that is gone or leaving, and says so in the pane.
func (d *Dispatcher) displace(e core.Effect, l *lease) {
	l.end(errLeft)
	d.notice(e, fmt.Sprintf("The worker %s lost its lease: %v.", l.worker.Name, l.lost()))
}

func noticeOf(words string) []byte {
	return transcript.Append(nil, transcript.Entry{Kind: transcript.Notice, Time: time.Now(), Text: words})
}
