package view

import (
	"encoding/json"
	"errors"
	"sort"

	"github.com/muster/muster/runtime/core"
)

// Checkpoints are at least minSpacing events apart. A large state is saved less often, so that the checkpoints use no
// more than about bytesPerEvent of memory for each event.
const (
	minSpacing    = 512
	bytesPerEvent = 256
)

// Replay builds the view of any moment from a run's events. The zero value is ready for one run.
type Replay struct {
	state       *core.Run // This is the state that the last call of After arrived at.
	checkpoints []checkpoint
}

// checkpoint is the run's state after the event seq, encoded as JSON.
type checkpoint struct {
	seq   core.Seq
	state []byte
}

// After returns the view after these events, which start with the run's first.
func (r *Replay) After(events []core.Event) (*Run, error) {
	if len(events) == 0 {
		return nil, errors.New("there is nothing to replay: the log has no events")
	}
	state, err := r.nearest(events[0].Trace, core.Seq(len(events)))
	if err != nil {
		return nil, err
	}
	r.state = nil // If an event fails to apply, the state is unusable, and must not be kept.
	for _, e := range events[state.Seq:] {
		if err := state.Apply(e); err != nil {
			return nil, err
		}
		if err := r.checkpointIfDue(state); err != nil {
			return nil, err
		}
	}
	r.state = state
	return Of(state), nil
}

// nearest returns the latest known state that is not after seq.
func (r *Replay) nearest(trace core.TraceID, seq core.Seq) (*core.Run, error) {
	state := r.state
	if state == nil || state.Seq > seq {
		state = core.New(trace)
	}
	// usable counts the checkpoints that are not after seq.
	usable := sort.Search(len(r.checkpoints), func(i int) bool { return r.checkpoints[i].seq > seq })
	if usable == 0 {
		return state, nil
	}
	latest := r.checkpoints[usable-1]
	if latest.seq <= state.Seq {
		return state, nil
	}
	restored := new(core.Run)
	err := json.Unmarshal(latest.state, restored)
	return restored, err
}

func (r *Replay) checkpointIfDue(state *core.Run) error {
	var last checkpoint
	if n := len(r.checkpoints); n > 0 {
		last = r.checkpoints[n-1]
	}
	spacing := core.Seq(max(minSpacing, len(last.state)/bytesPerEvent))
	if state.Seq < last.seq+spacing {
		return nil
	}
	data, err := json.Marshal(state)
	r.checkpoints = append(r.checkpoints, checkpoint{seq: state.Seq, state: data})
	return err
}
