package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/wait"
	"github.com/muster/muster/storage"
)

// These bound the pause between two tries to store an effect's result.
const (
	minRetryPause = 100 * time.Millisecond
	maxRetryPause = 5 * time.Second
)

// driver carries out the commands of one run, and keeps its effects in step with its state.
type driver struct {
	engine *Engine
	trace  core.TraceID
	// users counts the callers that have acquired the driver. It is guarded by engine.mu.
	users int
	// active says that the run is open, as isOpen defines it, or that an effect is in progress. It is false until the
	// effects have first been reconciled.
	active atomic.Bool

	// queueMu guards queue, so that a command can be queued while mu is held for an earlier batch.
	queueMu sync.Mutex
	queue   []*request

	// mu is the run's lock. It guards the fields below.
	mu sync.Mutex
	// run is nil until it has been loaded, and again after a commit has failed.
	run *core.Run
	// env holds the environment variables with which the run's effects are performed.
	env []string
	// snapshotSeq is the Seq of the latest stored snapshot.
	snapshotSeq core.Seq
	// storedAsOpen says that the stored summary describes the run as open.
	storedAsOpen bool
	// running holds the effects in progress, by their keys.
	running map[string]runningEffect
	// needsRelease says that the worker may hold something for the run. Since Worker.ReleaseIdle was last called, an
	// effect has started that is not in the background, or a prestarted process has ended.
	needsRelease bool
	// fault is why the result of an effect cannot be stored. It is nil if no result is waiting to be stored.
	fault    error
	prestart chatPrestart
}

type runningEffect struct {
	cancel context.CancelFunc
	// background says that the effect may last for days, so nobody who waits for the run waits for it.
	background bool
}

// busy reports whether an effect is in progress, other than one that runs in the background. The caller must hold
// d.mu.
func (d *driver) busy() bool {
	for _, effect := range d.running {
		if !effect.background {
			return true
		}
	}
	return false
}

// isOpen reports whether a run must be recovered after a restart. That is so until it is settled, which means that it
// has ended and has finished cleaning up. A settled run is open too while it follows a pull request.
func isOpen(r *core.Run) bool { return !r.Settled() || r.PR.Active() }

// A request is a command that waits in a driver's queue. Once the command has been handled, it also holds the outcome.
type request struct {
	in core.Input
	// env is the caller's environment. It is nil if the caller has none to offer to the run.
	env []string
	// fromEffect says that the command is the result of an effect. It is retried until it is stored.
	fromEffect bool

	// done says that the command has been handled, perhaps in another caller's batch.
	done bool
	// batchSucceeded says that the batch was handled without a storage error or a panic, even if the core refused this
	// command.
	batchSucceeded bool
	// seq is the run's Seq just after the command.
	seq   core.Seq
	reply core.Reply
	err   error
}

// view calls read with the run, while it holds the run's lock.
func (d *driver) view(read func(*core.Run) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.load(); err != nil {
		return err
	}
	return read(d.run)
}

// do carries out a command, and returns req with the outcome filled in. Commands that arrive while the store is syncing
// wait in the queue. The first of their callers to get the run's lock handles them all as one batch, with one sync.
func (d *driver) do(req *request) *request {
	d.queueMu.Lock()
	d.queue = append(d.queue, req)
	d.queueMu.Unlock()

	d.mu.Lock()
	defer d.mu.Unlock()
	if req.done {
		return req
	}
	d.queueMu.Lock()
	batch := d.queue
	d.queue = nil
	d.queueMu.Unlock()

	err := d.step(batch)
	for _, handled := range batch {
		handled.done = true
		handled.batchSucceeded = err == nil
		if err != nil {
			handled.reply, handled.err = core.Reply{}, err
		}
		if handled.fromEffect {
			d.fault = err
		}
	}
	if err != nil {
		d.run = nil // The run is loaded from the store again when it is next needed.
		d.engine.signalChange()
	}
	return req
}

