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
	"github.com/muster/muster/runtime/worker"
)

// handBackTime is how long a worker that is leaving gives its turns to stop and be committed.
const handBackTime = 20 * time.Second

// workerLease is a worker's side of a lease.
type workerLease struct {
	*channel
	offer
	node    *workerNode
	slot    *slot
	stopped chan struct{} // stopped is closed when all processes of the lease have stopped.

	openOnce sync.Once // openOnce sets cache and openErr.
	cache    *repoCache
	openErr  error

	performing atomic.Int32 // performing counts the effects in progress.
	watched    sync.Map     // watched maps a stream's name to whether someone is looking at it.
	agents     sync.Map     // agents maps an accessID to a *relayedAgent.

	mu              sync.Mutex
	processStoppers map[string]func() // processStoppers maps the key of each process to the function that stops it.
}

// runLease claims the offer in msg, and does its work until the lease ends. It returns nil if the offer can be removed
// from the queue. After an error, the offer stays on the queue for other workers.
func (w *workerNode) runLease(msg jetstream.Msg, s *slot) error {
	var o offer
	if err := json.Unmarshal(msg.Data(), &o); err != nil {
		return msg.Term() // No worker could read this offer, so it must not be delivered again.
	}
	granted, err := request[bool](w.ctx, w.conn, claimPrefix+o.ID, claim{Name: w.Name, Providers: w.providers()})
	if !granted {
		// If nobody listens for claims, the offer was withdrawn and can be dropped. In a cluster of servers, an offer
		// can arrive before its subscription is known everywhere, so it is dropped only on its second delivery.
		metadata, _ := msg.Metadata()
		redelivered := metadata != nil && metadata.NumDelivered > 1
		if errors.Is(err, nats.ErrNoResponders) && redelivered {
			return nil
		}
		return err // This is nil if the coordinator has refused the claim.
	}
	l := &workerLease{
		channel:         newChannel(w.conn, toWorkerPrefix+o.ID, toCoordinatorPrefix+o.ID),
		offer:           o,
		node:            w,
		slot:            s,
		stopped:         make(chan struct{}),
		processStoppers: map[string]func(){},
	}
	performCall.serve(l.channel, l.performOrGiveUp)
	stopProcessCall.serve(l.channel, l.stopProcess)
	openCall.serve(l.channel, l.openFile)
	changesCall.serve(l.channel, l.changes)
	flushOutputCall.serve(l.channel, l.flushOutput)
	watchedNotification.serve(l.channel, func(change watchChange) { l.watched.Store(change.Stream, change.Watched) })
	stopWatchingShutdown := context.AfterFunc(w.ctx, l.handBack)
	defer stopWatchingShutdown()

	renewLease := func() { _ = msg.InProgress() } // If this fails, the next heartbeat tries again.
	l.run(renewLease)
	if why := l.err(); !errors.Is(why, errEndedByPeer) && !errors.Is(why, errClosed) {
		slog.Warn("lost a lease, and stopped its agents", "run", o.Trace.Short(), "why", why)
	}
	for _, stop := range l.processStoppers {
		stop()
	}
	if l.cache != nil {
		l.cache.release(l)
	}
	close(l.stopped)
	return nil
}

// handBack ends the lease of a worker that is shutting down. If work is in progress, it first gives the coordinator
// time to fetch the result and end the lease itself.
func (l *workerLease) handBack() {
	if l.performing.Load() > 0 {
		_ = wait.For(l.ctx, handBackTime)
	}
	l.end(errClosed)
}

// perform performs an effect on this worker. It returns an error only if the effect could not start. If the worker
// shuts down meanwhile, the effect is cancelled, and a turn ends as WorkerLost.
func (l *workerLease) perform(ctx context.Context, e core.Effect) (result, error) {
	l.performing.Add(1)
	defer l.performing.Add(-1)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stopWatchingShutdown := context.AfterFunc(l.node.ctx, cancel)
	defer stopWatchingShutdown()
	e = l.node.withOwnSettings(e)

	var err error
	if e.Job == nil || e.Job.Check != nil { // Only turns and checks take a slot.
		err = l.slot.enter(ctx, func() {
			notice := worker.NoticeEntry("Waiting for a free slot on " + l.node.Name + ".")
			appendNotification.send(l.channel, output{Stream: worker.StreamOf(e), Data: notice})
		})
		defer l.slot.exit()
	}
	if err == nil {
		err = l.prepare(ctx, e)
	}
	if err != nil && ctx.Err() == nil {
		return result{}, err
	}
	var done result
	if err == nil {
		done = l.work(ctx, e)
	} else if e.Prompt != nil { // The turn was cancelled before it could start.
		done.Turn = &core.TurnEnded{Outcome: core.Interrupted, Unsent: true}
	}
	shuttingDown := l.node.ctx.Err() != nil
	if shuttingDown && done.Turn != nil && done.Turn.Outcome == core.Interrupted {
		done.Turn.Outcome = core.WorkerLost
	}
	return l.withBundle(e, done), nil
}

