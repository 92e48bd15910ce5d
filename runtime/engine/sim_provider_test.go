package engine_test

import (
	"time"

	"github.com/muster/muster/runtime/core"
)

// giveResetTime has a provider that refuses a turn say, or not say, when it will serve again.
func (s *sim) giveResetTime(end *core.TurnEnded) {
	refused := end.Outcome == core.Throttled || end.Outcome == core.UsageLimited
	if refused && s.chance(0.7) {
		end.RetryAt = time.Now().UTC().Add(pick(s.world, -time.Minute, 5*time.Second, 5*time.Hour))
	}
	if end.Outcome == core.OverAllowance {
		end.Estimate = core.Usage{Output: 100}
	}
}

// quotaReport says that an agent's provider has much or little of its quota left.
func (s *sim) quotaReport(a *core.Agent) core.QuotaReported {
	window := core.QuotaWindow{
		UsedPercent: pick(s.world, 10.0, 97.0),
		ResetsAt:    time.Now().UTC().Add(pick(s.world, time.Minute, time.Hour)),
		General:     true,
	}
	return core.QuotaReported{Provider: a.Backend.Provider, Windows: []core.QuotaWindow{window}}
}

// checkProviderServes requires that no agent is prompted while its provider is known to refuse.
func (s *sim) checkProviderServes(a *core.Agent) {
	state := s.run.Providers[a.Backend.Provider]
	refuses := state != nil && state.Wait != nil && state.Wait.Cause != core.WaitLowQuota
	s.require(!refuses, "limits", "%s is prompted while %s refuses", a.ID, a.Backend.Provider)
}

// checkPersonIsNeeded requires a cause for each halt of a provider or an agent. A limit or an outage is no cause.
func (s *sim) checkPersonIsNeeded(item core.Item) {
	var causes []core.Outcome
	switch item.Cause {
	case core.HaltProvider:
		causes = []core.Outcome{core.Unavailable, core.WorkerLost}
	case core.HaltCrashed:
		causes = []core.Outcome{core.Crashed, core.Stalled, core.TimedOut}
	default:
		return
	}
	hasCause := count(s.log, func(e core.Event) bool {
		switch f := e.Data.(type) {
		case core.TurnEnded:
			return count(causes, func(cause core.Outcome) bool { return cause == f.Outcome }) > 0
		case core.MessageResent:
			return item.Cause == core.HaltCrashed
		}
		return false
	}) > 0
	s.require(hasCause, "limits", "a person is asked %q without cause", item.Title)
}

// waitsForProvider reports whether some provider's wait may keep a task from starting.
func waitsForProvider(r *core.Run) bool { return len(r.ProviderWaits()) > 0 }
