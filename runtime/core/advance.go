package core

import "slices"

// advance does all that the state allows, until nothing more follows.
func (d *decision) advance() {
	for settled := false; !settled && !d.State.Ended(); {
		before := d.Seq
		for _, step := range []func(){
			d.examineBaseline, d.settleSubscriptions, d.settleAgents, d.workQueue,
			d.startTasks, d.promptAgents, d.withdrawOutages, d.beginFinal,
		} {
			if !d.State.Ended() {
				step()
			}
		}
		if d.Seq == before {
			d.breakDeadlock()
		}
		settled = d.Seq == before
	}
	if state := d.currentState(); state != d.State {
		d.onRun(StateChanged{state})
	}
}

func (r *Run) currentState() RunState {
	switch {
	case r.State.Ended():
		return r.State
	case r.Paused != "":
		return Paused
	case !r.moving():
		return Blocked
	}
	return r.phase()
}

// phase is how far the run has come, whether or not it is moving: Planning,
// Executing or Reviewing.
func (r *Run) phase() RunState {
	switch {
	case r.Final != nil:
		return Reviewing
	case r.Round != nil && len(r.active) == 0:
		return Planning
	}
	return Executing
}

// moving reports whether some effect will end without a person's help.
func (r *Run) moving() bool {
	return slices.ContainsFunc(r.Jobs, func(j *Job) bool { return j.Error == "" }) ||
		slices.ContainsFunc(r.live, (*Agent).Working)
}

// breakDeadlock deals with agents that wait for events when none can come.
func (d *decision) breakDeadlock() {
	if d.Stopped() || d.moving() || len(d.Inbox) > 0 ||
		slices.ContainsFunc(d.active, func(t *Task) bool { return t.TakenOver }) {
		return
	}
	for _, a := range slices.Clone(d.live) {
		switch {
		case !d.subscribed(a):
		case a.Closed:
			d.endAgent(a)
		default:
			d.remind(a)
		}
	}
}
