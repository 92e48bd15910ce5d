package core

import (
	"fmt"
	"slices"
	"time"
)

// PauseCause is why a run is paused.
type PauseCause string

// The causes of a pause.
const (
	ByPerson PauseCause = "person"
	ByStop   PauseCause = "stop"  // the daemon was told to stop
	ByCrash  PauseCause = "crash" // the daemon was killed, or the machine restarted
)

// StateChanged records the state that follows from the events before it.
type StateChanged struct {
	State RunState `json:"state"`
}

func (f StateChanged) apply(r *Run, _ Event) { r.State = f.State }

// Pause stops a run from starting and spending. Turns in progress are
// cancelled, their work is committed, and every agent's process ends.
type Pause struct {
	Cause PauseCause `json:"cause,omitempty"` // empty: ByPerson
}

// RunPaused records a [Pause].
type RunPaused Pause

func (f RunPaused) apply(r *Run, _ Event) { r.Paused = f.Cause }

func (c Pause) decide(d *decision) error {
	if err := d.open(); err != nil || d.Paused != "" {
		return err
	}
	if c.Cause == "" {
		c.Cause = ByPerson
	}
	d.onRun(RunPaused(c))
	for _, a := range slices.Clone(d.live) {
		if a.Live() && !a.Parked {
			d.stop(a, AgentStopped{Why: "the run was paused"})
		}
	}
	return nil
}

// Recover tells a run, just folded from the log, that none of its effects is
// in progress any more. One that was moving is paused, so that looking at it
// spends nothing.
type Recover struct{}

func (Recover) decide(d *decision) error {
	if !d.State.Ended() {
		if err := (Pause{ByCrash}).decide(d); err != nil {
			return err
		}
	}
	for _, a := range slices.Clone(d.live) {
		if a.Turn != nil {
			d.endTurn(a, TurnEnded{Turn: a.Turn.N, Outcome: Interrupted})
		}
	}
	return nil
}

// Resume lets a paused run go on.
type Resume struct{}

// RunResumed records a [Resume].
type RunResumed struct{}

func (RunResumed) apply(r *Run, _ Event) { r.Paused = "" }

func (Resume) decide(d *decision) error {
	if err := d.open(); err != nil || d.Paused == "" {
		return err
	}
	d.onRun(RunResumed{})
	return nil
}

// Cancel ends a run and keeps its work.
type Cancel struct{}

func (Cancel) decide(d *decision) error {
	if d.State == Cancelled {
		return nil
	}
	if err := d.open(); err != nil {
		return err
	}
	d.end(Cancelled, "Cancelled.")
	return nil
}

// RunEnded records the end of a run. Clearing up follows it.
type RunEnded struct {
	State   RunState `json:"state"`
	Summary string   `json:"summary"`
}

func (f RunEnded) apply(r *Run, e Event) {
	r.State, r.Summary, r.Ended, r.Paused = f.State, f.Summary, e.Time, ""
	r.Round, r.Proposal = nil, nil
}

func (d *decision) end(state RunState, summary string) {
	d.onRun(RunEnded{state, summary})
	d.standDown()
}

// standDown stops all that is in progress in a run that has ended. A branch
// that is being moved may already have moved, so that job is left to finish.
func (d *decision) standDown() {
	for _, a := range slices.Clone(d.live) {
		d.endAgent(a)
	}
	d.dropJobs(func(j *Job) bool { return j.Error != "" || (j.Advance == nil && !j.releases()) })
	for _, t := range d.Tasks {
		if !t.Stage.Ended() && !d.landing(t) {
			d.endTask(t, TaskCancelled, "the run ended")
		}
	}
	d.withdraw(d.Inbox)
}

// Revise reopens an ended run with more to do.
type Revise struct {
	Text string
	// Head is the branch as it is now, with any commits that the person added.
	Head Point
	// Join, if set, is the one thing to do, and Text is advice on it.
	Join *Join
}

// RunRevised records a [Revise].
type RunRevised struct {
	Text string `json:"text"`
}

func (RunRevised) apply(r *Run, _ Event) {
	r.State, r.Summary, r.Ended, r.Final, r.FinalFailures = Planning, "", time.Time{}, nil, 0
}

func (c Revise) decide(d *decision) error {
	if !d.Settled() {
		return fmt.Errorf("run %s has not ended; steer it with `muster send`, or cancel it first", d.Trace.Short())
	}
	if err := checkText("the revision", c.Text); err != nil {
		return err
	}
	d.onRun(RunRevised{c.Text})
	if c.Head != d.Tip {
		d.onRun(BranchMoved{c.Head})
	}
	d.note("", "Asked for a revision", c.Text)
	if c.Join != nil {
		d.join(*c.Join)
	} else {
		d.plan(Round{Cause: ForRevision, Text: c.Text})
	}
	return nil
}

// RunApplied records that the branch, up to Tip, was merged into the person's own.
type RunApplied struct {
	Tip  Commit `json:"tip"`
	Head Commit `json:"head"` // the person's HEAD afterwards
}

func (f RunApplied) apply(r *Run, _ Event) { r.Applied = f.Tip }

func (f RunApplied) decide(d *decision) error {
	if f.Tip == "" {
		return Invalidf("say which commit was applied")
	}
	d.onRun(f)
	return nil
}
