package engine_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/muster/muster/runtime/core"
)

// worker holds each job and turn until the simulation gives it a result.
type worker struct {
	// crashed is closed when the machine goes down.
	crashed chan struct{}
	// audits turns on the costly checks, such as that an effect does not change while it is being performed.
	audits bool

	mu    sync.Mutex
	calls []*call
	// processes counts the agents' processes that are being kept running.
	processes int
	// needsRelease says that an effect has started since ReleaseIdle was last called.
	needsRelease bool
}

// call is an effect that is in progress.
type call struct {
	core.Effect
	// key identifies the call, and gives the calls an order.
	key string
	ctx context.Context
	// effectAtStart is the effect as JSON, as it was when it started. Only a worker that audits sets it.
	effectAtStart string
	// result gets the result that the simulation has chosen.
	result chan core.Command
	// begun says that the agent has received its prompt.
	begun bool
}

func newWorker(audits bool) *worker { return &worker{crashed: make(chan struct{}), audits: audits} }

func (w *worker) Perform(ctx context.Context, _ []string, e core.Effect) core.Command {
	c := &call{Effect: e, ctx: ctx, result: make(chan core.Command, 1)}
	switch {
	case e.Job != nil:
		c.key = string(e.Job.ID)
	case e.Steering != nil:
		c.key = fmt.Sprint(e.Process.Agent, " steer ", e.Steering.Turn, e.Steering.Mail.Seq)
	case e.Prompt != nil:
		c.key = fmt.Sprint(e.Process.Agent, " ", e.Prompt.Turn)
	default: // The effect only keeps a process running. It has no result, so it is not listed as a call.
		w.withLock(func() {
			w.processes++
			w.needsRelease = true
		})
		<-ctx.Done()
		w.withLock(func() { w.processes-- })
		return nil
	}
	if w.audits {
		c.effectAtStart = marshal(e)
	}
	w.withLock(func() {
		w.calls = append(w.calls, c)
		w.needsRelease = true
	})
	defer w.withLock(func() {
		w.calls = slices.DeleteFunc(w.calls, func(other *call) bool { return other == c })
	})
	select {
	case result := <-c.result:
		return result
	case <-w.crashed:
		return nil
	}
}

func (w *worker) ReleaseIdle(core.TraceID) { w.withLock(func() { w.needsRelease = false }) }

func (w *worker) withLock(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

// processCount returns how many agents' processes are being kept running.
func (w *worker) processCount() (n int) {
	w.withLock(func() { n = w.processes })
	return n
}

// pending lists the calls in an order that does not depend on the scheduler.
func (w *worker) pending() (calls []*call) {
	w.withLock(func() { calls = slices.Clone(w.calls) })
	slices.SortFunc(calls, func(a, b *call) int { return cmp.Compare(a.key, b.key) })
	return calls
}

func (c *call) cancelled() bool { return c.ctx.Err() != nil }

func (c *call) isTimer() bool { return c.Job != nil && c.Job.Timer != nil }
