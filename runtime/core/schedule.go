package core

import "slices"

// TaskStarted records that a task's workspace is to be filled from Base.
type TaskStarted struct {
	Base Commit `json:"base"`
}

func (f TaskStarted) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	// A task that starts for a second time keeps its Epoch, so that the worker sees that the files must be replaced.
	t.NextWorkspace = new(*t.Workspace())
	if t.Join != nil {
		t.NextWorkspace.refill(t.Join.Marked, t.Join.Marked, t.Join.Conflicts)
	} else {
		t.NextWorkspace.refill(f.Base, f.Base, nil)
	}
	if t.Started.IsZero() {
		t.Started = e.Time
	}
	r.setStage(t, TaskRunning)
}

// schedulingRules decide which task starts next.
type schedulingRules struct {
	*decision
	tasks    *taskRules
	attempts *attemptRules
}

// startTasks starts tasks until limits.parallel is reached. Those on the longest chain of dependencies go first.
func (s *schedulingRules) startTasks() {
	run := s.run
	for s.mayStartTasks() {
		t := s.nextTask()
		if t == nil {
			return
		}
		if t.Workspace().Dir != "" {
			// The workspace from the task's earlier start may hold the only copy of some work.
			s.tasks.releaseWorkspace(t)
			continue
		}
		s.onTask(t, TaskStarted{Base: run.Tip.Commit})
		s.attempts.start(t, 0)
	}
}

// mayStartTasks reports whether the run is in a state to start another task.
func (s *schedulingRules) mayStartTasks() bool {
	run := s.run
	// A plan that is still being made may replace the tasks that have not started.
	replanning := run.Round != nil && !run.Settings.Workflow.Delegates
	return run.maySpend() && run.BaselineSettled && !replanning && run.Inbox.machineHalt() == nil && s.hasRoom()
}

// hasRoom reports whether another task may start. A task that is merging or waiting for a person does not count against
// limits.parallel, but its executor's process counts against a higher limit.
func (s *schedulingRules) hasRoom() bool {
	working, processes := 0, 0
	for _, t := range s.run.active {
		status, a := t.Status(), t.Executor()
		working += count(status != TaskBlocked && status != TaskMerging)
		processes += count(a != nil && !a.Halted())
	}
	limit := s.run.Settings.Limits.Parallel
	return working < limit && processes < 2*limit+2
}

// nextTask returns the most urgent task that can start, or nil.
func (s *schedulingRules) nextTask() *Task {
	// When one new task finds its executor unavailable, so will every new task that names the same executor. Skipping
	// those keeps this loop cheap in a run with thousands of tasks.
	var withoutExecutor *Task
	for _, t := range s.run.ready {
		isNew := t.Started.IsZero() && t.Backend == nil
		switch {
		case isNew && withoutExecutor != nil && t.Agent == withoutExecutor.Agent:
		case len(t.Unvetted) > 0:
		case !isNew && s.run.Jobs.hasFor(t):
		case s.executorAvailable(t):
			return t
		case isNew:
			withoutExecutor = t
		}
	}
	return nil
}

// executorAvailable reports whether the task's executor can start now.
func (s *schedulingRules) executorAvailable(t *Task) bool {
	name, backend := s.run.executorFor(t, 0)
	if s.run.Inbox.providerHalt(backend.Provider) != nil || !s.run.canStartTaskOn(backend) {
		return false
	}
	inUse := func(a *Agent) bool { return a.Name == name && a.Active() }
	return !s.run.Settings.Profiles[name].Serial || !slices.ContainsFunc(s.run.live, inUse)
}

// executorFor picks the profile and the backend that work on a task at a step that writes.
func (r *Run) executorFor(t *Task, step int) (string, Backend) {
	pool := r.Settings.Workflow.Steps[step].Agents
	name := pool[0]
	if t.Agent != "" && (step == 0 || slices.Contains(pool, t.Agent)) {
		name = t.Agent
	}
	profile := r.Settings.Profiles[name]
	switch {
	case t.Backend != nil:
		return name, r.Moves.resolve(*t.Backend)
	case profile.Escalated != nil && slices.ContainsFunc(t.Attempts, (*Attempt).rejectedForOwnFault):
		return name, r.Moves.resolve(*profile.Escalated)
	}
	return name, r.Moves.resolve(profile.Backend)
}
