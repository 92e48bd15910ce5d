package engine_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/core/coretest"
	"github.com/muster/muster/runtime/engine"
)

// countingWorker ends each turn at once, and counts its processes.
type countingWorker struct{ started, running atomic.Int32 }

func (w *countingWorker) Perform(ctx context.Context, _ []string, e core.Effect) core.Command {
	if e.Prompt != nil {
		return core.TurnEnded{Turn: e.Prompt.Turn, Outcome: core.Finished}
	}
	w.started.Add(1)
	w.running.Add(1)
	defer w.running.Add(-1)
	<-ctx.Done()
	return nil
}

func (*countingWorker) ReleaseIdle(core.TraceID) {}

func TestTypingStartsTheProcessOfTheNextMessageOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &countingWorker{}
		e := engine.New(realStore(t), w, nil)
		expect := func(when string, started, running int32) {
			t.Helper()
			synctest.Wait()
			if w.started.Load() != started || w.running.Load() != running {
				t.Errorf("%s, %d processes have started and %d are running, want %d and %d",
					when, w.started.Load(), w.running.Load(), started, running)
			}
		}
		start := core.Start{RunStarted: core.RunStarted{Settings: coretest.Settings("solo")}, Chat: true}
		do(t, e, core.Input{Command: start})
		expect("before any typing", 0, 0)
		check(t, e.PrestartChat(trace, nil, time.Minute))
		expect("while the person types", 1, 1)
		do(t, e, core.Input{Command: core.Steer{Text: "Hello."}})
		expect("after the reply", 1, 0)
		check(t, e.PrestartChat(trace, nil, time.Minute))
		time.Sleep(2 * time.Minute)
		expect("when no message has come", 2, 0)
		check(t, e.PrestartChat(trace, nil, time.Minute))
		check(t, e.Close(t.Context()))
		expect("after the engine has closed", 3, 0)
	})
}