// withOwnSettings puts this machine's own settings into an effect.
func (w *workerNode) withOwnSettings(e core.Effect) core.Effect {
	e.Environment.Unconfined = e.Environment.Unconfined || w.Unconfined
	e.Environment.Sandbox = e.Environment.Sandbox.Plus(w.Sandbox)
	if e.Process != nil {
		if own, ok := w.Providers[e.Process.Backend.Provider]; ok {
			e.Process.Provider = own
		}
	}
	return e
}

// prepare makes sure that no other lease uses the workspace, and that this worker has the effect's commits.
func (l *workerLease) prepare(ctx context.Context, e core.Effect) error {
	l.openOnce.Do(func() {
		l.cache, l.openErr = l.node.cacheFor(l.offer)
		if l.openErr == nil {
			l.cache.acquire(l, e)
			l.openErr = l.fetchRules()
		}
	})
	if l.openErr != nil {
		return l.openErr
	}
	l.cache.addRoutes(l, e)
	return l.cache.fetch(ctx, l.channel, commitsOf(e))
}

// fetchRules gives this worker's repository the user's ignore rules and attributes that are in no commit.
func (l *workerLease) fetchRules() error {
	rules, err := privateRulesCall.call(l.ctx, l.channel, none{})
	if err != nil {
		return err
	}
	return l.cache.worker.Repo.SetPrivateRules(rules)
}

// work has the local worker.Worker perform a prepared effect. It records the workspace's files before and afterwards.
func (l *workerLease) work(ctx context.Context, e core.Effect) (done result) {
	l.cache.recordFiles(e, nil) // The effect has no snapshot yet.
	if e.Process != nil {
		l.keepRunning(e)
	}
	switch end := l.cache.worker.Perform(ctx, l.node.Env, e).(type) {
	case core.TurnEnded:
		done.Turn = &end
	case core.JobEnded:
		done.Job = &end
		if e.Job.Snapshot != nil && e.Job.Snapshot.Release && end.Error == "" {
			l.cache.forget(l.WorkspaceOwner)
			return done
		}
	}
	l.cache.recordFiles(e, done.snapshot())
	return done
}

// withBundle adds the objects of a result's snapshot that the coordinator lacks.
func (l *workerLease) withBundle(e core.Effect, done result) result {
	snapshot := done.snapshot()
	if snapshot == nil || l.err() != nil {
		return done
	}
	var err error
	done.Bundle, err = l.conn.writeBlob(l.ctx, func(w io.Writer) error {
		return l.cache.worker.Repo.Bundles().Write(l.ctx, w, []core.Commit{snapshot.Commit}, commitsOf(e))
	})
	if err != nil {
		slog.Error("sending a snapshot", "run", e.Trace.Short(), "err", err)
		return done.withoutSnapshot(err)
	}
	return done
}

// keepRunning keeps an agent's process running after its turn has ended. It does so by performing the same effect
// without a prompt, which lasts until it is cancelled.
func (l *workerLease) keepRunning(e core.Effect) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.processStoppers[e.Process.Key] != nil {
		return
	}
	e.Prompt = nil
	ctx, cancel := context.WithCancel(l.ctx)
	var running sync.WaitGroup
	running.Go(func() { l.cache.worker.Perform(ctx, l.node.Env, e) })
	l.processStoppers[e.Process.Key] = func() {
		cancel()
		running.Wait()
	}
}

func (l *workerLease) stopProcess(_ context.Context, key string) (none, error) {
	l.mu.Lock()
	stop := l.processStoppers[key]
	delete(l.processStoppers, key)
	l.mu.Unlock()
	if stop != nil {
		stop()
	}
	return none{}, nil
}
