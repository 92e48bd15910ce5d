package engine_test

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
)

type (
	pass struct {
		tree    core.Tree
		command string
	}
	approval struct {
		task  core.TaskID // empty for the whole run
		tree  core.Tree
		agent string
	}
	excuse struct {
		task    core.TaskID // empty for every task
		command string
	}
)

// evidence is what really happened, as the simulated checks, reviewers and person know it.
type evidence struct {
	passed   map[pass]bool
	approved map[approval]bool
	excused  map[excuse]bool
	allowed  map[string]bool
	// experiments holds the results of the proof jobs, by the tree of the attempt.
	experiments map[core.Tree][]*core.ProofResult
}

func newEvidence() evidence {
	return evidence{
		map[pass]bool{},
		map[approval]bool{},
		map[excuse]bool{},
		map[string]bool{},
		map[core.Tree][]*core.ProofResult{},
	}
}

// acceptances is what the person has accepted in one run.
type acceptances struct {
	accepted     map[core.TaskID]bool // the present attempt; with no task, the whole run
	everAccepted map[core.TaskID]bool
}

func newAcceptances() acceptances { return acceptances{map[core.TaskID]bool{}, map[core.TaskID]bool{}} }

func (s *sim) checkNoPanic(err error) {
	s.require(err == nil || !strings.Contains(err.Error(), "a bug in muster"), "panic", "%v", err)
}

// checkEvent judges an event against the run as it stood just before.
func (s *sim) checkEvent(e core.Event) {
	s.checkBudget(e)
	s.checkChatEvent(e)
	t := s.run.Task(e.Task)
	switch f := e.Data.(type) {
	case core.ItemOpened:
		s.require(f.Title != "" && f.Detail != "" && len(f.Options) > 0, "inbox", "item %s does not explain itself", f.ID)
		s.checkPersonIsNeeded(core.Item(f))
	case core.ItemAnswered:
		s.require(e.Actor == person, "inbox", "%s answered %s", e.Actor, f.Item)
		s.noteAnswer(s.run.Item(f.Item), f.Option)
	case core.AttemptStarted:
		delete(s.accepted, e.Task)
	case core.RunRevised:
		delete(s.accepted, "")
	case core.TaskStarted:
		s.checkMaySpend()
		s.checkStart(t, f.Base)
		s.require(count(s.run.Inbox, isMachineHalt) == 0, "machine", "%s starts on a machine that is halted", t.ID)
	case core.TurnStarted:
		s.checkMaySpend()
		if f.About == "" {
			s.checkProviderServes(s.run.Agent(e.Agent))
		}
		working := count(s.run.LiveAgents(), func(a *core.Agent) bool { return a.Task != "" && a.Working() })
		s.require(t == nil || working < s.run.Settings.Limits.Parallel, "parallel", "a turn starts beside %d others", working)
	case core.JobStarted:
		if f.Advance != nil {
			s.checkAdvance(f.Advance)
		}
	case core.TaskMerged:
		s.require(s.git.onBranch(f.Commit), "once", "%s counts as merged and is not on the branch", t.ID)
	case core.TaskEnded:
		if f.Status == core.TaskDone && t.Merged == nil {
			work := t.Attempt().Work.Commit
			s.require(len(s.git.changed(work)) == 0, "once", "%s is done and its change is not merged", t.ID)
			s.checkReviewed(t, work)
		}
	case core.RunEnded:
		if f.State == core.Done && !s.accepted[""] {
			s.checkDone()
		}
	}
}

func (s *sim) noteAnswer(item *core.Item, option core.Option) {
	s.answered[string(item.Cause)]++
	s.answered[string(option)]++
	switch option {
	case core.Allow, core.Always:
		if item.Request != nil {
			s.allowed[item.Request.Command] = true
		}
	case core.Waive:
		for _, command := range item.Commands {
			s.excused[excuse{"", command}] = true
		}
	case core.Accept:
		s.accepted[item.Task], s.everAccepted[item.Task] = true, true
		var why *core.Rejection
		if t := s.run.Task(item.Task); t != nil {
			why = t.Attempt().Rejection
		} else {
			why = s.run.Final.Fault
		}
		for i := 0; why != nil && i < len(why.Checks); i++ {
			command := why.Checks[i].Command
			s.excused[excuse{item.Task, command}] = true
			if slices.Contains(s.run.Checks, command) || why.Checks[i].Setup {
				s.excused[excuse{"", command}] = true
			}
		}
	}
}

// checkAdvance: the branch moves only over commits that were checked and reviewed.
func (s *sim) checkAdvance(job *core.AdvanceJob) {
	for id := job.To; id != job.From; id = s.git.commits[id].parent {
		c := s.git.commits[id]
		s.require(slices.Contains(job.Tasks, c.task), "checked", "the branch would take %s, which is no candidate's", id)
		t := s.run.Task(c.task)
		binding := slices.DeleteFunc(
			slices.Clone(s.run.Checks),
			func(c string) bool { return slices.Contains(s.run.Deferred, c) },
		)
		s.checkPassed(t.ID, c.files.id(), slices.Concat(t.Verification, binding))
		s.checkReviewed(t, c.work)
		s.checkProved(t, c.work)
		for _, path := range s.git.changed(id) {
			content := c.files[slices.Index(paths[:], path)]
			isTesters := t.Tests != nil && slices.Contains(t.Tests.Paths, path)
			s.require(policy.InScope(t.Scope, path) || isTesters, "rules", "%s changes %s, outside its scope", t.ID, path)
			s.require(
				s.everAccepted[t.ID] ||
					(content != secret && content != marked && !slices.Contains(s.run.Settings.Protected, path)),
				"rules",
				"%s puts %q in %s",
				t.ID,
				content,
				path,
			)
		}
	}
}

