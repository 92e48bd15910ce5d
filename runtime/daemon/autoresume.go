package daemon

import (
	"log/slog"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// resumeWaitingRuns resumes the runs that were waiting for a provider, or fixing their pull request, when the previous
// daemon ended. Their agents need environment variables, which are never stored. So this happens when a client
// connects, and the runs get that client's environment.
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
			slog.Error("resuming a run that the previous daemon left unfinished", "run", trace.Short(), "err", err)
		}
	}
}
