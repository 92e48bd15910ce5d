package core

const (
	// maxPrestarted is the most processes that are started early.
	maxPrestarted = 24
	// prestartedBeforePlan is the most executors that are started while the first plan is still being made.
	prestartedBeforePlan = 4
)

// prestarter predicts which agents will be created next, so that their processes are ready when their turn comes.
//
// An agent's id is known before the agent is created, and so is the key of its process. When the agent is created, the
// process that was started early simply keeps running under that key. Until then it gets no prompt, so it spends
// nothing, and the log does not mention it.
type prestarter struct {
	run *Run
}

func newPrestarter(run *Run) prestarter { return prestarter{run: run} }

// expectedAgent is an agent that has not been created yet, with the number of its task.
type expectedAgent struct {
	id         AgentID
	baseID     string
	name       string
	role       Role
	backend    Backend
	taskNumber int
}

// agent returns the agent as it will be created. An Agent is large, so it is built only where it is needed.
func (e *expectedAgent) agent() Agent {
	return Agent{ID: e.id, BaseID: e.baseID, Name: e.name, Role: e.role, Backend: e.backend}
}

// appendEffects adds the processes to start early.
func (p prestarter) appendEffects(list []DesiredEffect) []DesiredEffect {
	run := p.run
	mayStartAgents := !run.State.Ended() && run.maySpend() && run.Inbox.machineHalt() == nil
	if !mayStartAgents || ChatAgent(run) != nil {
		return list
	}
	room := p.room()
	for _, next := range p.expectedAgents() {
		a := next.agent()
		available := run.Inbox.providerHalt(a.Backend.Provider) == nil && !needsNoProcess(run, &a)
		if room > 0 && available {
			key := newEffectBuilder(run).processKey(&a, a.Launch)
			list = append(list, DesiredEffect{Key: key, Effect: func() Effect { return p.process(next) }})
			room--
		}
	}
	return list
}

// process returns the effect that starts an expected agent. An executor's workspace has the name that its task will
// use.
func (p prestarter) process(next *expectedAgent) Effect {
	builder := newEffectBuilder(p.run)
	a := next.agent()
	workspace := builder.temporaryWorkspace(&a, p.run.Tip.Commit)
	if a.Role.Writes() {
		workspace.Owner = taskOwner(p.run.Trace, next.taskNumber)
		workspace.BelongsToTask = true
	}
	return builder.process(&a, a.Launch, workspace)
}

// expectedAgents lists the next reviewers of the active tasks, the executors of the next tasks, and the first
// guardians.
func (p prestarter) expectedAgents() (list []*expectedAgent) {
	run := p.run
	steps := run.Settings.Workflow.Steps
	for _, t := range run.active {
		hasNoAttemptYet := t.NextWorkspace != nil // The task has just started, and no attempt has taken its workspace.
		if hasNoAttemptYet || t.Stage == TaskMerging || len(t.items) > 0 {
			continue
		}
		if next := t.Attempt().Step + 1; next < len(steps) && !steps[next].Role.Writes() {
			list = append(list, p.reviewers(steps[next], t.Number)...)
		}
	}
	for _, t := range p.nextTasks() {
		name, backend := run.executorFor(t, firstStep)
		list = append(list, p.expect(name, t.Number, backend))
	}
	isPlanning := run.Round != nil
	allStarted := !isPlanning && run.unfinished == len(run.active)
	guardianStarted := run.Final != nil && (len(run.live) > 0 || len(run.Final.Reviews) > 0)
	if guards := run.guards(); len(guards) > 0 && allStarted && !guardianStarted {
		const noTaskNumber = 0
		list = append(list, p.reviewers(guards[0], noTaskNumber)...)
	}
	return list
}

func (p prestarter) reviewers(step Step, taskNumber int) (list []*expectedAgent) {
	for _, name := range step.Agents {
		list = append(list, p.expect(name, taskNumber, p.run.backendOf(name)))
	}
	return list
}

// expect describes the next agent that would be created from a profile for a task, without adding it to the run.
func (p prestarter) expect(name string, taskNumber int, backend Backend) *expectedAgent {
	next := &expectedAgent{name: name, role: p.run.Settings.Profiles[name].Role, backend: backend, taskNumber: taskNumber}
	next.baseID, next.id = p.run.nextID(name, taskNumber)
	return next
}

// nextTasks returns the tasks that are likely to start next: those that wait only for room, or for tasks that are in
// progress. Before there is a plan, it returns placeholders for the plan's first few tasks.
func (p prestarter) nextTasks() (next []*Task) {
	limit := p.run.Settings.Limits.Parallel
	if len(p.run.Tasks) == 0 {
		for n := range min(limit, prestartedBeforePlan) {
			next = append(next, &Task{Number: n + 1})
		}
		return next
	}
	seen := map[*Task]bool{}
	consider := func(tasks []*Task) {
		for _, t := range tasks {
			// Tasks take at most half of the processes that are started early, which leaves the rest for other agents.
			if len(next) == min(limit, maxPrestarted/2) {
				return
			}
			startsSoon := t.Stage == TaskPending && t.unstartedDependencies == 0 && t.Started.IsZero()
			// A task that continues another agent's session cannot use a process that was started early.
			if startsSoon && t.Continues == "" && !seen[t] {
				seen[t], next = true, append(next, t)
			}
		}
	}
	consider(p.run.ready)
	for _, t := range p.run.active {
		consider(t.dependents)
	}
	return next
}

// agentWorkspaces returns how many workspaces the agents of a run should need. Each task in progress needs one for its
// executor and one for its reviewer, and one more is for an agent with no task. The executors of the next tasks get one
// each too, unless the run has a setup command, which would have to run in each of those.
func (p prestarter) agentWorkspaces() int {
	parallel := p.run.Settings.Limits.Parallel
	workspaces := 2*parallel + 1
	if p.run.setupCommand() == "" {
		workspaces += parallel
	}
	return workspaces
}

// room returns how many agents can be started early without exceeding the number of workspaces that the run should
// need.
func (p prestarter) room() int {
	// Each active task has a workspace for its executor. Every other agent has one of its own.
	otherAgents := filter(p.run.live, func(a *Agent) bool { return !a.Role.Writes() })
	inUse := len(p.run.active) + len(otherAgents)
	return min(p.agentWorkspaces()-inUse, maxPrestarted)
}

// PrestartChat returns the process that will take a conversation's next message. DesiredEffects does not list it while
// the conversation waits, so the caller starts it when the person begins to type. It reports false if it is not the
// person's turn, or if the provider must be waited for a long time.
func PrestartChat(r *Run) (DesiredEffect, bool) {
	if r.State != Waiting || !isPersonsTurn(r) {
		return DesiredEffect{}, false
	}
	a, b := ChatAgent(r), newEffectBuilder(r)
	effect := b.keepRunning(a)
	return effect, !needsNoProcess(r, a)
}
