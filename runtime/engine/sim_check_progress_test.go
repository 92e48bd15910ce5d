package engine_test

import (
	"slices"

	"github.com/muster/muster/runtime/core"
)

// progressChecker requires that a run starts only what it may, starts all that it can, and never gets stuck.
type progressChecker struct{ *sim }

// checkEvent judges an event against the run as it was just before.
func (s *progressChecker) checkEvent(e core.Event) {
	t := s.run.Task(e.Task)
	switch fact := e.Data.(type) {
	case core.ItemOpened:
		isComplete := fact.Title != "" && fact.Detail != "" && len(fact.Options) > 0
		s.require(isComplete, "inbox", "item %s lacks a title, a detail or an option", fact.ID)
		s.checkPersonIsNeeded(core.Item(fact))
	case core.TaskStarted:
		s.checkNotPaused()
		s.checkStart(t, fact.Base)
		s.require(count(s.run.Inbox, isMachineHalt) == 0, "machine", "%s starts on a machine that is halted", t.ID)
	case core.TurnStarted:
		s.checkNotPaused()
		if fact.About == "" { // The turn is not one that only answers a question about an inbox item.
			s.checkProviderServes(s.run.Agent(e.Agent))
		}
		working := count(s.run.LiveAgents(), func(a *core.Agent) bool { return a.Task != "" && a.Working() })
		s.require(t == nil || working < s.run.Settings.Limits.Parallel, "parallel", "a turn starts beside %d others", working)
	case core.ProviderWait:
		s.reached["limit_waited"]++
	}
}

func (s *progressChecker) checkNotPaused() {
	s.require(s.run.Paused == "", "pause", "something starts in a paused run")
}

func isMachineHalt(item *core.Item) bool { return item.Cause == core.HaltMachine }

// holdsSlot reports whether a task counts against limits.parallel.
func holdsSlot(t *core.Task) bool {
	status := t.Status()
	return status == core.TaskRunning || status == core.TaskChecking || status == core.TaskReviewing
}

// checkStart requires that a task starts from a commit that has its dependencies, and only while a slot is free.
func (s *progressChecker) checkStart(t *core.Task, base core.Commit) {
	for _, id := range t.DependsOn {
		dep := s.run.Task(id)
		inBase := dep.Merged == nil || slices.Contains(s.git.history(base), dep.Merged.To)
		s.require(dep.Stage == core.TaskDone && inBase, "dependencies", "%s starts without %s", t.ID, id)
	}
	busy := count(s.run.Tasks, holdsSlot)
	s.require(busy < s.run.Settings.Limits.Parallel, "parallel", "%s starts beside %d others", t.ID, busy)
}

// checkProviderServes requires that no agent is prompted while its provider is known to refuse.
func (s *progressChecker) checkProviderServes(a *core.Agent) {
	state := s.run.Providers[a.Backend.Provider]
	refuses := state != nil && state.Wait != nil && state.Wait.Cause != core.WaitLowQuota
	s.require(!refuses, "limits", "%s is prompted while %s refuses", a.ID, a.Backend.Provider)
}

// checkPersonIsNeeded requires a cause for each halt of a provider or an agent. A limit or an outage is no cause.
func (s *progressChecker) checkPersonIsNeeded(item core.Item) {
	var causes []core.Outcome
	switch item.Cause {
	case core.HaltProvider:
		causes = []core.Outcome{core.Unavailable, core.WorkerLost}
	case core.HaltCrashed:
		causes = []core.Outcome{core.Crashed, core.Stalled, core.TimedOut}
	default:
		return
	}
	hasCause := slices.ContainsFunc(s.log, func(e core.Event) bool {
		switch fact := e.Data.(type) {
		case core.TurnEnded:
			return slices.Contains(causes, fact.Outcome)
		case core.MessageResent:
			return item.Cause == core.HaltCrashed
		}
		return false
	})
	s.require(hasCause, "limits", "a person is asked %q without cause", item.Title)
}

// checkState judges the run between steps.
func (s *progressChecker) checkState() {
	r := s.run
	s.checkNobodyForgotten()
	moving := slices.ContainsFunc(s.runnable(), func(c *call) bool {
		return c.Prompt != nil || (c.Job != nil && !c.cancelled())
	})
	switch {
	case r.State.Ended():
		s.require(len(r.Inbox) == 0, "inbox", "an ended run still asks")
	case r.Paused != "":
		calls := s.worker.pending()
		allCancelled := count(calls, (*call).cancelled) == len(calls)
		s.require(s.worker.processCount() == 0 && allCancelled, "pause", "a paused run goes on")
	case r.State == core.Waiting:
		s.chat.checkWaiting()
	case r.State == core.Blocked:
		takenOver := count(r.Tasks, func(t *core.Task) bool { return t.TakenOver })
		s.require(len(r.Inbox)+takenOver > 0, "stuck", "the run is blocked on nothing that a person can see")
		s.require(!moving, "stuck", "the run says blocked and is moving")
		s.checkSlotsUsed()
	default:
		s.require(len(s.runnable()) > 0, "stuck", "the run says %s and nothing is in progress", r.State)
		s.checkSlotsUsed()
	}
}

