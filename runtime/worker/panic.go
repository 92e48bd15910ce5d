package worker

import (
	"context"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/panics"
)

// RecoverEffect turns a panic into the failure of one effect, so that a bug halts one task and not every run. Defer it
// in a function that performs the effect, with a pointer to that function's result.
func RecoverEffect(ctx context.Context, e core.Effect, result *core.Command) {
	cause := recover()
	if cause == nil {
		return
	}
	message := panics.Report(cause).Error()
	switch {
	case e.Job != nil:
		*result = core.JobEnded{Job: e.Job.ID, Error: message}
	case e.Prompt != nil:
		*result = core.TurnEnded{Turn: e.Prompt.Turn, Outcome: core.Crashed, Message: message}
	default:
		// The engine would start the effect again at once if it returned without a result, so it waits to be cancelled.
		// The agent's next turn reports any failure.
		<-ctx.Done()
	}
}
