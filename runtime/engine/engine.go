// Package engine drives runs. It hands commands to the core and stores the events. Only then does it have a [Worker]
// perform the effects that the run wants.
//
// Apart from each run's environment variables and a conversation's prestarted process, it keeps no state that the log
// does not have. Recovery is therefore the ordinary path: read the log, and start the effects that the state calls for.
package engine

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/storage"
)

// Worker performs effects.
type Worker interface {
	// Perform does an effect with the run's environment, and returns its result
	// as [core.Effect] describes. A job whose ctx ends may return nil instead.
	Perform(ctx context.Context, env []string, e core.Effect) core.Command
	// ReleaseIdle frees what the worker keeps between a run's effects. It is called when the run is idle and no effect
	// is in progress, other than those that run in the background.
	ReleaseIdle(trace core.TraceID)
}

// Store is the part of [storage.Store] that holds the log.
type Store interface {
	Commit(batches ...storage.Batch) error
	Events(trace string, after uint64) iter.Seq2[storage.Event, error]
	Snapshot(trace string) (storage.Snapshot, error)
	OpenRuns() ([]storage.Run, error)
}

// Observer is called with events once they are stored. The run waits for it. It must keep no pointer into the run.
type Observer func(run *core.Run, env []string, events []core.Event)

// Engine drives the runs of one store. It is safe for concurrent use.
type Engine struct {
	store   Store
	worker  Worker
	observe Observer
	// decode reads a stored event. The simulation wraps it, so that it decodes each event only once.
	decode func(storage.Event) (core.Event, error)

	// ctx is the parent of every effect's context.
	ctx     context.Context
	cancel  context.CancelFunc
	effects sync.WaitGroup

	mu sync.Mutex
	// drivers holds a driver for each run that is active or in use. Other drivers stay until acquire next adds one.
	drivers map[core.TraceID]*driver
	// changed is closed and replaced whenever a run changes.
	changed chan struct{}
}

// New returns an engine that does nothing until Recover or Do. The observer may be nil.
func New(store Store, worker Worker, observe Observer) *Engine {
	e := &Engine{
		store:   store,
		worker:  worker,
		observe: observe,
		decode:  decodeEvent,
		drivers: map[core.TraceID]*driver{},
		changed: make(chan struct{}),
	}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	return e
}

// Recover loads the runs that an earlier engine left open. Those that were in progress are paused, except for a
// conversation that waits for the person. Those that had ended finish cleaning up, with the environment env. If a run
// cannot be read, the error says so, and the other runs are still recovered.
func (e *Engine) Recover(env []string) error {
	open, err := e.store.OpenRuns()
	for _, stored := range open {
		_, recoverErr := e.Do(core.TraceID(stored.Trace), core.Input{Command: core.Recover{}}, env)
		err = errors.Join(err, recoverErr)
	}
	return err
}

// Do gives a run a command, and returns once its events are synced. env is the caller's environment, and may be nil. It
// becomes the run's environment if the run has none, or if the command sets the run to work, as starting, resuming and
// revising do. takesEnvironment lists those cases.
func (e *Engine) Do(trace core.TraceID, in core.Input, env []string) (core.Reply, error) {
	req := e.do(trace, &request{in: in, env: env})
	return req.reply, req.err
}

// do carries out a request, and returns it with the outcome filled in.
func (e *Engine) do(trace core.TraceID, req *request) *request {
	d, err := e.acquire(trace)
	if err != nil {
		req.err = err
		return req
	}
	defer e.release(d)
	return d.do(req)
}

// View calls read with a run, which does not change until read returns.
func (e *Engine) View(trace core.TraceID, read func(*core.Run) error) error {
	d, err := e.acquire(trace)
	if err != nil {
		return err
	}
	defer e.release(d)
	return d.view(read)
}

// Each calls read with every run in memory that is not settled, follows a pull request, or has an effect in progress.
// It also passes whether an effect of that run is in progress, not counting those that run in the background.
func (e *Engine) Each(read func(run *core.Run, busy bool)) {
	e.mu.Lock()
	drivers := slices.Collect(maps.Values(e.drivers))
	e.mu.Unlock()
	for _, d := range drivers {
		// A run that cannot be read is left out.
		_ = d.view(func(r *core.Run) error {
			started := r.Seq > 0
			if started && (isOpen(r) || len(d.running) > 0) {
				read(r, d.busy())
			}
			return nil
		})
	}
}

// Close pauses every run that is in progress. It waits until only background effects remain, or until ctx ends. Then it
// cancels the effects that are left, and waits for them to return.
func (e *Engine) Close(ctx context.Context) (err error) {
	var open, stopping []core.TraceID
	e.Each(func(r *core.Run, _ bool) { open = append(open, r.Trace) })
	for _, trace := range open {
		pause := core.Input{Command: core.Pause{Cause: core.ByStop}}
		outcome := e.do(trace, &request{in: pause})
		// batchSucceeded is true even if the run refuses the pause, as one that has ended does. That is not an error here,
		// and Close waits for the run to clean up.
		if outcome.batchSucceeded {
			stopping = append(stopping, trace)
		} else {
			err = errors.Join(err, outcome.err)
		}
	}
	notBusy := func(_ *core.Run, busy bool) bool { return !busy }
	for _, trace := range stopping {
		err = errors.Join(err, e.Until(ctx, trace, notBusy))
	}
	e.cancel()
	e.effects.Wait()
	return err
}

// isClosed reports whether Close has cancelled the effects. No command is taken and no effect is started after that.
func (e *Engine) isClosed() bool { return e.ctx.Err() != nil }

// acquire returns a run's driver, which stays in memory until it is released.
func (e *Engine) acquire(trace core.TraceID) (*driver, error) {
	if e.isClosed() {
		return nil, errors.New("the daemon is stopping")
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	d := e.drivers[trace]
	if d == nil {
		// Drivers that are neither active nor in use are dropped here, and not in release. A settled run therefore stays
		// in memory between two requests for it.
		maps.DeleteFunc(e.drivers, func(_ core.TraceID, d *driver) bool { return d.users == 0 && !d.active.Load() })
		d = &driver{engine: e, trace: trace, running: map[string]runningEffect{}}
		e.drivers[trace] = d
	}
	d.users++
	return d, nil
}

func (e *Engine) release(d *driver) {
	e.mu.Lock()
	defer e.mu.Unlock()
	d.users--
}