// checkNobodyForgotten requires that each halted agent has a halt in the inbox that frees it, unless a person has taken
// its task over. It also requires that each message which is not acknowledged is in its recipient's mail, or has a
// timer.
func (s *progressChecker) checkNobodyForgotten() {
	r := s.run
	for _, a := range r.LiveAgents() {
		t := r.Task(a.Task)
		halts := count(r.Inbox, func(item *core.Item) bool {
			forAgent := item.Kind == core.HaltItem && item.Agent == a.ID
			forTask := item.Cause == core.HaltRejected && item.Task == a.Task
			forProvider := item.Provider == a.Backend.Provider
			return forAgent || forTask || forProvider || isMachineHalt(item)
		})
		takenOver := t != nil && t.TakenOver
		if a.Live() && a.Halted() {
			s.require(halts > 0 || takenOver, "stuck", "%s is halted, and no halt says so", a.ID)
		}
	}
	for _, m := range r.Messages {
		a := r.Agent(core.AgentID(m.To))
		mail := slices.Concat(a.Mail.Waiting, a.Mail.InTurn)
		held := count(mail, func(mail core.Mail) bool { return mail.Message != nil && mail.Message.ID == m.ID })
		timers := count(r.Jobs, func(j *core.Job) bool { return j.Timer != nil && j.Timer.Message == m.ID })
		s.require(m.Acknowledged || held+timers > 0, "stuck", "nothing will send %s again", m.ID)
	}
}

// checkSlotsUsed requires that a task which could start has started, whatever other tasks are waiting for.
func (s *progressChecker) checkSlotsUsed() {
	r := s.run
	parallel := r.Settings.Limits.Parallel
	stoppedByItem := slices.ContainsFunc(r.Inbox, func(item *core.Item) bool {
		return item.Kind == core.BudgetItem || item.Provider != "" || isMachineHalt(item)
	})
	writers := count(r.LiveAgents(), func(a *core.Agent) bool { return a.Role.Writes() && !a.Halted() })
	tooManyWriters := writers >= 2*parallel+2 // The core allows at most 2*parallel+2 executors' processes.
	isPlanning := r.Round != nil && !r.Settings.Workflow.Delegates
	slotsAreFull := count(r.Tasks, holdsSlot) >= parallel
	switch {
	case stoppedByItem, waitsForProvider(r), !r.BaselineSettled, isPlanning:
		return // No task may start.
	case tooManyWriters, slotsAreFull, r.Settings.Profiles["code"].Serial:
		return // There may be no room for another task.
	}
	notDone := func(id core.TaskID) bool { return r.Task(id).Stage != core.TaskDone }
	for _, t := range r.Tasks {
		if t.Status() != core.TaskPending || t.Held {
			continue
		}
		// A task that starts again may have to wait until its earlier workspace has been released.
		hasHadWorkspace := t.Workspace().Epoch > 0
		waitsForDependency := slices.ContainsFunc(t.DependsOn, notDone)
		s.require(hasHadWorkspace || waitsForDependency, "parallel", "%s could start, and a slot is free", t.ID)
	}
}

// waitsForProvider reports whether some provider's wait may keep a task from starting.
func waitsForProvider(r *core.Run) bool { return len(r.ProviderWaits()) > 0 }

// checkEnd requires that the branch has each merged task once and no other task, and that nothing is left over.
func (s *progressChecker) checkEnd() {
	history := s.git.history(s.git.branch)
	for _, t := range s.run.Tasks {
		commits := count(history, func(id core.Commit) bool { return s.git.commits[id].task == t.ID })
		wantCommits := 0
		if t.Merged != nil {
			wantCommits = 1
		}
		s.require(commits == wantCommits, "once", "%s is %s, with %d commits", t.ID, t.Stage, commits)
		s.require(t.Stage.Ended(), "ends", "%s is %s in a settled run", t.ID, t.Stage)
	}
	for _, owner := range s.run.KeptWorkspaces() {
		delete(s.git.workspaces, owner)
	}
	left := len(s.git.workspaces) + len(s.run.Queue) + len(s.run.Messages) + len(s.run.Subscriptions) + len(s.disk.open)
	idle := false
	s.worker.withLock(func() { idle = s.worker.processes == 0 && !s.worker.needsRelease })
	s.require(left == 0 && idle, "ends", "a settled run leaves something behind")
}
