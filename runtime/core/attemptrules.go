package core

import (
	"fmt"
	"slices"

	"github.com/muster/muster/runtime/policy"
)

// attemptRules take an attempt through the steps of the workflow: start, submit, inspect, check, review, merge queue.
// rejection.go has what they do when a step rejects it.
type attemptRules struct {
	*decision
	inbox         *inboxRules
	jobs          *jobRules
	agents        *agentRules
	tasks         *taskRules
	lifecycle     *lifecycleRules
	planning      *planningRules
	reviews       *reviewRules
	proofs        *proofRules
	testers       *testerRules
	reproductions *reproductionRules
}

// start starts a task's next attempt, at a step whose agents change files. The current executor makes the attempt,
// unless the step or a person's choice calls for another.
func (r *attemptRules) start(t *Task, step int) {
	r.tasks.stopJudging(t)
	name, backend := r.run.executorFor(t, step)
	a := t.Executor()
	keepsExecutor := a != nil && a.Name == name && (a.Backend.same(backend) || r.run.isFallbackFor(a, backend))
	if !keepsExecutor {
		if a != nil {
			r.agents.end(a)
		}
		var predecessor *Agent
		if len(t.Attempts) == 0 {
			predecessor = r.run.Agent(t.Continues)
		}
		a = r.agents.create(AgentCreated{Name: name, Parent: t.Parent, Backend: backend}, t, predecessor)
	}
	r.handOverFiles(t)
	r.emitForAgent(a, AttemptStarted{Attempt: len(t.Attempts) + 1, Step: step})
	r.agents.requestPrompt(a, Assignment)
}

// handOverFiles puts a tester's or a reviewer's files into the workspace for the next attempt. It does nothing if the
// workspace may hold edits that the last attempt lacks, since those would be lost.
func (r *attemptRules) handOverFiles(t *Task) {
	if t.NextWorkspace != nil {
		return // The task has just started, so no earlier attempt was made in this workspace.
	}
	last := t.Attempt()
	if last.NextFiles != "" && last.matchesWorkspace() {
		r.emitForTask(t, TaskRebased{Base: last.Base, Files: last.NextFiles})
	}
}

// executorClosed acts on an executor that has reported and is between turns. A message can reach an executor while its
// attempt is being judged. If the executor then changes its files, they become a new attempt.
func (r *attemptRules) executorClosed(a *Agent) {
	t := r.run.Task(a.Task)
	attempt := t.Attempt()
	// An attempt whose report gave up is judged only if a person has asked for that. They are not asked again.
	givingUpWasAccepted := attempt.Stage != TaskRunning && attempt.Report.gaveUp()
	switch {
	case a.Report.gaveUp() && !givingUpWasAccepted:
		r.agents.halt(a, HaltGaveUp, a.Name+" could not finish", a.Report.Describe())
	case attempt.Stage == TaskRunning:
		r.submit(t, AttemptSubmitted{Report: a.Report})
	case attempt.Work != nil && !attempt.matchesWorkspace():
		r.emitForAgent(a, AttemptStarted{Attempt: len(t.Attempts) + 1, Step: attempt.Step})
		r.submit(t, AttemptSubmitted{Report: a.Report})
	}
}

// submit starts the judging of a task's work. If the last turn did not commit the workspace, a job does that first.
func (r *attemptRules) submit(t *Task, submitted AttemptSubmitted) {
	endsConversation := chatPhaseOfTask(r.run, t.ID) == Reporting
	r.tasks.stopJudging(t)
	r.emitForTask(t, submitted)
	r.agents.cancelTurn(t.Executor())
	if endsConversation {
		// The tester starts only now, because a conversation has no goal to write tests from until it is submitted.
		r.testers.start(t)
	}
	if t.Attempt().Work == nil {
		r.jobs.start(t, Job{Snapshot: &SnapshotJob{Workspace: r.run.workspaceSpec(t)}})
		return
	}
	r.inspect(t)
}

