package engine_test

import (
	"encoding/json"
	"slices"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/engine"
)

// replayChecker requires that the stored log, and a snapshot, give the same state as the engine has.
type replayChecker struct {
	*sim
	// restored is a run that was read from a snapshot, and has been given the events since.
	restored *core.Run
}

// apply is called with each event, once the sim's run has applied it.
func (s *replayChecker) apply(e core.Event) {
	if s.restored != nil {
		s.must(s.restored.Apply(e))
	}
	if s.worker.audits {
		readEverything(s.run)
	}
}

// readEverything reads a run as a replay does, which may stop after any event.
func readEverything(r *core.Run) {
	_, _, _, _, _ = r.Status(), r.InboxEntries(), r.Stats(), r.CriticalPath(), r.KeptWorkspaces()
}

// liveState returns the engine's own state as JSON, and the values that are derived from it.
func (s *replayChecker) liveState() (state string, derivedValues []string) {
	s.must(s.engine.View(trace, func(r *core.Run) error {
		state, derivedValues = marshal(r), derived(r)
		return nil
	}))
	return state, derivedValues
}

// derived lists what a run computes from its index, which a snapshot does not hold.
func derived(r *core.Run) (list []string) {
	for _, desired := range r.DesiredEffects() {
		list = append(list, desired.Key)
	}
	for _, t := range r.CriticalPath() {
		list = append(list, string(t.ID))
	}
	return append(list, marshal(r.InboxEntries()))
}

// takeSnapshot restores a run from the live state's JSON, and requires that it matches the live one.
func (s *replayChecker) takeSnapshot() {
	state, derivedValues := s.liveState()
	r := core.New(trace)
	s.must(json.Unmarshal([]byte(state), r))
	s.require(
		slices.Equal(derivedValues, derived(r)),
		"replay",
		"a restored run has %q where the live one has %q",
		derived(r),
		derivedValues,
	)
	s.require(marshal(s.run) == state, "replay", "the log does not give the live state")
	s.restored = r
}

// checkReplay requires that the log gives the live state, and that a snapshot with the rest of the log does too.
func (s *replayChecker) checkReplay() {
	state, _ := s.liveState()
	if s.worker.audits {
		// The other runs share their decoded events, which would hide a change that one of them made to an event.
		fresh, err := engine.New(diskHandle{disk: s.disk}, nil, nil).At(trace, s.run.Seq)
		s.must(err)
		s.require(marshal(fresh) == state, "replay", "a log that is decoded again does not give the live state")
	}
	s.require(marshal(s.run) == state, "replay", "the log does not give the live state")
	s.require(
		s.restored == nil || marshal(s.restored) == state,
		"replay",
		"a snapshot and the rest of the log do not give the live state",
	)
}