// step decides a batch of commands, stores their events, and then starts and cancels effects. After an error, the state
// in memory may be ahead of the log, and must be dropped. The caller must hold d.mu.
func (d *driver) step(batch []*request) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("run %s met a bug in muster: %v\n%s", d.trace.Short(), p, debug.Stack())
		}
	}()
	err = d.load()
	_, startsRun := batch[0].in.Command.(core.Start)
	if startsRun && errors.Is(err, storage.ErrNoRun) {
		d.run = core.New(d.trace)
	} else if err != nil {
		return err
	}
	var events []core.Event
	for _, req := range batch {
		var decided []core.Event
		req.in.Time = time.Now().UTC()
		decided, req.reply, req.err = d.run.Decide(req.in)
		req.seq = d.run.Seq
		events = append(events, decided...)
		if req.env != nil && (d.env == nil || takesEnvironment(decided)) {
			d.env = req.env
		}
	}
	if len(events) > 0 {
		if err := d.commit(events); err != nil {
			return fmt.Errorf("run %s cannot be stored, and stands still until it can: %w", d.trace.Short(), err)
		}
		if observe := d.engine.observe; observe != nil {
			observe(d.run, d.env, events)
		}
	} else if d.active.Load() {
		return nil // Nothing has changed since the effects were last reconciled.
	}
	d.reconcile()
	return nil
}

// takesEnvironment reports whether a command with these events gives the run the environment of its caller.
func takesEnvironment(events []core.Event) bool {
	if len(events) == 0 {
		return false
	}
	switch events[0].Data.(type) {
	case core.RunStarted, core.RunResumed, core.RunRevised, core.PullRequested, core.ChatMessageSent, core.ChatClosed:
		return true
	case core.ItemAnswered:
		// If the answer starts a step of a pull request, that step needs the forge's token from the caller's environment.
		return slices.ContainsFunc(events, func(e core.Event) bool {
			_, stepped := e.Data.(core.PullStepped)
			return stepped
		})
	}
	return false
}

// reconcile starts the effects that the run wants, and cancels those that it no longer wants. If an effect is wanted
// again while it is still stopping, it starts again once it has stopped. The caller must hold d.mu.
func (d *driver) reconcile() {
	if d.run.Seq == 0 {
		// The command that would have started the run was refused.
		d.run = nil
		return
	}
	wanted := map[string]bool{}
	for _, desired := range d.desiredEffects() {
		wanted[desired.Key] = !desired.Cancelled
		// A cancelled effect is still started, and is cancelled below, because the core waits for its result.
		_, started := d.running[desired.Key]
		if !started && !d.engine.isClosed() {
			d.start(desired)
		}
	}
	for key, effect := range d.running {
		if !wanted[key] {
			effect.cancel()
		}
	}
	if d.needsRelease && !d.busy() && d.run.Idle() {
		d.engine.worker.ReleaseIdle(d.trace)
		d.needsRelease = false
	}
	d.active.Store(isOpen(d.run) || len(d.running) > 0)
	d.engine.signalChange()
}

// start performs an effect in a new goroutine, which then gives the result to the run. The caller must hold d.mu.
func (d *driver) start(desired core.DesiredEffect) {
	ctx, cancel := context.WithCancel(d.engine.ctx)
	if desired.Cancelled {
		cancel()
	}
	d.running[desired.Key] = runningEffect{cancel: cancel, background: desired.Background}
	if !desired.Background {
		d.needsRelease = true
	}
	effect, env := desired.Effect(), d.env
	d.engine.effects.Go(func() {
		defer cancel()
		if result := d.engine.worker.Perform(ctx, env, effect); result != nil {
			in := core.Input{Command: result}
			if effect.Process != nil {
				in.Agent = effect.Process.Agent
			}
			d.deliver(in)
		}
		d.finish(desired.Key)
	})
}

// deliver gives the run the result of an effect. It retries until the result is stored or the engine is closed, so that
// a full disk does not lose a turn.
func (d *driver) deliver(in core.Input) {
	var pause time.Duration
	for {
		if err := wait.For(d.engine.ctx, pause); err != nil {
			return
		}
		outcome := d.do(&request{in: in, fromEffect: true})
		if outcome.batchSucceeded {
			return
		}
		pause = min(max(2*pause, minRetryPause), maxRetryPause)
	}
}

// finish records that an effect has ended, and reconciles the effects again.
func (d *driver) finish(key string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.running, key)
	if key == d.prestart.key {
		d.needsRelease = true // A prestarted process runs in the background, so start has not set this.
	}
	if err := d.load(); err != nil {
		// Those who wait for the run are woken, and get the error when they read it.
		d.engine.signalChange()
		return
	}
	d.reconcile()
}