func (s *sim) checkPassed(task core.TaskID, tree core.Tree, commands []string) {
	for _, command := range commands {
		s.require(s.passed[pass{tree, command}] || s.excused[excuse{"", command}] || s.excused[excuse{task, command}],
			"checked", "%s of %q never passed on %s", command, task, tree)
	}
}

func (s *sim) checkReviewed(t *core.Task, work core.Commit) {
	for _, step := range s.run.Settings.Workflow.Steps {
		for _, name := range step.Agents {
			s.require(step.Role.Writes() || s.accepted[t.ID] || s.approved[approval{t.ID, s.git.point(work).Tree, name}],
				"reviewed", "%s never approved %s of %s", name, work, t.ID)
		}
	}
}

// checkDone: the final tree has passed every check, and the guardian.
func (s *sim) checkDone() {
	w, tip := s.run.Settings.Workflow, s.run.Tip.Tree
	for _, t := range s.run.Tasks {
		s.require(t.Stage.Ended(), "ends", "the run is done and %s is %s", t.ID, t.Stage)
		if t.Stage == core.TaskDone {
			s.checkPassed(t.ID, tip, slices.Concat(t.Verification, s.run.Checks))
			noGuardian := len(w.Guards) == 0 || (w.TrustsLoneTask && count(s.run.Tasks, s.isOwnJob) <= 1)
			s.require(noGuardian || s.approved[approval{"", tip, "guardian"}], "reviewed", "the guardian never approved %s", tip)
		}
	}
}

// isOwnJob reports whether a task is neither a revision of another nor a conversation that went to the planner.
func (s *sim) isOwnJob(t *core.Task) bool {
	chat := s.run.Chat
	return t.Revises == "" &&
		(chat == nil || chat.Phase != core.HandedOver || chat.Task != t.ID || t.Stage == core.TaskDone)
}

// checkAllowed: a check that an agent made up runs only with leave.
func (s *sim) checkAllowed(command string) {
	s.require(
		!strings.HasPrefix(command, "risky") || s.allowed[command] || s.run.Settings.Permissions.Default == policy.Allow,
		"permission",
		"%s runs, and nobody allowed it",
		command,
	)
}

// checkKept: a workspace is refilled or freed only when a commit has its files.
func (s *sim) checkKept(w *checkout) {
	s.require(w == nil || s.git.kept[w.files], "work", "uncommitted work is thrown away")
}

func (s *sim) checkMaySpend() {
	s.require(s.run.Paused == "", "pause", "something starts in a paused run")
}

func isMachineHalt(item *core.Item) bool { return item.Cause == core.HaltMachine }

func holdsSlot(t *core.Task) bool {
	status := t.Status()
	return status == core.TaskRunning || status == core.TaskChecking || status == core.TaskReviewing
}

func (s *sim) checkStart(t *core.Task, base core.Commit) {
	for _, id := range t.DependsOn {
		dep := s.run.Task(id)
		s.require(dep.Stage == core.TaskDone && (dep.Merged == nil || slices.Contains(s.git.history(base), dep.Merged.To)),
			"dependencies", "%s starts without %s", t.ID, id)
	}
	busy := count(s.run.Tasks, holdsSlot)
	s.require(busy < s.run.Settings.Limits.Parallel, "parallel", "%s starts beside %d others", t.ID, busy)
}

// checkState judges the run between steps.
func (s *sim) checkState() {
	r := s.run
	s.checkNobodyForgotten()
	moving := count(s.runnable(), func(c *call) bool {
		return c.Prompt != nil || (c.Job != nil && !c.cancelled())
	}) > 0
	switch {
	case r.State.Ended():
		s.require(len(r.Inbox) == 0, "inbox", "an ended run still asks")
	case r.Paused != "":
		s.worker.with(func() { moving = s.worker.sessions > 0 })
		s.require(
			!moving && count(s.worker.pending(), (*call).cancelled) == len(s.worker.pending()),
			"pause",
			"a paused run goes on",
		)
	case r.State == core.Waiting:
		s.checkWaiting()
	case r.State == core.Blocked:
		taken := count(r.Tasks, func(t *core.Task) bool { return t.TakenOver })
		s.require(len(r.Inbox)+taken > 0, "stuck", "the run is blocked on nothing that a person can see")
		s.require(!moving, "stuck", "the run says blocked and is moving")
		s.checkSlotsUsed()
	default:
		s.require(len(s.runnable()) > 0, "stuck", "the run says %s and nothing is in progress", r.State)
		s.checkSlotsUsed()
	}
}

