package core

const (
	maxSpares = 24
	// earlySpares is how many executors start while the first plan is still being made.
	earlySpares = 4
)

// spares are the processes of agents that will probably be hired next, started
// early so that no hand-over waits for one. They are never prompted, so they
// spend nothing, and they are no part of the log: once such an agent is hired,
// its process is owed under the same key and simply goes on.
func (r *Run) spares() []Duty {
	if r.State.Ended() || !r.maySpend() {
		return nil
	}
	var duties []Duty
	add := func(name string, number int, backend Backend) {
		a := r.nextAgent(name, number, backend)
		if len(duties) == maxSpares || r.outage(backend.Provider) != nil {
			return
		}
		duties = append(duties, r.keepRunning(a, func() Place {
			place := r.borrowed(a, r.Tip.Commit)
			if a.Role.Writes() {
				place.Owner, place.Kept = r.taskOwner(number), true
			}
			return place
		}))
	}
	addStep := func(step Step, number int) {
		for _, name := range step.Agents {
			add(name, number, r.moved(r.Settings.Profiles[name].Backend))
		}
	}

	for _, t := range r.upcoming() {
		name, backend := r.executorFor(t, 0)
		add(name, t.Number, backend)
	}
	steps := r.Settings.Workflow.Steps
	for _, t := range r.active {
		next := t.Step + 1
		if t.Stage != TaskMerging && len(t.items) == 0 && next < len(steps) && !steps[next].Role.Writes() {
			addStep(steps[next], t.Number)
		}
	}
	if guards := r.guards(); len(guards) > 0 && r.Round == nil && r.unfinished == len(r.active) && !r.guarded() {
		addStep(guards[0], 0)
	}
	return duties
}

// guarded reports whether the final judging has reached a guardian.
func (r *Run) guarded() bool { return r.Final != nil && (len(r.live) > 0 || len(r.Final.Reviews) > 0) }

// upcoming are the tasks likely to start next: those that wait only for a slot
// or for tasks in progress. Before there is a plan, they are its first few, unseen.
func (r *Run) upcoming() (next []*Task) {
	limit := r.Settings.Limits.Parallel
	if len(r.Tasks) == 0 {
		for n := range min(limit, earlySpares) {
			next = append(next, &Task{Number: n + 1})
		}
		return next
	}
	seen := map[*Task]bool{}
	consider := func(tasks []*Task) {
		for _, t := range tasks {
			if len(next) == min(limit, maxSpares/2) {
				return
			}
			if t.Stage == TaskPending && t.unstarted == 0 && t.Epoch == 0 && !seen[t] {
				seen[t], next = true, append(next, t)
			}
		}
	}
	consider(r.ready)
	for _, t := range r.active {
		consider(t.dependents)
	}
	return next
}
