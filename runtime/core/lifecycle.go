package core

// This file has the commands and the rules that pause, resume, recover and end a run.

// PauseCause is why a run is paused.
type PauseCause string

// The causes of a pause.
const (
	ByPerson PauseCause = "person"
	ByStop   PauseCause = "stop"  // The daemon was told to stop.
	ByCrash  PauseCause = "crash" // The daemon was killed, or the machine restarted.
)

// StateChanged records the state that follows from the events before it.
type StateChanged struct {
	State RunState `json:"state"`
}

func (f StateChanged) apply(r *Run, _ Event) { r.State = f.State }

// Pause stops a run from starting anything or spending. Turns in progress are cancelled, their work is committed, and
// every agent's process ends.
type Pause struct {
	// Cause is ByPerson if it is empty.
	Cause PauseCause `json:"cause,omitempty"`
}

func (c Pause) decide(d *rules) error {
	if err := d.requireLive(); err != nil {
		return err
	}
	if c.Cause == "" {
		c.Cause = ByPerson
	}
	d.lifecycle.pause(c.Cause)
	return nil
}

// RunPaused records a [Pause].
type RunPaused Pause

func (f RunPaused) apply(r *Run, _ Event) { r.Paused = f.Cause }

// Recover tells a run that was just read from the log that none of its effects is in progress any more. A run that has
// not ended is paused, so that looking at it spends nothing. A conversation that waits for the person needs no pause.
type Recover struct{}

func (Recover) decide(d *rules) error {
	if !d.run.State.Ended() {
		d.lifecycle.pause(ByCrash)
	}
	for _, a := range d.run.LiveAgents() {
		if a.Turn != nil {
			d.turns.end(a, TurnEnded{Turn: a.Turn.N, Outcome: Interrupted})
		}
	}
	return nil
}

// Resume lets a paused run continue.
type Resume struct{}

func (Resume) decide(d *rules) error {
	if err := d.requireLive(); err != nil {
		return err
	}
	if d.run.Paused != "" {
		d.emitForRun(RunResumed{})
	}
	return nil
}

// RunResumed records a [Resume].
type RunResumed struct{}

func (RunResumed) apply(r *Run, _ Event) { r.Paused = "" }

// Cancel ends a run and keeps its work.
type Cancel struct{}

func (Cancel) decide(d *rules) error {
	if d.run.State == Cancelled {
		return nil
	}
	if err := d.requireLive(); err != nil {
		return err
	}
	d.lifecycle.end(Cancelled, "Cancelled.")
	return nil
}

// RunEnded records the end of a run. The events that clean up come after it.
type RunEnded struct {
	State   RunState `json:"state"`
	Summary string   `json:"summary"`
}

func (f RunEnded) apply(r *Run, e Event) {
	r.State, r.Summary, r.Ended, r.Paused = f.State, f.Summary, e.Time, ""
	r.Round, r.Proposal = nil, nil
}

// RunApplied records that the run's branch, up to Tip, was merged into the person's own branch.
type RunApplied struct {
	Tip Commit `json:"tip"`
	// Head is the person's HEAD after the merge.
	Head Commit `json:"head"`
}

func (f RunApplied) apply(r *Run, _ Event) { r.Applied = f.Tip }

func (f RunApplied) decide(d *rules) error {
	if f.Tip == "" {
		return Invalidf("say which commit was applied")
	}
	d.emitForRun(f)
	return nil
}

// lifecycleRules pause and end a run.
type lifecycleRules struct {
	*decision
	inbox  *inboxRules
	jobs   *jobRules
	agents *agentRules
	tasks  *taskRules
}

// pause pauses the run, unless it is paused already.
func (l *lifecycleRules) pause(cause PauseCause) {
	if l.run.Paused != "" {
		return
	}
	// A conversation that waits for the person has nothing in progress, so it need not be paused when the daemon stops.
	if cause != ByPerson && isPersonsTurn(l.run) {
		return
	}
	l.emitForRun(RunPaused{Cause: cause})
	for _, a := range l.run.LiveAgents() {
		if a.Active() {
			l.agents.stop(a, AgentStopped{Why: "the run was paused"})
		} else {
			l.agents.cancelTurn(a) // A halted agent may be answering a question.
		}
	}
}

func (l *lifecycleRules) end(state RunState, summary string) {
	l.emitForRun(RunEnded{State: state, Summary: summary})
	l.cleanUp()
}

// cleanUp stops what is in progress in a run that has ended. A job that releases a workspace is left to finish. So is a
// job that moves the branch, because the branch may already have moved. cleanUp is called again when that move ends.
func (l *lifecycleRules) cleanUp() {
	for _, a := range l.run.LiveAgents() {
		l.agents.end(a)
	}
	l.jobs.drop(func(j *Job) bool {
		mustFinish := j.inProgress() && (j.Advance != nil || j.releases())
		return !mustFinish
	})
	for _, t := range l.run.Tasks {
		if !t.Stage.Ended() && !l.run.Jobs.advancingOver(t) {
			l.tasks.end(t, TaskCancelled, "the run ended")
		}
	}
	l.inbox.withdraw(l.run.Inbox)
}
