package core

import "slices"

// TaskStarted records that a task's workspace is to be made from Base.
type TaskStarted struct {
	Base Commit `json:"base"`
}

func (f TaskStarted) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.Base, t.Files, t.Work, t.Conflicts = f.Base, f.Base, nil, nil
	t.Epoch++
	if t.Join != nil {
		t.Base, t.Files, t.Conflicts = t.Join.Marked, t.Join.Marked, t.Join.Conflicts
	}
	if t.Started.IsZero() {
		t.Started = e.Time
	}
	r.setStage(t, TaskRunning)
}

// startTasks fills the free slots, those on the longest chain first.
func (d *decision) startTasks() {
	// A plan in the making may still replace the tasks that have not started.
	replanning := d.Round != nil && !d.Settings.Workflow.Delegates
	if !d.maySpend() || !d.BaselineSettled || replanning || d.breakdown() != nil {
		return
	}
	for d.hasSlot() {
		t := d.nextTask()
		if t == nil {
			return
		}
		if t.Dir != "" {
			d.release(t) // its earlier workspace may hold the only copy of some work
			continue
		}
		d.onTask(t, TaskStarted{d.Tip.Commit})
		d.attempt(t, 0)
	}
}

// hasSlot reports whether another task may start. One that merges or waits for
// a person holds no slot, but its process counts against a wider cap.
func (r *Run) hasSlot() bool {
	busy, alive := 0, 0
	for _, t := range r.active {
		status, a := t.Status(), t.Executor()
		busy += count(status != TaskBlocked && status != TaskMerging)
		alive += count(a != nil && !a.Parked)
	}
	limit := r.Settings.Limits.Parallel
	return busy < limit && alive < 2*limit+2
}

// nextTask is the most urgent task that can start, or nil.
func (r *Run) nextTask() *Task {
	var refused *Task // for want of an executor, as every new task like it will be
	for _, t := range r.ready {
		isNew := t.Epoch == 0 && t.Backend == nil
		switch {
		case isNew && refused != nil && t.Agent == refused.Agent, len(t.Unvetted) > 0, !isNew && r.busy(t):
		case r.hasExecutor(t):
			return t
		case isNew:
			refused = t
		}
	}
	return nil
}

func (r *Run) hasExecutor(t *Task) bool {
	name, backend := r.executorFor(t, 0)
	taken := func(a *Agent) bool { return a.Name == name && a.Live() && !a.Parked }
	return r.outage(backend.Provider) == nil && (!r.Settings.Profiles[name].Serial || !slices.ContainsFunc(r.live, taken))
}

// executorFor picks who works on a task at a step that writes.
func (r *Run) executorFor(t *Task, step int) (string, Backend) {
	pool := r.Settings.Workflow.Steps[step].Agents
	name := pool[0]
	if t.Agent != "" && (step == 0 || slices.Contains(pool, t.Agent)) {
		name = t.Agent
	}
	profile := r.Settings.Profiles[name]
	switch {
	case t.Backend != nil:
		return name, r.moved(*t.Backend)
	case profile.Escalated != nil && slices.ContainsFunc(t.Attempts, (*Attempt).faulted):
		return name, r.moved(*profile.Escalated)
	}
	return name, r.moved(profile.Backend)
}

// maySpend reports whether turns and tasks may start.
func (r *Run) maySpend() bool {
	return r.Paused == "" && !slices.ContainsFunc(r.Inbox, isKind(BudgetItem))
}

// mayTurn reports whether the limits on parallel work leave room for a turn of this agent.
func (r *Run) mayTurn(a *Agent) bool {
	commits := func(j *Job) bool { return j.Task == a.Task && j.Snapshot != nil }
	if a.Role.Writes() && (r.Task(a.Task).written() || slices.ContainsFunc(r.Jobs, commits)) {
		return false
	}
	turns, serial := 0, r.Settings.Profiles[a.Name].Serial
	for _, other := range r.live {
		if serial && other.Name == a.Name && other.Turn != nil {
			return false
		}
		turns += count(other.Task != "" && other.Working())
	}
	return a.Task == "" || turns < r.Settings.Limits.Parallel
}
