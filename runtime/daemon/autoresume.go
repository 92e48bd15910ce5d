package daemon

import (
	"log/slog"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// resumeWaitingRuns resumes the runs that were waiting for a provider when the previous daemon ended. Their agents need
// an environment, and none is ever stored, so this waits for a client and uses that client's.
func (h lifecycleHandlers) resumeWaitingRuns(caller api.Caller) {
	var waiting []core.TraceID
	h.engine.Each(func(r *core.Run, _ bool) {
		if r.ResumesByItself() {
			waiting = append(waiting, r.Trace)
		}
	})
	for _, trace := range waiting {
		err := h.checkProviders(trace, caller)
		if err == nil {
			_, err = h.engine.Do(trace, core.Input{Command: core.Resume{}}, caller.Env)
		}
		if err != nil {
			slog.Error("resuming a run that waits for its provider", "run", trace.Short(), "err", err)
		}
	}
}
