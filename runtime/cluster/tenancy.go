package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/wait"
)

// handBackTime is how long a worker that is leaving gives its turns to stop and be committed.
const handBackTime = 20 * time.Second

// tenancy is a worker's end of a lease.
type tenancy struct {
	*line
	offer
	lender *lender
	slot   *slot
	over   chan struct{} // closed once nothing of it runs any more

	moveIn sync.Once // sets the next two
	cache  *cache
	unfit  error // why there is none

	performing atomic.Int32
	watched    sync.Map // stream to bool
	guests     sync.Map // passID to *guest

	mu       sync.Mutex
	sessions map[string]func() // by key: each stops a process
}

// hold claims an offer and does its work, until the lease ends. An error leaves the offer to others.
func (w *lender) hold(msg jetstream.Msg, s *slot) error {
	var o offer
	if err := json.Unmarshal(msg.Data(), &o); err != nil {
		return msg.Term()
	}
	granted, err := ask[bool](w.ctx, w.conn, claimPrefix+o.ID, claim{w.Name, w.providers()})
	if !granted {
		// It was withdrawn, or its coordinator will offer it anew. But among several
		// servers an offer can outrun the news of who listens, so that is believed the second time.
		if about, _ := msg.Metadata(); errors.Is(err, nats.ErrNoResponders) && about != nil && about.NumDelivered > 1 {
			return nil
		}
		return err
	}
	t := &tenancy{line: newLine(w.conn, toWorker+o.ID, toCoordinator+o.ID), offer: o, lender: w, slot: s,
		over: make(chan struct{}), sessions: map[string]func(){}}
	performCall.serve(t.line, t.perform)
	dismissCall.serve(t.line, t.dismiss)
	openCall.serve(t.line, t.open)
	changesCall.serve(t.line, t.changes)
	calledCall.serve(t.line, t.called)
	watchedNote.serve(t.line, func(w watching) { t.watched.Store(w.Stream, w.Watched) })
	defer context.AfterFunc(w.ctx, t.handBack)()

	t.run(func() { _ = msg.InProgress() }) // the next beat tries again
	if why := t.lost(); !errors.Is(why, errHungUp) && !errors.Is(why, errClosed) {
		slog.Warn("lost a lease, and stopped its agents", "run", o.Trace.Short(), "why", why)
	}
	for _, stop := range t.sessions {
		stop()
	}
	if t.cache != nil {
		t.cache.vacate(t)
	}
	close(t.over)
	return nil
}

// handBack ends the lease of a worker that is leaving. If work is in progress,
// the coordinator does that, once it has what was made.
func (t *tenancy) handBack() {
	if t.performing.Load() > 0 {
		_ = wait.For(t.ctx, handBackTime)
	}
	t.end(errClosed)
}

func (t *tenancy) perform(ctx context.Context, e core.Effect) (result, error) {
	t.performing.Add(1)
	defer t.performing.Add(-1)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.lender.ctx, cancel)()
	e = t.lender.adapt(e)

	var err error
	if e.Job == nil || e.Job.Check != nil {
		err = t.slot.enter(ctx, func() {
			appendNote.send(t.line, output{streamOf(e), noticeOf("Waiting for a free slot on " + t.lender.Name + ".")})
		})
		defer t.slot.exit()
	}
	if err == nil {
		err = t.prepare(ctx, e)
	}
	if err != nil && ctx.Err() == nil {
		return result{}, err
	}
	var done result
	if err == nil {
		done = t.work(ctx, e)
	} else if e.Prompt != nil {
		done.Turn = &core.TurnEnded{Outcome: core.Interrupted, Unsent: true}
	}
	if done.Turn != nil && done.Turn.Outcome == core.Interrupted && t.lender.ctx.Err() != nil {
		done.Turn.Outcome = core.WorkerLost
	}
	return t.withBundle(e, done), nil
}

// adapt puts this machine's own settings in an effect.
func (w *lender) adapt(e core.Effect) core.Effect {
	e.Environment.Unconfined = e.Environment.Unconfined || w.Unconfined
	if e.Process != nil {
		if own, ok := w.Providers[e.Process.Backend.Provider]; ok {
			e.Process.Provider = own
		}
	}
	return e
}

// prepare sees that the workspace is this lease's alone, and that the effect's commits are here.
func (t *tenancy) prepare(ctx context.Context, e core.Effect) error {
	t.moveIn.Do(func() {
		t.cache, t.unfit = t.lender.cacheFor(t.offer)
		if t.unfit == nil {
			t.cache.occupy(t, e)
		}
	})
	if t.unfit != nil {
		return t.unfit
	}
	t.cache.route(t, e)
	return t.cache.fetch(ctx, t.line, commitsOf(e))
}

func (t *tenancy) work(ctx context.Context, e core.Effect) (done result) {
	t.cache.remember(e, nil)
	if e.Process != nil {
		t.keepRunning(e)
	}
	switch end := t.cache.worker.Perform(ctx, t.lender.Env, e).(type) {
	case core.TurnEnded:
		done.Turn = &end
	case core.JobEnded:
		done.Job = &end
		if e.Job.Snapshot != nil && e.Job.Snapshot.Release && end.Error == "" {
			t.cache.forget(t.Owner)
			return done
		}
	}
	t.cache.remember(e, done.snapshot())
	return done
}

// withBundle adds the objects of a result's snapshot that the coordinator lacks.
func (t *tenancy) withBundle(e core.Effect, done result) result {
	snapshot := done.snapshot()
	if snapshot == nil || t.lost() != nil {
		return done
	}
	var err error
	done.Bundle, err = t.conn.pack(t.ctx, func(w io.Writer) error {
		return t.cache.worker.Repo.WriteBundle(t.ctx, w, []core.Commit{snapshot.Commit}, commitsOf(e))
	})
	if err != nil {
		slog.Error("sending a snapshot", "run", e.Trace.Short(), "err", err)
		return done.withoutSnapshot(err)
	}
	return done
}

// keepRunning has a turn's process outlast the turn.
func (t *tenancy) keepRunning(e core.Effect) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sessions[e.Process.Key] != nil {
		return
	}
	e.Prompt = nil
	ctx, cancel := context.WithCancel(t.ctx)
	var running sync.WaitGroup
	running.Go(func() { t.cache.worker.Perform(ctx, t.lender.Env, e) })
	t.sessions[e.Process.Key] = func() {
		cancel()
		running.Wait()
	}
}

func (t *tenancy) dismiss(_ context.Context, key string) (none, error) {
	t.mu.Lock()
	stop := t.sessions[key]
	delete(t.sessions, key)
	t.mu.Unlock()
	if stop != nil {
		stop()
	}
	return none{}, nil
}
