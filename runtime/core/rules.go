package core

import "sync"

// rules holds the rules of every subject, for one decision. A command's decide method receives it.
//
// The rules of one subject can call those of another only through a field that newRules fills in. Each type's fields
// therefore list all the other rules that it calls.
type rules struct {
	*decision

	// These are the basic operations, which the others use.
	inbox         inboxRules
	jobs          jobRules
	mail          mailRules
	subscriptions subscriptionRules
	agents        agentRules
	tasks         taskRules
	lifecycle     lifecycleRules

	// These take a goal to a result, in this order.
	chat       chatRules
	planning   planningRules
	baseline   baselineRules
	scheduling schedulingRules
	attempts   attemptRules
	reviews    reviewRules
	merging    mergeRules
	final      finalRules

	// These find out whether an attempt's tests would have noticed a fault.
	proofs        proofRules
	trials        trialRules
	testers       testerRules
	reproductions reproductionRules

	// These keep agents working, and ask a person when they cannot.
	turns       turnRules
	closing     closingRules
	outages     outageRules
	providers   providerRules
	budget      budgetRules
	permissions permissionRules
	questions   questionRules
	halts       haltRules

	// These take a result to a pull request, and bring back what CI and reviewers say about it.
	pull     pullRules
	feedback feedbackRules
}

// idleRules keeps rules for reuse, because building them takes longer than deciding most commands. Their only state is
// their decision, which [Run.Decide] empties after each command.
var idleRules = sync.Pool{New: func() any { return newRules(new(decision)) }}

func newRules(d *decision) *rules {
	r := &rules{decision: d}
	// The fields of r point at one another, so a pointer may be taken before the field that it points at is filled in.
	d.afterEmit = r.subscriptions.publish

	r.inbox = inboxRules{decision: d}
	r.jobs = jobRules{decision: d, inbox: &r.inbox}
	r.mail = mailRules{decision: d, jobs: &r.jobs}
	r.subscriptions = subscriptionRules{decision: d, mail: &r.mail}
	r.agents = agentRules{decision: d, inbox: &r.inbox, mail: &r.mail}
	r.tasks = taskRules{decision: d, inbox: &r.inbox, jobs: &r.jobs, agents: &r.agents}
	r.lifecycle = lifecycleRules{decision: d, inbox: &r.inbox, jobs: &r.jobs, agents: &r.agents, tasks: &r.tasks}

	r.chat = chatRules{decision: d, agents: &r.agents}
	r.planning = planningRules{
		decision: d, inbox: &r.inbox, mail: &r.mail, subscriptions: &r.subscriptions, agents: &r.agents,
		tasks: &r.tasks, lifecycle: &r.lifecycle, baseline: &r.baseline, questions: &r.questions,
		permissions: &r.permissions,
	}
	r.baseline = baselineRules{
		decision: d, inbox: &r.inbox, jobs: &r.jobs, lifecycle: &r.lifecycle, planning: &r.planning,
	}
	r.scheduling = schedulingRules{decision: d, permissions: &r.permissions, tasks: &r.tasks, attempts: &r.attempts}
	r.attempts = attemptRules{
		decision: d, inbox: &r.inbox, jobs: &r.jobs, agents: &r.agents, tasks: &r.tasks, lifecycle: &r.lifecycle,
		planning: &r.planning, reviews: &r.reviews,
	}
	r.reviews = reviewRules{decision: d, agents: &r.agents, attempts: &r.attempts, final: &r.final}
	r.merging = mergeRules{decision: d, jobs: &r.jobs, tasks: &r.tasks, attempts: &r.attempts}
	r.final = finalRules{
		decision: d, inbox: &r.inbox, jobs: &r.jobs, lifecycle: &r.lifecycle, planning: &r.planning,
		reviews: &r.reviews,
	}

	r.turns = turnRules{
		decision: d, inbox: &r.inbox, mail: &r.mail, agents: &r.agents, attempts: &r.attempts, outages: &r.outages,
		budget: &r.budget, providers: &r.providers,
	}
	r.closing = closingRules{
		decision: d, subscriptions: &r.subscriptions, agents: &r.agents, planning: &r.planning,
		attempts: &r.attempts, reviews: &r.reviews,
	}
	r.outages = outageRules{decision: d, inbox: &r.inbox, agents: &r.agents}
	r.providers = providerRules{
		decision: d, jobs: &r.jobs, agents: &r.agents, outages: &r.outages, scheduling: &r.scheduling,
	}
	r.budget = budgetRules{decision: d, inbox: &r.inbox, agents: &r.agents, lifecycle: &r.lifecycle}
	r.permissions = permissionRules{decision: d, inbox: &r.inbox, mail: &r.mail, tasks: &r.tasks}
	r.questions = questionRules{decision: d, inbox: &r.inbox, mail: &r.mail}
	r.halts = haltRules{
		decision: d, inbox: &r.inbox, mail: &r.mail, agents: &r.agents, tasks: &r.tasks, lifecycle: &r.lifecycle,
		planning: &r.planning, attempts: &r.attempts, final: &r.final, outages: &r.outages,
		permissions: &r.permissions, chat: &r.chat,
	}

	r.pull = pullRules{decision: d, inbox: &r.inbox, feedback: &r.feedback}
	r.feedback = feedbackRules{decision: d, inbox: &r.inbox, budget: &r.budget, planning: &r.planning}
	r.addProofRules(d)
	return r
}

// addProofRules sets up the rules of the proof, and gives them to the rules that call them.
func (r *rules) addProofRules(d *decision) {
	r.proofs = proofRules{decision: d, jobs: &r.jobs, agents: &r.agents, attempts: &r.attempts}
	r.trials = trialRules{decision: d, inbox: &r.inbox, jobs: &r.jobs, mail: &r.mail, permissions: &r.permissions}
	r.testers = testerRules{decision: d, jobs: &r.jobs, agents: &r.agents, trials: &r.trials, attempts: &r.attempts}
	r.reproductions = reproductionRules{
		decision: d, jobs: &r.jobs, trials: &r.trials, attempts: &r.attempts, proofs: &r.proofs,
	}
	r.attempts.proofs, r.attempts.testers, r.attempts.reproductions = &r.proofs, &r.testers, &r.reproductions
	r.scheduling.testers, r.closing.testers, r.halts.testers = &r.testers, &r.testers, &r.testers
	r.reviews.reproductions = &r.reproductions
}

// advance runs after every command that changed something. It repeats the rules that need no command, such as starting
// a task whose dependencies are merged, until none of them emits an event. Then it records the run's state.
func (r *rules) advance() {
	steps := []func(){
		r.baseline.check,
		r.subscriptions.closeFinished,
		r.closing.handleIdleAgents,
		r.merging.processQueue,
		r.providers.endPastWaits,
		r.providers.returnAgents,
		r.scheduling.startTasks,
		r.providers.moveAgents,
		r.turns.promptForAnswers,
		r.turns.promptAgents,
		r.chat.keepFiles,
		r.chat.stopIdleProcess,
		r.providers.setTimers,
		r.outages.withdrawUnneeded,
		r.final.startIfReady,
	}
	for !r.run.State.Ended() {
		seqBefore := r.run.Seq
		for _, step := range steps {
			if !r.run.State.Ended() {
				step()
			}
		}
		// Every event raises Seq, so an unchanged Seq means that no rule has emitted one.
		if r.run.Seq == seqBefore {
			r.closing.breakDeadlock()
		}
		if r.run.Seq == seqBefore {
			break
		}
	}
	r.pull.advance()
	if state := r.run.currentState(); state != r.run.State {
		r.emitForRun(StateChanged{State: state})
	}
}
