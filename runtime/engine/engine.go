// Package engine drives runs: it hands commands to the core, stores the events,
// and only then has a [Worker] perform the effects that are owed.
//
// It keeps no state that the log does not have, but for each run's environment.
// Recovery is therefore the ordinary path: fold the log, and do what is owed.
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
	// Rest frees what is kept between a run's effects. None is in progress, and the run is paused or has ended.
	Rest(trace core.TraceID)
}

// Store is the part of [storage.Store] that holds the log.
type Store interface {
	Commit(batches ...storage.Batch) error
	Events(trace string, after uint64) iter.Seq2[storage.Event, error]
	Snapshot(trace string) (storage.Snapshot, error)
	OpenRuns() ([]storage.Run, error)
}

// Observer hears of events once they are stored. It holds up the run, and must keep no pointer into it.
type Observer func(run *core.Run, env []string, events []core.Event)

// Engine drives the runs of one store. It is safe for concurrent use.
type Engine struct {
	store   Store
	worker  Worker
	observe Observer

	ctx     context.Context // of every effect
	halt    context.CancelFunc
	effects sync.WaitGroup

	mu      sync.Mutex
	runs    map[core.TraceID]*driver // those that are not settled, and those in use
	changed chan struct{}
}

// New returns an engine that does nothing until Recover or Do. The observer may be nil.
func New(store Store, worker Worker, observe Observer) *Engine {
	e := &Engine{
		store:   store,
		worker:  worker,
		observe: observe,
		runs:    map[core.TraceID]*driver{},
		changed: make(chan struct{}),
	}
	e.ctx, e.halt = context.WithCancel(context.Background())
	return e
}

// Recover takes up the runs that an earlier engine left unsettled. Those that
// were moving are paused; those that had ended finish clearing up, with env. A
// run that cannot be read is reported and holds up no other.
func (e *Engine) Recover(env []string) error {
	open, err := e.store.OpenRuns()
	for _, stored := range open {
		_, failed := e.Do(core.TraceID(stored.Trace), core.Input{Command: core.Recover{}}, env)
		err = errors.Join(err, failed)
	}
	return err
}

// Do gives a run a command, and returns once its events are synced. Env becomes
// the run's environment if the command starts, resumes or revises the run.
func (e *Engine) Do(trace core.TraceID, in core.Input, env []string) (core.Reply, error) {
	req := e.do(trace, &request{in: in, env: env})
	return req.reply, req.err
}

func (e *Engine) do(trace core.TraceID, req *request) *request {
	d, err := e.borrow(trace)
	req.err = err
	if err != nil {
		return req
	}
	defer e.giveBack(d)
	return d.do(req)
}

// View calls read with a run that stands still meanwhile.
func (e *Engine) View(trace core.TraceID, read func(*core.Run) error) error {
	d, err := e.borrow(trace)
	if err != nil {
		return err
	}
	defer e.giveBack(d)
	return d.view(read)
}

// Each calls read with every run that is not settled or that attends to a pull request. It says of each whether an
// effect is in progress, leaving out those that run in the background.
func (e *Engine) Each(read func(run *core.Run, busy bool)) {
	e.mu.Lock()
	drivers := slices.Collect(maps.Values(e.runs))
	e.mu.Unlock()
	for _, d := range drivers {
		_ = d.view(func(r *core.Run) error { // one that cannot be read has nothing to show
			if r.Seq > 0 && (isOpen(r) || len(d.running) > 0) {
				read(r, d.busy())
			}
			return nil
		})
	}
}

// Close pauses every run and waits for its turns to end and be committed, or for ctx. Then it cancels what is left.
func (e *Engine) Close(ctx context.Context) (err error) {
	var open, stopping []core.TraceID
	e.Each(func(r *core.Run, _ bool) { open = append(open, r.Trace) })
	for _, trace := range open {
		// A run that has ended refuses, and is waited for all the same.
		if req := e.do(trace, &request{in: core.Input{Command: core.Pause{Cause: core.ByStop}}}); req.stored {
			stopping = append(stopping, trace)
		} else {
			err = errors.Join(err, req.err)
		}
	}
	for _, trace := range stopping {
		err = errors.Join(err, e.Until(ctx, trace, func(_ *core.Run, busy bool) bool { return !busy }))
	}
	e.halt()
	e.effects.Wait()
	return err
}

// borrow returns a run's driver, which stays in memory until giveBack.
func (e *Engine) borrow(trace core.TraceID) (*driver, error) {
	if e.ctx.Err() != nil {
		return nil, errors.New("the daemon is stopping")
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	d := e.runs[trace]
	if d == nil {
		// Whatever else is dormant makes room, so that the latest in use stays at hand.
		maps.DeleteFunc(e.runs, func(_ core.TraceID, d *driver) bool { return d.borrowers == 0 && !d.awake.Load() })
		d = &driver{engine: e, trace: trace, running: map[string]runningEffect{}}
		e.runs[trace] = d
	}
	d.borrowers++
	return d, nil
}

func (e *Engine) giveBack(d *driver) {
	e.mu.Lock()
	defer e.mu.Unlock()
	d.borrowers--
}
