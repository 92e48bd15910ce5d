package core

import "slices"

// closingRules decide what happens to an agent that is between turns and has nothing to be told. If it has made its
// closing call, its work moves on. If it has not, and is not waiting for anything, it is reminded.
type closingRules struct {
	*decision
	subscriptions *subscriptionRules
	agents        *agentRules
	planning      *planningRules
	attempts      *attemptRules
	reviews       *reviewRules
	testers       *testerRules
}

// hasNothingToDo reports whether an agent is between turns, has nothing to be told, and waits for no person.
func (r *Run) hasNothingToDo(a *Agent) bool {
	if a.needsPrompt() || len(a.items) > 0 {
		return false
	}
	return r.canPrompt(a) && !r.Messages.AwaitsAckFrom(string(a.ID))
}

func (c *closingRules) handleIdleAgents() {
	for _, a := range c.run.LiveAgents() {
		if !c.run.hasNothingToDo(a) {
			continue
		}
		switch {
		case chatPhaseOf(c.run, a) == Talking:
			// It is the person's turn.
		case chatPhaseOf(c.run, a) == Reporting:
			c.submitChat(a)
		case a.Role.plans() && c.run.Proposal != nil:
			c.planning.propose(a)
		case a.MadeClosingCall:
			c.handleClosed(a)
		default:
			c.handleUnfinished(a)
		}
	}
}

// submitChat submits the work of a conversation, once the baseline is settled. The person has asked for that, so it is
// done even if the agent has given no report.
func (c *closingRules) submitChat(a *Agent) {
	if c.run.BaselineSettled {
		c.attempts.submit(c.run.Task(a.Task), AttemptSubmitted{Report: a.Report})
	}
}

// handleClosed passes on what an agent has handed in.
func (c *closingRules) handleClosed(a *Agent) {
	switch roles[a.Role].product {
	case productPlan:
		c.planning.plannerClosed(a)
	case productAttempt:
		c.attempts.executorClosed(a)
	case productReview:
		c.reviews.reviewerClosed(a)
	case productTests:
		c.testers.testerClosed(a)
	case productSummary:
		c.agents.finishCompaction(a)
	}
}

// handleUnfinished reminds an agent to make its closing call, unless something else will prompt it later.
func (c *closingRules) handleUnfinished(a *Agent) {
	// A summarizer must not wait for its message to be read, because the recipient may be waiting for the summary.
	awaitsReply := !a.Role.isHelper() && c.run.Messages.HasFrom(string(a.ID))
	if awaitsReply || c.run.Subscriptions.has(a) {
		return
	}
	if c.run.coordinates(a) {
		waits := c.subscriptions.awaitUnfinishedTasks(a)
		if waits {
			return
		}
	}
	c.agents.remind(a)
}

// breakDeadlock ends or reminds the agents that wait for events, when nothing is left that could cause one.
func (c *closingRules) breakDeadlock() {
	if c.run.Stopped() || c.run.progressing() || len(c.run.Inbox) > 0 {
		return
	}
	if slices.ContainsFunc(c.run.active, func(t *Task) bool { return t.TakenOver }) {
		return // Events will follow when the person hands the task back.
	}
	for _, a := range c.run.LiveAgents() {
		switch {
		case !c.run.Subscriptions.has(a):
			// The agent waits for no event.
		case a.MadeClosingCall:
			c.agents.end(a)
		default:
			c.agents.remind(a)
		}
	}
}
