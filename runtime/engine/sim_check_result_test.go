package engine_test

import (
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
)

// resultChecker judges what is merged, and what a run calls done, against the evidence.
type resultChecker struct {
	*sim
	// accepted holds the tasks whose present attempt the person has accepted. It may also hold wholeRun.
	accepted map[core.TaskID]bool
	// everAccepted holds the tasks of which the person has accepted any attempt.
	everAccepted map[core.TaskID]bool
}

// wholeRun stands in place of a task's id for the run as a whole, or for all of its tasks.
const wholeRun core.TaskID = ""

// pass says that a command has passed on a tree.
type pass struct {
	tree    core.Tree
	command string
}

// approval says that an agent has approved a tree. The task may be wholeRun.
type approval struct {
	task  core.TaskID
	tree  core.Tree
	agent string
}

// excuse says that a person has let a command fail. The task may be wholeRun.
type excuse struct {
	task    core.TaskID
	command string
}

// evidence is what really happened, as the simulated checks, reviewers and person know it.
type evidence struct {
	passed   map[pass]bool
	approved map[approval]bool
	excused  map[excuse]bool
	// allowed holds the commands that the person has allowed.
	allowed map[string]bool
	// experiments holds the results of the proof jobs, by the tree of the attempt.
	experiments map[core.Tree][]*core.ProofResult
}

func newEvidence() evidence {
	return evidence{
		passed:      map[pass]bool{},
		approved:    map[approval]bool{},
		excused:     map[excuse]bool{},
		allowed:     map[string]bool{},
		experiments: map[core.Tree][]*core.ProofResult{},
	}
}

// checkEvent judges an event against the run as it was just before.
func (s *resultChecker) checkEvent(e core.Event) {
	t := s.run.Task(e.Task)
	switch fact := e.Data.(type) {
	case core.ItemAnswered:
		s.require(e.Actor == ada, "inbox", "%s answered %s", e.Actor, fact.Item)
		s.noteAnswer(s.run.Item(fact.Item), fact.Option)
	case core.AttemptStarted:
		delete(s.accepted, e.Task)
	case core.RunRevised:
		delete(s.accepted, wholeRun)
	case core.JobStarted:
		if fact.Advance != nil {
			s.checkAdvance(fact.Advance)
		}
	case core.TaskMerged:
		s.require(s.git.onBranch(fact.Commit), "once", "%s counts as merged and is not on the branch", t.ID)
	case core.TaskEnded:
		if fact.Status == core.TaskDone && t.Merged == nil {
			work := t.Attempt().Work.Commit
			s.require(len(s.git.changed(work)) == 0, "once", "%s is done and its change is not merged", t.ID)
			s.checkReviewed(t, work)
		}
	case core.RunEnded:
		if fact.State == core.Done && !s.accepted[wholeRun] {
			s.checkDone()
		}
	}
}

// noteAnswer records what the person has allowed, waived or accepted with an answer.
func (s *resultChecker) noteAnswer(item *core.Item, option core.Option) {
	s.reached[string(item.Cause)]++
	s.reached[string(option)]++
	switch option {
	case core.Allow, core.Always:
		if item.Request != nil {
			s.allowed[item.Request.Command] = true
		}
	case core.Waive:
		for _, command := range item.Commands {
			s.excused[excuse{wholeRun, command}] = true
		}
	case core.Accept:
		s.accepted[item.Task], s.everAccepted[item.Task] = true, true
		var rejection *core.Rejection
		if t := s.run.Task(item.Task); t != nil {
			rejection = t.Attempt().Rejection
		} else {
			rejection = s.run.Final.Fault
		}
		if rejection == nil {
			return
		}
		for _, failed := range rejection.Checks {
			command := failed.Command
			s.excused[excuse{item.Task, command}] = true
			if slices.Contains(s.run.Checks, command) || failed.Setup {
				s.excused[excuse{wholeRun, command}] = true
			}
		}
	}
}

// checkAdvance requires that the branch moves only over commits that were checked and reviewed.
func (s *resultChecker) checkAdvance(job *core.AdvanceJob) {
	for id := job.To; id != job.From; id = s.git.commits[id].parent {
		c := s.git.commits[id]
		s.require(slices.Contains(job.Tasks, c.task), "checked", "the branch would take %s, which is no candidate's", id)
		t := s.run.Task(c.task)
		isDeferred := func(command string) bool { return slices.Contains(s.run.Deferred, command) }
		required := slices.DeleteFunc(slices.Clone(s.run.Checks), isDeferred)
		s.checkPassed(t.ID, c.files.id(), slices.Concat(t.Verification, required))
		s.checkReviewed(t, c.work)
		s.checkProved(t, c.work)
		for _, path := range s.git.changed(id) {
			content := c.files[slices.Index(paths[:], path)]
			isTestersFile := t.Tests != nil && slices.Contains(t.Tests.Paths, path)
			mayChange := policy.InScope(t.Scope, path) || isTestersFile
			s.require(mayChange, "rules", "%s changes %s, outside its scope", t.ID, path)
			forbidden := content == secret || content == conflictMarker || slices.Contains(s.run.Settings.Protected, path)
			s.require(!forbidden || s.everAccepted[t.ID], "rules", "%s puts %q in %s", t.ID, content, path)
		}
	}
}

