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
		// The effect has no result that could hold the failure. If it returned now, the engine would start it again at
		// once. So it waits to be cancelled, and the agent's next turn reports any failure.
		<-ctx.Done()
	}
}
