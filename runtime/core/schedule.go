package core

import (
	"cmp"
	"slices"

	"github.com/muster/muster/runtime/policy"
)

// This file decides which task starts next, and with which executor.

// firstStep is the index in Workflow.Steps of the step at which every task starts.
const firstStep = 0

// TaskStarted records that a task's workspace is to be filled from Base.
type TaskStarted struct {
	Base Commit `json:"base"`
	// Draft, if it is set, is a commit on Base with the files of a conversation. The task starts from those.
	Draft Commit `json:"draft,omitempty"`
}

func (f TaskStarted) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	// The Epoch of a task that starts for a second time goes on counting, so that the worker sees that the files must
	// be replaced.
	t.NextWorkspace = new(*t.Workspace())
	if t.Join != nil {
		t.NextWorkspace.refill(t.Join.Marked, t.Join.Marked, t.Join.Conflicts)
	} else {
		t.NextWorkspace.refill(f.Base, cmp.Or(f.Draft, f.Base), nil)
	}
	if f.Draft != "" {
		r.Chat.Draft = nil
	}
	t.Tests, t.Reproductions, t.ReturnedForProof = nil, nil, false
	if t.Started.IsZero() {
		t.Started = e.Time
	}
	r.setStage(t, TaskRunning)
}

// schedulingRules decide which task starts next.
type schedulingRules struct {
	*decision
	tasks       *taskRules
	attempts    *attemptRules
	permissions *permissionRules
	testers     *testerRules
}

// startTasks starts tasks until limits.parallel is reached. Those on the longest chain of dependencies go first.
func (s *schedulingRules) startTasks() {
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
		s.start(t)
	}
}

// mayStartTasks reports whether the run is in a state to start another task.
func (s *schedulingRules) mayStartTasks() bool {
	run := s.run
	// A plan that is still being made may replace the tasks that have not started.
	replanning := run.Round != nil && !run.Settings.Workflow.Delegates
	if replanning || !run.BaselineSettled {
		return false
	}
	return run.maySpend() && run.Inbox.machineHalt() == nil && s.hasRoom()
}

// needsPersonToStart reports whether a task may not start until a person has answered. That is so while it has checks
// that nobody has allowed.
func (t *Task) needsPersonToStart() bool { return len(t.Unvetted) > 0 }

func (s *schedulingRules) start(t *Task) {
	started := TaskStarted{Base: s.run.Tip.Commit}
	if draft := s.draftFor(t); draft != nil {
		started = TaskStarted{Base: draft.From, Draft: draft.To}
		// The executor must not be blamed for the files that the conversation has changed.
		outside := filter(draft.Changed, func(path string) bool { return !policy.InScope(t.Scope, path) })
		if len(outside) > 0 {
			s.permissions.widenScope(t, outside)
		}
	}
	s.emitForTask(t, started)
	s.attempts.start(t, firstStep)
	s.testers.start(t)
}

// draftFor returns the files of a conversation that was handed over, if t is the task that starts from them. That is
// the first pending task which depends on no other and is not a join.
func (s *schedulingRules) draftFor(t *Task) *Draft {
	if s.run.Chat == nil || s.run.Chat.Draft == nil {
		return nil
	}
	first := find(s.run.Tasks, func(t *Task) bool {
		return t.Stage == TaskPending && len(t.DependsOn) == 0 && t.Join == nil
	})
	if first != t {
		return nil
	}
	return s.run.Chat.Draft
}

// hasRoom reports whether another task may start. A task that is merging or waiting for a person does not count against
// limits.parallel, but its executor's process counts against a higher limit.
func (s *schedulingRules) hasRoom() bool {
	working, processes := 0, 0
	for _, t := range s.run.active {
		status, a := t.Status(), t.Executor()
		working += oneIf(status != TaskBlocked && status != TaskMerging)
		processes += oneIf(a != nil && !a.Halted())
	}
	limit := s.run.Settings.Limits.Parallel
	processLimit := 2*limit + 2
	return working < limit && processes < processLimit
}

// nextTask returns the most urgent task that can start, or nil.
func (s *schedulingRules) nextTask() *Task {
	// When one new task finds its executor unavailable, so will every new task that names the same executor. Skipping
	// those keeps this loop cheap in a run with thousands of tasks.
	var withoutExecutor *Task // This is the last new task whose executor was found to be unavailable.
	for _, t := range s.run.ready {
		isNew := t.Started.IsZero() && t.Backend == nil
		switch {
		case isNew && withoutExecutor != nil && t.Agent == withoutExecutor.Agent:
			// The task's executor is known to be unavailable.
		case t.needsPersonToStart():
			// The task waits for an answer.
		case !isNew && s.run.Jobs.hasFor(t):
			// A job from the task's earlier start, such as the release of its workspace, has not ended.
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
	name, backend := s.run.executorFor(t, firstStep)
	if s.run.Inbox.providerHalt(backend.Provider) != nil || !s.run.canStartTaskOn(backend) {
		return false
	}
	// A serial profile may have only one agent at a time.
	inUse := func(a *Agent) bool { return a.Name == name && a.Active() }
	return !s.run.Settings.Profiles[name].Serial || !slices.ContainsFunc(s.run.live, inUse)
}

// executorFor picks the profile and the backend that work on a task at a step that writes.
func (r *Run) executorFor(t *Task, step int) (string, Backend) {
	pool := r.Settings.Workflow.Steps[step].Agents
	name := pool[0]
	// At the first step, a task may name any executor. At a later one, its choice counts only if the step has that agent.
	if t.Agent != "" && (step == firstStep || slices.Contains(pool, t.Agent)) {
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
