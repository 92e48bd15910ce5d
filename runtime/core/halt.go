package core

// This file has the causes of a halt, and carries out a person's answer to one. The rules that open a halt are those
// of its cause, such as attemptRules and outageRules.

// HaltCause is why something is halted.
type HaltCause string

// The causes of a halt.
const (
	HaltRejected HaltCause = "rejected"  // A task's latest attempt was rejected. Its Rejection says why.
	HaltGaveUp   HaltCause = "gave_up"   // An agent reported that it could not finish.
	HaltSilent   HaltCause = "silent"    // An agent made no closing call, even after reminders.
	HaltCrashed  HaltCause = "crashed"   // An agent was restarted too often.
	HaltTurns    HaltCause = "turns"     // An agent or a task has used up limits.turns.
	HaltBadPlans HaltCause = "bad_plans" // The planner submitted too many invalid plans.
	HaltProvider HaltCause = "provider"  // A provider is unavailable, or the worker that runs it is gone.
	HaltMachine  HaltCause = "machine"   // Agents cannot work on this machine.
	HaltJob      HaltCause = "job"       // A job could not be done.
	HaltFinal    HaltCause = "final"     // The final review found a fault.
)

// Reassignable reports whether the retry of a halt may name another agent.
func (c HaltCause) Reassignable() bool { return c != HaltMachine && c != HaltJob && c != HaltFinal }

// TaskHalted records that a task waits for a halt in the inbox to be answered. It changes no state, and exists so that
// agents can subscribe to it.
type TaskHalted struct {
	Why string `json:"why"`
}

func (TaskHalted) apply(*Run, Event) {}

// haltRules carry out a person's answer to a halt.
type haltRules struct {
	*decision
	inbox       *inboxRules
	mail        *mailRules
	agents      *agentRules
	tasks       *taskRules
	lifecycle   *lifecycleRules
	planning    *planningRules
	attempts    *attemptRules
	final       *finalRules
	outages     *outageRules
	permissions *permissionRules
	testers     *testerRules
	chat        *chatRules
}

// answer implements [answerer].
func (h *haltRules) answer(item *Item, ans Answer) (func(), error) {
	t := h.run.Task(item.Task)
	a := h.run.Agent(item.Agent)
	if t != nil && ans.Option != Abort && ans.Option != Retry {
		if err := requireUnmerged(h.run, t); err != nil {
			return nil, err
		}
	}
	switch {
	case ans.Agent != "" && !item.Cause.Reassignable():
		return nil, Invalidf("this halt is no one agent's, so there is none to replace: retry without naming one")
	case ans.Option == Abort:
		return func() { h.lifecycle.end(Failed, item.Title) }, nil
	case ans.Option == Skip:
		return func() { h.skip(t) }, nil
	case ans.Option == Edit:
		return h.edit(t, item, ans)
	case ans.Option == Accept && t == nil: // A halt with no task offers Accept only in the final review.
		return func() { h.final.override(item, ans) }, nil
	case ans.Option == Accept && a != nil && a.Role.writesTests():
		return func() { h.testers.proceedWithout(a, item, ans) }, nil
	case ans.Option == Accept:
		return func() { h.override(t, item, ans) }, nil
	case item.Cause == HaltFinal: // After a fault in the final review, both Retry and Replan go to the planner.
		return func() {
			h.amendRun("On the final review", ans.Text)
			h.planning.start(PlanningRound{Cause: ForFinal, Text: item.Detail})
		}, nil
	case ans.Option == Replan:
		return func() {
			h.amendRun("Asked to plan task "+string(t.ID)+" again", ans.Text)
			h.planning.replan(t, item.Title+"\n"+item.Detail)
		}, nil
	}
	// The only option left is Retry.
	choice, err := h.run.Settings.chooseWithModel(ans.Agent, ans.Model, ans.Effort)
	switch {
	case err != nil || choice.backend == nil:
		// There is no backend to check.
	case item.Cause == HaltProvider:
		err = h.run.checkMove(item.Provider, *choice.backend)
	case a != nil:
		err = h.run.checkServes(h.run.Moves.resolve(*choice.backend), a.Name)
	}
	if err != nil {
		return nil, err
	}
	return func() {
		h.advise(item.Task, ans.Text)
		h.retry(item, choice)
	}, nil
}

// advise passes on what a person says with a retry. A conversation has no assignment to amend, so there the advice is
// the next message.
func (h *haltRules) advise(task TaskID, advice string) {
	a := ChatAgent(h.run)
	if a != nil && advice != "" {
		h.chat.say(a, advice, nil)
		return
	}
	h.amend(task, "On retrying", advice)
}

// retry continues whatever an item has halted.
func (h *haltRules) retry(item *Item, choice agentChoice) {
	t, a := h.run.Task(item.Task), h.run.Agent(item.Agent)
	switch {
	case item.Cause == HaltJob:
		h.emitForTaskID(item.Task, JobRetried{Job: item.Job})
	case item.Cause == HaltMachine:
		h.outages.resumeMachine()
	case item.Cause == HaltProvider:
		h.outages.resumeProvider(item.Provider, choice.backend)
	case a == nil || (a.Role.Writes() && a != ChatAgent(h.run)):
		// The halt is a rejected attempt's, which names no agent, or an executor's. The task gets a new attempt.
		h.retryTask(t, choice)
	default:
		h.resumeAgent(a, t, choice)
	}
}

// resumeAgent lets a halted agent continue from where it stopped. The task is nil for an agent that has none.
func (h *haltRules) resumeAgent(a *Agent, t *Task, choice agentChoice) {
	if t != nil {
		h.emitForTask(t, TaskRetried{})
	}
	if a == ChatAgent(h.run) && choice.backend != nil {
		h.emitForAgent(a, ChatMoved{Backend: *choice.backend})
	}
	h.emitForAgent(a, AgentResumed{Backend: valueOr(choice.backend, a.Backend)})
	// A planner whose plan is approved only waits for events, and has no work to resume.
	onlyWaitsForEvents := a.Role.plans() && h.run.Round == nil
	if !onlyWaitsForEvents {
		h.agents.requestPrompt(a, Resumption)
	}
}

// edit changes a halted task's checks, scope or criteria. If the task was halted because its work was rejected for a
// fault of its own, that work is judged again without another turn of the executor. Otherwise the task gets a new
// attempt.
func (h *haltRules) edit(t *Task, item *Item, ans Answer) (func(), error) {
	if ans.Edit == nil || ans.Edit.Install != nil || ans.Edit.Setup != nil {
		return nil, Invalidf("edit takes the task's new `checks`, `scope` or `criteria`, and nothing else")
	}
	spec := t.TaskSpec
	spec.Verification = valueOr(ans.Edit.Checks, spec.Verification)
	spec.Scope = valueOr(ans.Edit.Scope, spec.Scope)
	spec.Criteria = valueOr(ans.Edit.Criteria, spec.Criteria)
	if err := h.run.validator().task(spec); err != nil {
		return nil, err
	}
	return func() {
		h.emitForTask(t, TaskUpdated{Spec: spec})
		h.amend(t.ID, "Edited the task", ans.Text)
		if last := t.Attempt(); item.Cause == HaltRejected && last.rejectedForOwnFault() {
			h.emitForTask(t, TaskRetried{})
			h.attempts.submit(t, AttemptSubmitted{Report: last.Report, TimedOut: last.TimedOut})
		} else {
			h.retryTask(t, agentChoice{})
		}
	}, nil
}
