package core

const (
	maxSpares = 24
	// earlySpares is how many executors start while the first plan is still being made.
	earlySpares = 4
)

// prestartedAgents are the processes of agents that will probably be hired next, started
// early so that no hand-over waits for one. They are never prompted, so they
// spend nothing, and they are no part of the log: once such an agent is hired,
// its process is owed under the same key and simply goes on.
func (r *Run) prestartedAgents() []DesiredEffect {
	if r.State.Ended() || !r.maySpend() || r.breakdown() != nil {
		return nil
	}
	var duties []DesiredEffect
	for _, next := range r.likelyHires() {
		if len(duties) < maxSpares && r.outage(next.Backend.Provider) == nil {
			duties = append(duties, r.keepRunning(next.Agent, func() WorkspaceSpec { return r.sparePlace(next) }))
		}
	}
	return duties
}

// prospect is an agent that is not hired yet, with the number of its task.
type prospect struct {
	*Agent
	number int
}

func (r *Run) sparePlace(p prospect) WorkspaceSpec {
	place := r.borrowed(p.Agent, r.Tip.Commit)
	if p.Role.Writes() {
		place.Owner, place.Kept = r.taskOwner(p.number), true
	}
	return place
}

func (r *Run) likelyHires() (hires []prospect) {
	for _, t := range r.upcoming() {
		name, backend := r.executorFor(t, 0)
		hires = append(hires, prospect{r.nextAgent(name, t.Number, backend), t.Number})
	}
	steps := r.Settings.Workflow.Steps
	for _, t := range r.active {
		next := t.Step + 1
		if t.Stage != TaskMerging && len(t.items) == 0 && next < len(steps) && !steps[next].Role.Writes() {
			hires = append(hires, r.judges(steps[next], t.Number)...)
		}
	}
	if guards := r.guards(); len(guards) > 0 && r.Round == nil && r.unfinished == len(r.active) && !r.guarded() {
		hires = append(hires, r.judges(guards[0], 0)...)
	}
	return hires
}

func (r *Run) judges(step Step, number int) (hires []prospect) {
	for _, name := range step.Agents {
		hires = append(hires, prospect{r.nextAgent(name, number, r.moved(r.Settings.Profiles[name].Backend)), number})
	}
	return hires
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
