package engine

import (
	"context"
	"errors"
	"iter"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/storage"
)

// Changed returns a channel that is closed when any run next changes. To miss no change, get the channel before reading
// the runs.
func (e *Engine) Changed() <-chan struct{} {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.changed
}

// signalChange wakes everyone who waits on a channel from Changed.
func (e *Engine) signalChange() {
	e.mu.Lock()
	defer e.mu.Unlock()
	close(e.changed)
	e.changed = make(chan struct{})
}

// Until waits until met returns true for a run. It calls met with the run's lock held. The argument busy says whether
// an effect is in progress, not counting those that run in the background. If the result of an effect cannot be stored,
// Until stops waiting and returns that error.
func (e *Engine) Until(ctx context.Context, trace core.TraceID, met func(run *core.Run, busy bool) bool) error {
	d, err := e.acquire(trace)
	if err != nil {
		return err
	}
	defer e.release(d)
	for {
		changed := e.Changed()
		done := false
		err := d.view(func(r *core.Run) error {
			done = met(r, d.busy())
			if done {
				return nil
			}
			return d.fault
		})
		if done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Fault says why the result of one of a run's effects cannot be stored. It is empty if there is no such result.
func (e *Engine) Fault(trace core.TraceID) string {
	d, err := e.acquire(trace)
	if err != nil {
		return ""
	}
	defer e.release(d)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.fault == nil {
		return ""
	}
	return d.fault.Error()
}

// Follow yields a run's stored events after a given one, and waits for more until ctx ends. It then yields ctx's error.
// Whenever it has yielded all the stored events, it calls caughtUp, unless that is nil. An error from caughtUp is
// yielded, and ends the sequence. A slow reader does not slow the run down.
func (e *Engine) Follow(
	ctx context.Context,
	trace core.TraceID,
	after core.Seq,
	caughtUp func() error,
) iter.Seq2[storage.Event, error] {
	return func(yield func(storage.Event, error) bool) {
		seq := uint64(after)
		ctxEnded := false
		for {
			changed := e.Changed()
			for event, err := range e.store.Events(string(trace), seq) {
				seq = event.Seq
				wantsMore := yield(event, err)
				if !wantsMore || err != nil {
					return
				}
			}
			var err error
			if caughtUp != nil {
				err = caughtUp()
			}
			if err != nil || ctxEnded {
				yield(storage.Event{}, errors.Join(err, ctx.Err()))
				return
			}
			select {
			case <-changed:
			case <-ctx.Done():
				// The loop runs once more, to yield the events that were stored meanwhile.
				ctxEnded = true
			}
		}
	}
}

// Ask gives a run a command that may need a person, and waits for the answer. If a rule grants or refuses the request,
// no inbox item is opened, and the answer is allow or deny.
func (e *Engine) Ask(ctx context.Context, trace core.TraceID, in core.Input) (core.Answer, error) {
	req := e.do(trace, &request{in: in})
	item := req.reply.Item
	switch {
	case req.err != nil:
		return core.Answer{Option: core.Deny}, req.err
	case req.reply.Granted:
		return core.Answer{Option: core.Allow}, nil
	case item == "":
		return core.Answer{Option: core.Deny}, nil
	}
	for stored, err := range e.Follow(ctx, trace, req.seq, nil) {
		if err != nil {
			return core.Answer{}, err
		}
		event, err := e.decode(stored)
		if err != nil {
			return core.Answer{}, err
		}
		if answer, ok := event.Data.(core.ItemAnswered); ok && answer.Item == item {
			return core.Answer(answer), nil
		}
		if withdrawn, ok := event.Data.(core.ItemWithdrawn); ok && withdrawn.Item == item {
			break
		}
	}
	return core.Answer{}, errors.New("the request was withdrawn")
}
