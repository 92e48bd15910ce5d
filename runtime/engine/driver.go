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

const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 5 * time.Second
)

// driver is the loop of one run.
type driver struct {
	engine    *Engine
	trace     core.TraceID
	borrowers int         // guarded by engine.mu
	awake     atomic.Bool // the run is not settled, or an effect is in progress

	queueMu sync.Mutex
	queue   []*request

	mu       sync.Mutex
	run      *core.Run // nil until folded, and after a failed commit
	env      []string
	snapshot core.Seq // of the latest stored
	listed   bool     // the stored summary says that the run is open
	running  map[string]runningEffect
	worked   bool  // an effect has started since the worker last rested
	fault    error // why a result is being held back
}

type runningEffect struct {
	cancel     context.CancelFunc
	background bool
}

// busy reports whether an effect is in progress, other than one that runs in the background.
func (d *driver) busy() bool {
	for _, effect := range d.running {
		if !effect.background {
			return true
		}
	}
	return false
}

// isOpen reports whether a run has to be taken up again after a restart: it is not settled, or it has a pull request to attend to.
func isOpen(r *core.Run) bool { return !r.Settled() || r.PR.Active() }

type request struct {
	in     core.Input
	env    []string
	result bool // of an effect, so it is tried until it is stored
	done   bool
	stored bool // even if it was refused
	seq    core.Seq
	reply  core.Reply
	err    error
}

func (d *driver) view(read func(*core.Run) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.load(); err != nil {
		return err
	}
	return read(d.run)
}

// do carries out a command. Those that arrive during a sync share the next one.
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
	for _, req := range batch {
		req.done, req.stored = true, err == nil
		if err != nil {
			req.reply, req.err = core.Reply{}, err
		}
		if req.result {
			d.fault = err
		}
	}
	if err != nil {
		d.run = nil
		d.engine.announce()
	}
	return req
}

// step decides, stores and then acts. After an error the run is ahead of its log.
func (d *driver) step(batch []*request) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("run %s met a bug in muster: %v\n%s", d.trace.Short(), p, debug.Stack())
		}
	}()
	err = d.load()
	if _, starts := batch[0].in.Command.(core.Start); starts && errors.Is(err, storage.ErrNoRun) {
		d.run = core.New(d.trace)
	} else if err != nil {
		return err
	}
	var events []core.Event
	for _, req := range batch {
		var decided []core.Event
		req.in.Time = time.Now().UTC()
		decided, req.reply, req.err = d.run.Decide(req.in)
		req.seq, events = d.run.Seq, append(events, decided...)
		if req.env != nil && (d.env == nil || setsGoing(decided)) {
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
	} else if d.awake.Load() {
		return nil
	}
	d.reconcile()
	return nil
}

func setsGoing(events []core.Event) bool {
	if len(events) == 0 {
		return false
	}
	switch events[0].Data.(type) {
	case core.RunStarted, core.RunResumed, core.RunRevised, core.PullRequested, core.ChatMessageSent, core.ChatClosed:
		return true
	case core.ItemAnswered: // An answer that moves a pull request on brings the token to do it with.
		return slices.ContainsFunc(events, func(e core.Event) bool {
			_, stepped := e.Data.(core.PullStepped)
			return stepped
		})
	}
	return false
}

// reconcile starts the effects that are owed and cancels those that are not.
// One that is owed again while it is still stopping starts when it has.
func (d *driver) reconcile() {
	if d.run.Seq == 0 {
		d.run = nil // its start was refused
		return
	}
	wanted := map[string]bool{}
	for _, duty := range d.run.DesiredEffects() {
		wanted[duty.Key] = !duty.Cancelled
		if _, started := d.running[duty.Key]; !started && d.engine.ctx.Err() == nil {
			d.start(duty)
		}
	}
	for key, effect := range d.running {
		if !wanted[key] {
			effect.cancel()
		}
	}
	if d.worked && !d.busy() && d.run.Idle() {
		d.engine.worker.Rest(d.trace)
		d.worked = false
	}
	d.awake.Store(isOpen(d.run) || len(d.running) > 0)
	d.engine.announce()
}

func (d *driver) start(duty core.DesiredEffect) {
	ctx, cancel := context.WithCancel(d.engine.ctx)
	if duty.Cancelled {
		cancel()
	}
	d.running[duty.Key] = runningEffect{cancel: cancel, background: duty.Background}
	d.worked = d.worked || !duty.Background
	effect, env := duty.Effect(), d.env
	d.engine.effects.Go(func() {
		defer cancel()
		if result := d.engine.worker.Perform(ctx, env, effect); result != nil {
			in := core.Input{Command: result}
			if effect.Process != nil {
				in.Agent = effect.Process.Agent
			}
			d.deliver(in)
		}
		d.finish(duty.Key)
	})
}

// deliver holds on to a result until it is stored, so that a full disk costs no turn.
func (d *driver) deliver(in core.Input) {
	for pause := time.Duration(0); wait.For(d.engine.ctx, pause) == nil; pause = min(max(2*pause, firstRetry), lastRetry) {
		if d.do(&request{in: in, result: true}).stored {
			return
		}
	}
}

func (d *driver) finish(key string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.running, key)
	if d.load() != nil {
		d.engine.announce()
		return
	}
	d.reconcile()
}