// checkNobodyForgotten: however busy the rest of the run is, a halted agent has
// a halt that frees it, and a message that is not acknowledged is on its way or timed.
func (s *sim) checkNobodyForgotten() {
	r := s.run
	for _, a := range r.LiveAgents() {
		t := r.Task(a.Task)
		halts := count(r.Inbox, func(item *core.Item) bool {
			return (item.Kind == core.HaltItem && item.Agent == a.ID) ||
				(item.Cause == core.HaltRejected && item.Task == a.Task) ||
				item.Provider == a.Backend.Provider ||
				isMachineHalt(item)
		})
		s.require(
			!a.Live() || !a.Halted() || halts > 0 || (t != nil && t.TakenOver),
			"stuck",
			"%s is halted, and no halt says so",
			a.ID,
		)
	}
	for _, m := range r.Messages {
		a := r.Agent(core.AgentID(m.To))
		mail := slices.Concat(a.Mail.Waiting, a.Mail.InTurn)
		held := count(mail, func(mail core.Mail) bool { return mail.Message != nil && mail.Message.ID == m.ID })
		timers := count(r.Jobs, func(j *core.Job) bool { return j.Timer != nil && j.Timer.Message == m.ID })
		s.require(m.Acknowledged || held+timers > 0, "stuck", "nothing will send %s again", m.ID)
	}
}

// checkSlotsUsed: a task that could start has started, whatever others wait for.
func (s *sim) checkSlotsUsed() {
	r := s.run
	stopped := count(r.Inbox, func(item *core.Item) bool {
		return item.Kind == core.BudgetItem || item.Provider != "" || isMachineHalt(item)
	}) > 0
	crowded := count(
		r.LiveAgents(),
		func(a *core.Agent) bool { return a.Role.Writes() && !a.Halted() },
	) > 2*r.Settings.Limits.Parallel+1
	if stopped || crowded || waitsForProvider(r) || !r.BaselineSettled ||
		(r.Round != nil && !r.Settings.Workflow.Delegates) ||
		r.Settings.Profiles["code"].Serial ||
		count(r.Tasks, holdsSlot) >= r.Settings.Limits.Parallel {
		return
	}
	for _, t := range r.Tasks {
		waits := count(t.DependsOn, func(id core.TaskID) bool { return r.Task(id).Stage != core.TaskDone }) > 0
		s.require(
			t.Status() != core.TaskPending || t.Held || t.Workspace().Epoch > 0 || waits,
			"parallel",
			"%s could start, and a slot is free",
			t.ID,
		)
	}
}

// checkEnd: the branch has each merged task once, no other, and nothing is left over.
func (s *sim) checkEnd() {
	history := s.git.history(s.git.branch)
	for _, t := range s.run.Tasks {
		commits := count(history, func(id core.Commit) bool { return s.git.commits[id].task == t.ID })
		s.require(
			commits == count([]*core.Task{t}, func(t *core.Task) bool { return t.Merged != nil }),
			"once",
			"%s is %s, with %d commits",
			t.ID,
			t.Stage,
			commits,
		)
		s.require(t.Stage.Ended(), "ends", "%s is %s in a settled run", t.ID, t.Stage)
	}
	for _, owner := range s.run.KeptWorkspaces() {
		delete(s.git.workspaces, owner)
	}
	left := len(s.git.workspaces) + len(s.run.Queue) + len(s.run.Messages) + len(s.run.Subscriptions) + len(s.disk.open)
	idle := false
	s.worker.with(func() { idle = s.worker.sessions == 0 && !s.worker.needsRest })
	s.require(left == 0 && idle, "ends", "a settled run leaves something behind")
}

func (s *sim) live() (state string, plans []string) {
	s.must(s.engine.View(trace, func(r *core.Run) error {
		state, plans = marshal(r), derived(r)
		return nil
	}))
	return state, plans
}

// derived is what a run works out from its index, which a snapshot does not hold.
func derived(r *core.Run) (list []string) {
	for _, desired := range r.DesiredEffects() {
		list = append(list, desired.Key)
	}
	for _, t := range r.CriticalPath() {
		list = append(list, string(t.ID))
	}
	return append(list, marshal(r.InboxEntries()))
}

func (s *sim) restore() *core.Run {
	state, plans := s.live()
	r := core.New(trace)
	s.must(json.Unmarshal([]byte(state), r))
	s.require(
		slices.Equal(plans, derived(r)),
		"fold",
		"a restored run has %q where the live one has %q",
		derived(r),
		plans,
	)
	s.require(marshal(s.run) == state, "fold", "the log does not give the live state")
	return r
}

// checkFold: the log, and a snapshot with the rest of the log, give the live state.
func (s *sim) checkFold() {
	state, _ := s.live()
	s.require(marshal(s.run) == state, "fold", "the log does not give the live state")
	s.require(
		s.restored == nil || marshal(s.restored) == state,
		"fold",
		"a snapshot and the rest of the log do not give the live state",
	)
}

func count[T any](list []T, match func(T) bool) (n int) {
	for _, v := range list {
		if match(v) {
			n++
		}
	}
	return n
}
