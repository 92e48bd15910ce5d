package tui

import (
	"encoding/json"
	"errors"
	"sort"
	"time"

	"github.com/muster/muster/runtime/core"
)

const (
	playTick = 100 * time.Millisecond
	// A checkpoint follows the last by minSpacing events, or by more where the
	// state is large, so that all of them take at most bytesPerEvent for each event.
	minSpacing    = 512
	bytesPerEvent = 256
	fastest       = 256.0
	slowest       = 0.25
)

// player moves a run through its history.
type player struct {
	checkpoints []checkpoint
	now         time.Time
	speed       float64
	playing     bool
	ticking     bool
}

type checkpoint struct {
	seq   core.Seq
	state []byte
}

// fold returns the run after these events, going on from run or from a checkpoint.
func (p *player) fold(run *core.Run, events []core.Event) (*core.Run, error) {
	to := core.Seq(len(events))
	if run.Seq > to {
		run = core.New(run.Trace)
	}
	if n := sort.Search(
		len(p.checkpoints),
		func(i int) bool { return p.checkpoints[i].seq > to },
	); n > 0 &&
		p.checkpoints[n-1].seq > run.Seq {
		run = new(core.Run)
		if err := json.Unmarshal(p.checkpoints[n-1].state, run); err != nil {
			return nil, err
		}
	}
	for _, e := range events[run.Seq:] {
		if err := errors.Join(run.Apply(e), p.keep(run)); err != nil {
			return nil, err
		}
	}
	return run, nil
}

func (p *player) keep(run *core.Run) error {
	var last checkpoint
	if n := len(p.checkpoints); n > 0 {
		last = p.checkpoints[n-1]
	}
	if run.Seq < last.seq+core.Seq(max(minSpacing, len(last.state)/bytesPerEvent)) {
		return nil
	}
	state, err := json.Marshal(run)
	p.checkpoints = append(p.checkpoints, checkpoint{run.Seq, state})
	return err
}

func (p *player) speedBy(factor float64) { p.speed = min(max(p.speed*factor, slowest), fastest) }