// inspect rejects a submitted attempt that leaves its scope, breaks a [policy.Rule], or still has conflict markers.
// Otherwise it starts the checks.
func (r *attemptRules) inspect(t *Task) {
	// If the attempt must wait for its tester or for an overlay, inspect is called again afterwards.
	ready := r.testers.prepareFiles(t)
	if !ready {
		return
	}
	work := t.Attempt().Work
	if outside := OutOfScope(t.Scope, t.ownChanges(work)); len(outside) > 0 {
		summary := fmt.Sprintf("Changed outside the task's scope: %s. The scope is %s. "+
			"Undo those changes, or call request_scope if the task needs them.", shortList(outside), shortList(t.Scope))
		r.reject(t, Rejection{By: ByScope, Summary: summary}, r.onFail(t))
		return
	}
	if broken := r.brokenRules(t, work); len(broken) > 0 {
		onFail := r.onFail(t)
		needsPerson := func(f policy.Finding) bool { return !f.Rule.ExecutorCanMend() }
		if slices.ContainsFunc(broken, needsPerson) {
			onFail = FailAsk
		}
		r.reject(t, Rejection{By: ByRule, Summary: broken[0].String(), Rules: broken}, onFail)
		return
	}
	if len(work.Unresolved) > 0 {
		summary := "Conflict markers remain in " + shortList(work.Unresolved) + "."
		r.reject(t, Rejection{By: ByCheck, Summary: summary}, r.onFail(t))
		return
	}
	r.check(t)
}

// onFail returns what the workflow says should follow a rejection at the attempt's current step.
func (r *attemptRules) onFail(t *Task) OnFail {
	return r.run.Settings.Workflow.Steps[t.Attempt().Step].OnFail
}

// brokenRules lists the policy's rules that the work breaks. It leaves out what a person has accepted, and what the
// approved plan said the task would do.
func (r *attemptRules) brokenRules(t *Task, work *Snapshot) []policy.Finding {
	findings := slices.Clone(work.Findings)
	protected := slices.Concat(r.run.Settings.protectedPaths(), r.run.Checkout.hookFiles())
	for _, c := range work.Changes {
		if policy.Protected(protected, c.Path) {
			finding := policy.Finding{Rule: policy.ProtectedPath, Path: c.Path, Detail: "changes a protected path"}
			findings = append(findings, finding)
		}
	}
	return filter(findings, func(f policy.Finding) bool {
		accepted := slices.ContainsFunc(t.Accepted, func(other policy.Finding) bool { return sameFinding(f, other) })
		if accepted {
			return false
		}
		foreseen := t.Approved && policy.Foreseen(f, t.text(), t.Scope)
		return !foreseen
	})
}

func sameFinding(a, b policy.Finding) bool {
	return a.Rule == b.Rule && a.Path == b.Path && a.Detail == b.Detail && slices.Equal(a.Tests, b.Tests)
}

// check runs the task's checks on its attempt. They are left for later if the next step is another executor's.
func (r *attemptRules) check(t *Task) {
	attempt, steps := t.Attempt(), r.run.Settings.Workflow.Steps
	if next := attempt.Step + 1; next < len(steps) && steps[next].Role.Writes() {
		r.nextStep(t)
		return
	}
	started := r.jobs.check(t, OnAttempt, attempt.Work.Point, r.run.checksOf(t))
	if !started {
		r.checked(t, nil)
	}
}

// checked acts on the results of an attempt's checks. There are none if every check had already passed on its tree.
func (r *attemptRules) checked(t *Task, results []CheckResult) {
	failed := failures(results)
	if len(failed) == 0 {
		// The commands with which reviewers have shown faults come next, if there are any. The proof follows those.
		started := r.reproductions.start(t)
		if !started {
			r.proofs.start(t)
		}
		return
	}
	work := t.Attempt().Work
	why := Rejection{By: ByCheck, Summary: failed[0].Headline() + ".", Checks: failed, Hints: slices.Clone(work.Notes)}
	if len(work.Ignored) > 0 {
		why.Hints = append(why.Hints, "Checks run in a clean checkout, without these files of the workspace's, "+
			"which git ignores: "+shortList(work.Ignored)+".")
	}
	if slices.Contains(commandsOf(failed), hookPrefix+CommitMsgHook) {
		why.Hints = append(why.Hints, "The repository's commit-msg hook refused this message. Give another as "+
			"commit_message in your report:\n"+commitMessage(r.run, t))
	}
	r.reject(t, why, r.onFail(t))
}

// nextStep takes an attempt that has passed its step to the next one, or to the merge queue after the last.
func (r *attemptRules) nextStep(t *Task) {
	steps, next := r.run.Settings.Workflow.Steps, t.Attempt().Step+1
	switch {
	case next == len(steps):
		r.emitForTask(t, MergeQueued{})
	case steps[next].Role.Writes():
		r.start(t, next)
	default:
		r.emitForTask(t, TaskStepped{Step: next})
		r.reviews.start(steps[next], t)
	}
}