// checkPassed requires that each command has passed on a tree, unless the person has let it fail.
func (s *resultChecker) checkPassed(task core.TaskID, tree core.Tree, commands []string) {
	for _, command := range commands {
		isExcused := s.excused[excuse{wholeRun, command}] || s.excused[excuse{task, command}]
		s.require(s.passed[pass{tree, command}] || isExcused, "checked", "%s of %q never passed on %s", command, task, tree)
	}
}

// checkReviewed requires that each of the workflow's reviewers has approved an attempt, unless the person accepted it.
func (s *resultChecker) checkReviewed(t *core.Task, work core.Commit) {
	for _, step := range s.run.Settings.Workflow.Steps {
		for _, name := range step.Agents {
			needsApproval := !step.Role.Writes() && !s.accepted[t.ID]
			approved := s.approved[approval{t.ID, s.git.point(work).Tree, name}]
			s.require(approved || !needsApproval, "reviewed", "%s never approved %s of %s", name, work, t.ID)
		}
	}
}

// checkProved requires that work is merged without a flag only if its tests failed on the old code. It also requires
// that the work includes its tester's tests.
func (s *resultChecker) checkProved(t *core.Task, work core.Commit) {
	if s.everAccepted[t.ID] {
		return
	}
	hasCommands := slices.ContainsFunc(slices.Concat(t.Verification, s.run.Checks), func(command string) bool {
		return !slices.Contains(s.run.Waived, command) && !slices.Contains(s.run.Deferred, command)
	})
	testsNoticed := slices.ContainsFunc(s.experiments[s.git.point(work).Tree], func(r *core.ProofResult) bool {
		return len(r.FailedOnOldCode) > 0 && (r.OldChecksFailure == nil || slices.Contains(t.Flags, core.TestsChanged))
	})
	proof := core.ProofOf(s.run, t)
	isOrdinaryTask := t.Kind == ""
	needsProof := s.run.Settings.Proof && hasCommands && isOrdinaryTask
	s.require(!needsProof || testsNoticed || proof.State == core.ProofUnproven,
		"proof", "%s is merged as %s, and no test failed without it", t.ID, proof.State)
	// A conversation's task has no tester, because it has no criteria to write tests from. The core gives that
	// task an objective with these words.
	fromChat := strings.Contains(t.Objective, "in a conversation")
	if s.run.Settings.Workflow.Tester == "" || !isOrdinaryTask || fromChat {
		return
	}
	s.require(t.Tests != nil && t.Tests.Settled, "tester", "%s is merged before its tester has finished", t.ID)
	attempt := t.Attempt()
	disputesTests := attempt.Report != nil && attempt.Report.WrongTests != ""
	if attempt.Base == t.Tests.Base && !disputesTests {
		i := slices.Index(paths[:], testPath)
		hasTestersFile := s.git.commits[work].files[i] == s.git.commits[t.Tests.Commit].files[i]
		s.require(len(t.Tests.Paths) == 0 || hasTestersFile, "tester", "%s is merged without its tester's file", t.ID)
		s.checkPassed(t.ID, s.git.point(work).Tree, t.Tests.Commands)
	}
}

// checkDone requires that every task has ended. If any is done, the final tree must have passed the checks of the run
// and of the tasks that are done, and the guardian must have approved it if the run needs one.
func (s *resultChecker) checkDone() {
	w, tip := s.run.Settings.Workflow, s.run.Tip.Tree
	for _, t := range s.run.Tasks {
		s.require(t.Stage.Ended(), "ends", "the run is done and %s is %s", t.ID, t.Stage)
		if t.Stage == core.TaskDone {
			s.checkPassed(t.ID, tip, slices.Concat(t.Verification, s.run.Checks))
			noGuardian := len(w.Guards) == 0 || (w.SkipsGuardsForOneTask && count(s.run.Tasks, s.isSeparateTask) <= 1)
			approved := s.approved[approval{wholeRun, tip, "guardian"}]
			s.require(noGuardian || approved, "reviewed", "the guardian never approved %s", tip)
		}
	}
}

// isSeparateTask reports whether a task counts when the workflow skips the guardian for a single task. A revision of
// another task does not count. Nor does a conversation that went to the planner, unless its task is done.
func (s *resultChecker) isSeparateTask(t *core.Task) bool {
	chat := s.run.Chat
	wentToPlanner := chat != nil && chat.Phase == core.HandedOver && chat.Task == t.ID && t.Stage != core.TaskDone
	return t.Revises == "" && !wentToPlanner
}

// checkAllowed requires that a check which an agent made up runs only with permission.
func (s *resultChecker) checkAllowed(command string) {
	if !strings.HasPrefix(command, "risky") { // The simulated agents give this prefix to each command that they make up.
		return
	}
	allowed := s.allowed[command] || s.run.Settings.Permissions.Default == policy.Allow
	s.require(allowed, "permission", "%s runs, and nobody allowed it", command)
}

// checkKept requires that a workspace is refilled or freed only when a commit has its files.
func (s *resultChecker) checkKept(w *checkout) {
	s.require(w == nil || s.git.committed[w.files], "work", "uncommitted work is thrown away")
}
