package core

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// This file has the state and the events of a run's waits for its providers. providerrules.go has the rules.

// WaitCause is why a run waits for a provider.
type WaitCause string

// The causes of a wait.
const (
	// WaitBusy means that the provider is limiting the rate of requests, is failing, or is out of reach.
	WaitBusy WaitCause = "busy"
	// WaitUsageLimit means that the user's subscription with the provider is used up for now.
	WaitUsageLimit WaitCause = "usage_limit"
	// WaitLowQuota means that the subscription is nearly used up. It holds back new tasks, and nothing else.
	WaitLowQuota WaitCause = "low_quota"
)

// ProviderWait is a time during which a provider's agents are not prompted, except as [WaitLowQuota] says. It needs
// no person: the agents go on by themselves when it ends. It is also the event that starts the wait.
type ProviderWait struct {
	Provider string    `json:"provider"`
	Cause    WaitCause `json:"cause"`
	Until    time.Time `json:"until"`
	// Long says that the wait is long enough to end the agents' processes, and to move work to a fallback.
	Long bool `json:"long,omitempty"`
	// Message is the provider's own description of the failure.
	Message string `json:"message,omitempty"`
}

// Describe says what is waited for, as in "waiting for claude until 20:00". The time is given in now's zone, with the
// day if it is far from now.
func (w ProviderWait) Describe(now time.Time) string {
	layout := "15:04"
	switch left := w.Until.Sub(now); {
	case left > 20*time.Hour: // A time of day alone could be taken for today's.
		layout = "Mon 2 Jan 15:04"
	case !w.Long:
		layout = "15:04:05"
	}
	return fmt.Sprintf("waiting for %s until %s", w.Provider, w.Until.In(now.Location()).Format(layout))
}

// Reason says why the provider is waited for.
func (w ProviderWait) Reason() string {
	switch w.Cause {
	case WaitUsageLimit:
		return "its usage limit is reached"
	case WaitLowQuota:
		return "its quota is nearly used up"
	}
	return "it is limiting requests, or is out of reach"
}

func (w ProviderWait) apply(r *Run, e Event) {
	p := r.Providers.ensure(w.Provider)
	// A low quota is no failure, and a wait that only extends the current one is not counted again.
	if w.Cause != WaitLowQuota && !p.refusesPrompts() {
		p.Failures++
		if p.FailingSince.IsZero() {
			p.FailingSince = e.Time
		}
	}
	p.Wait = &w
}

// ProviderWaitEnded records that a provider is to be tried again.
type ProviderWaitEnded struct {
	Provider string `json:"provider"`
}

func (f ProviderWaitEnded) apply(r *Run, _ Event) { r.Providers[f.Provider].Wait = nil }

// ProviderState is what a run has learned about one provider.
type ProviderState struct {
	Wait *ProviderWait `json:"wait,omitempty"`
	// Failures counts the waits since the provider last served a turn, except those for a low quota. FailingSince is
	// when the first of them began.
	Failures     int           `json:"failures,omitempty"`
	FailingSince time.Time     `json:"failing_since,omitzero"`
	Quota        []QuotaWindow `json:"quota,omitempty"`
}

func (p *ProviderState) refusesPrompts() bool { return p.Wait != nil && p.Wait.Cause != WaitLowQuota }

// ProviderStates holds the state of each provider that has one, by the provider's name.
type ProviderStates map[string]*ProviderState

// ensure returns a provider's state, which it creates if there is none.
func (s *ProviderStates) ensure(provider string) *ProviderState {
	if (*s)[provider] == nil {
		put(s, provider, &ProviderState{})
	}
	return (*s)[provider]
}

// wait returns the wait for a provider, or nil.
func (s ProviderStates) wait(provider string) *ProviderWait {
	if p := s[provider]; p != nil {
		return p.Wait
	}
	return nil
}

// hasWaitedFor reports whether the run has waited for a provider since the provider last served a turn. A wait
// for a low quota does not count.
func (s ProviderStates) hasWaitedFor(provider string) bool {
	return s[provider] != nil && s[provider].Failures > 0
}

// waits lists all the waits, ordered by the provider's name.
func (s ProviderStates) waits() (list []ProviderWait) {
	for _, state := range s {
		if state.Wait != nil {
			list = append(list, *state.Wait)
		}
	}
	slices.SortFunc(list, func(a, b ProviderWait) int { return cmp.Compare(a.Provider, b.Provider) })
	return list
}

// waitOf returns the wait that keeps an agent from being prompted, or nil. A low quota holds back only the start of a
// task. It does not hold back a conversation, in which the person is waiting for the reply.
func waitOf(r *Run, a *Agent) *ProviderWait {
	w := r.Providers.wait(a.Backend.Provider)
	startsTask := a.Role.Writes() && a.Turns == 0 && a != ChatAgent(r)
	if w == nil || (w.Cause == WaitLowQuota && !startsTask) {
		return nil
	}
	return w
}

// needsNoProcess reports whether an agent's next process need not be started yet, because its prompt is far off.
func needsNoProcess(r *Run, a *Agent) bool {
	w := waitOf(r, a)
	waitsLong := w != nil && w.Long
	return waitsLong && a.Turn == nil && a.ProcessIsNew()
}

// resetFailures is called when a provider has served a turn. It does nothing while the provider refuses prompts, since
// that turn started before the refusal.
func (s ProviderStates) resetFailures(provider string) {
	if p := s[provider]; p != nil && !p.refusesPrompts() {
		p.Failures, p.FailingSince = 0, time.Time{}
	}
}

// ProviderWaits lists the waits that hold up some of the run's work. Those are the waits that have a timer.
func (r *Run) ProviderWaits() []ProviderWait {
	return filter(r.Providers.waits(), func(w ProviderWait) bool { return r.Jobs.has(isTimerOfProvider(w.Provider)) })
}

// ResumesByItself reports whether the next daemon resumes the run without being asked. It does so for a run that was
// waiting for a provider when the daemon stopped, because the person has been told that such a run goes on by itself.
// It also does so for a run that was fixing its pull request when the daemon was killed.
func (r *Run) ResumesByItself() bool {
	fixesOpenPull := r.PR != nil && r.PR.Number != 0 && r.PR.Step == StepAwaitRun
	if r.Paused == ByCrash && fixesOpenPull {
		return true
	}
	return (r.Paused == ByStop || r.Paused == ByCrash) && len(r.ProviderWaits()) > 0
}

func isTimerOfProvider(provider string) func(*Job) bool {
	return func(j *Job) bool { return j.Timer != nil && j.Timer.Provider == provider }
}
