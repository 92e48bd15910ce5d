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

// expectedAgent is an agent that has not been created yet, with the number of its task.
type expectedAgent struct {
	*Agent
	taskNumber int
}

// effects returns the processes to start early.
func (p prestarter) effects() (list []DesiredEffect) {
	run := p.run
	if run.State.Ended() || ChatAgent(run) != nil || !run.maySpend() || run.Inbox.machineHalt() != nil {
		return nil
	}
	room := p.room()
	for _, next := range p.expectedAgents() {
		available := run.Inbox.providerHalt(next.Backend.Provider) == nil && !needsNoProcess(run, next.Agent)
		if len(list) < room && available {
			workspace := func() WorkspaceSpec { return p.workspace(next) }
			list = append(list, effectBuilder(p).keepRunning(next.Agent, workspace))
		}
	}
	return list
}

func (p prestarter) workspace(next expectedAgent) WorkspaceSpec {
	spec := effectBuilder(p).temporaryWorkspace(next.Agent, p.run.Tip.Commit)
	if next.Role.Writes() {
		spec.Owner, spec.Kept = taskOwner(p.run.Trace, next.taskNumber), true
	}
	return spec
}

// expectedAgents lists the next reviewers of the active tasks, the executors of the next tasks, and the first
// guardians.
func (p prestarter) expectedAgents() (list []expectedAgent) {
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
		name, backend := run.executorFor(t, 0)
		list = append(list, p.expect(name, t.Number, backend))
	}
	isPlanning := run.Round != nil
	allStarted := !isPlanning && run.unfinished == len(run.active)
	guardianStarted := run.Final != nil && (len(run.live) > 0 || len(run.Final.Reviews) > 0)
	if guards := run.guards(); len(guards) > 0 && allStarted && !guardianStarted {
		list = append(list, p.reviewers(guards[0], 0)...)
	}
	return list
}

func (p prestarter) reviewers(step Step, taskNumber int) (list []expectedAgent) {
	for _, name := range step.Agents {
		list = append(list, p.expect(name, taskNumber, p.run.backendOf(name)))
	}
	return list
}

func (p prestarter) expect(name string, taskNumber int, backend Backend) expectedAgent {
	a := &Agent{Name: name, Role: p.run.Settings.Profiles[name].Role, Backend: backend}
	a.BaseID, a.ID = p.run.nextID(name, taskNumber)
	return expectedAgent{Agent: a, taskNumber: taskNumber}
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

// agentWorkspaces returns how many workspaces the agents of a run should need: one for the executor and one for the
// reviewer of each task that is at work, and one more. The executors of the next tasks get one each too, unless every
// workspace costs a setup.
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
	inUse := len(p.run.active) + len(filter(p.run.live, func(a *Agent) bool { return !a.Role.Writes() }))
	return min(p.agentWorkspaces()-inUse, maxPrestarted)
}

// PrestartChat returns the process that will take a conversation's next message. It reports false unless it is the
// person's turn. The state alone never calls for this effect: it is for the time in which the person types.
func PrestartChat(r *Run) (DesiredEffect, bool) {
	if r.State != Waiting || !isPersonsTurn(r) {
		return DesiredEffect{}, false
	}
	a, b := ChatAgent(r), effectBuilder{run: r}
	return b.keepRunning(a, func() WorkspaceSpec { return b.workspaceOf(a) }), !needsNoProcess(r, a)
}
