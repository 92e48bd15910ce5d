package core

import (
	"cmp"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core/session"
	"github.com/muster/muster/runtime/text"
)

// This file starts agents' turns, and decides what follows when one ends.

// AgentDue records that an agent must be prompted. A closing call that it made earlier no longer counts.
type AgentDue struct {
	Reason Reason `json:"reason"`
}

func (f AgentDue) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	a.RequestPrompt(f.Reason)
	a.MadeClosingCall = false
}

// TurnStarted records a prompt. The prompt carries the agent's mail.
type TurnStarted struct {
	Turn   int    `json:"turn"`
	Reason Reason `json:"reason"`
	// Leave is how many pieces of mail at the end of the box wait for a later prompt.
	Leave int `json:"leave,omitempty"`
	// About is set if the turn only answers a person's question about this item. Its prompt carries no mail.
	About ItemID `json:"about,omitempty"`
}

func (f TurnStarted) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	if a.Role.Writes() {
		workspace := r.Task(a.Task).Workspace()
		// The turn may change the files, so the snapshot no longer describes them.
		a.TurnEpoch, workspace.Snapshot = workspace.Epoch, nil
	}
	a.AskedAbout, a.TurnAttachments = f.About, len(r.Attachments)
	if f.About != "" {
		a.StartAside(f.Turn, e.Time)
		return
	}
	if a.Due != "" {
		a.MadeClosingCall = false
	}
	if a == ChatAgent(r) {
		a.MadeClosingCall, a.Report = false, nil // A report or an interruption concerns only the turn in which it came.
	}
	a.StartTurn(f.Turn, f.Reason, e.Time)
	a.Mail.StartTurn(f.Leave)
	r.Messages.MarkDelivered(&a.Mail)
	turns := r.turnCounter(a)
	*turns++
}

// turnCounter returns the count of turns that limits.turns applies to: that of the agent's task, or else its own.
func (r *Run) turnCounter(a *Agent) *int {
	if t := r.Task(a.Task); t != nil && !a.Role.isHelper() {
		return &t.Turns
	}
	return &a.TurnsUsed
}

// TurnCancelled records that the turn in progress is to be stopped.
type TurnCancelled struct{}

func (TurnCancelled) apply(r *Run, e Event) { r.Agent(e.Agent).Turn.Cancelled = true }

// TurnEnded is the end of a turn. A worker reports it as a command, and the log records it as an event.
type TurnEnded struct {
	Turn    int     `json:"turn"`
	Outcome Outcome `json:"outcome"`
	// Message is the agent's last text, or the provider's description of a failure.
	Message string `json:"words,omitempty"`
	// RetryAt is when a provider that refused the turn says that it will serve again, if it says.
	RetryAt time.Time `json:"retry_at,omitzero"`
	// Estimate is a guess at the tokens that the turn used and that the provider did not report.
	Estimate Usage `json:"estimate,omitzero"`
	// Unsent says that the prompt never reached the agent.
	Unsent bool `json:"unsent,omitempty"`
	// Worked is how long the turn took, not counting time spent waiting for a person.
	Worked time.Duration `json:"worked,omitempty"`
	// Context says how full the model's context window is.
	Context Window `json:"context,omitzero"`
	// Snapshot is the workspace of an executor, a tester or a reviewer. It is nil if the prompt was not sent, or if the
	// workspace could not be committed.
	Snapshot *Snapshot `json:"snapshot,omitempty"`
}

func (f TurnEnded) result() session.Result {
	return session.Result{Outcome: f.Outcome, Message: f.Message, Unsent: f.Unsent, Worked: f.Worked, Context: f.Context}
}

func (f TurnEnded) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	t := r.Task(a.Task)
	// The snapshot is out of date if muster has refilled the workspace since, or a person is working in it.
	if a.Role.Writes() && a.TurnEpoch == t.Workspace().Epoch && !t.TakenOver {
		t.Workspace().record(f.Snapshot)
	}
	r.addEstimate(a, f.Estimate)
	if f.Outcome == Finished {
		r.Providers.resetFailures(a.Backend.Provider)
	}
	if a.Turn.Aside {
		a.EndTurn(f.result())
		if item := r.Item(a.AskedAbout); item != nil {
			item.recordAnswer(f)
		}
	} else {
		f.applyToWork(r, a)
	}
	r.unlistIfStopped(a, t)
}

// applyToWork ends a turn that was part of the agent's work.
func (f TurnEnded) applyToWork(r *Run, a *Agent) {
	// These two are read first, because ending the turn clears them.
	reason := a.Turn.Reason
	promptMail := a.Mail.InTurn
	talking := a == ChatAgent(r)
	promptWasRead := a.EndTurn(f.result())
	// In a conversation, a closing call without a report is the mark that ChatInterrupted leaves.
	interrupted := talking && a.MadeClosingCall && a.Report == nil
	if interrupted {
		// The person does not want a message that they interrupted to be sent again.
		a.Mail.InTurn = filter(promptMail, func(m Mail) bool { return m.Said == "" })
	}
	sendAgain := a.Live() && !promptWasRead
	a.Mail.EndTurn(sendAgain)
	a.AssignmentTime += f.Worked
	if !f.result().CountsAgainstLimit() {
		turns := r.turnCounter(a)
		*turns-- // The turn was counted when it started.
	}
	// An assignment that never reached the agent is still due.
	assignmentWasLost := f.Unsent && reason.IncludesAssignment()
	stillHasWork := a.Live() && !a.MadeClosingCall
	if assignmentWasLost && stillHasWork && a.Due == "" {
		a.RequestPrompt(reason)
	}
	if a.Role.HasTrial() && a.Live() && f.Snapshot != nil {
		a.Trial.Files = f.Snapshot
	}
	if promptWasRead && reason.IncludesAssignment() {
		a.SeenAttachments = a.TurnAttachments
	}
	interruptedAfterPrompt := interrupted && !f.Unsent
	if talking && (promptWasRead || interruptedAfterPrompt) {
		r.Chat.recordTurn(a, promptMail, f, r.Task(a.Task).Workspace())
	}
}

// decide ignores the end of a turn that is not in progress, since that report is late or a duplicate.
func (f TurnEnded) decide(d *rules) error {
	if a := d.caller; a != nil && a.Turn != nil && a.Turn.N == f.Turn {
		d.turns.end(a, f)
	}
	return nil
}

// turnRules start turns, and act on how they end.
type turnRules struct {
	*decision
	inbox     *inboxRules
	mail      *mailRules
	agents    *agentRules
	attempts  *attemptRules
	outages   *outageRules
	budget    *budgetRules
	providers *providerRules
}

// promptAgents starts a turn for each agent that has something to be told, as far as the limits allow.
func (r *turnRules) promptAgents() {
	for _, a := range r.run.LiveAgents() {
		reason := nextReason(a)
		if reason == "" || !r.run.canPrompt(a) || !r.run.maySpend() || !r.hasRoom(a) {
			continue
		}
		switch {
		case waitOf(r.run, a) != nil:
			// The agent is prompted once the wait for its provider has ended.
		case r.run.Inbox.providerHalt(a.Backend.Provider) != nil:
			r.outages.haltForProvider(a, "") // The agent shares the open item, so no message is needed.
		case r.budget.spent():
			r.budget.stopSpending()
		case r.outOfTurns(a):
			title := "Out of turns: limits.turns is " + text.Count(r.run.Settings.Limits.Turns, "prompt")
			r.agents.halt(a, HaltTurns, title, a.LastMessage)
		case a.Context.NeedsCompaction() && !a.Role.isHelper():
			r.agents.startCompaction(a)
		default:
			r.start(a, reason)
		}
	}
}

// start starts a turn. It takes the mail up to the first slash command, since a command must be a prompt of its own.
func (r *turnRules) start(a *Agent, reason Reason) {
	started := TurnStarted{Turn: a.Turns + 1, Reason: reason}
	talking := a == ChatAgent(r.run)
	mailToSend := a.Mail.CountBeforeCommand()
	commandIsNext := mailToSend == 0 && !a.Mail.Empty()
	// Outside a conversation, a slash command waits until the agent has had any prompt about its work.
	workComesFirst := !talking && (a.Due != "" || reason == Resumption)
	switch {
	case commandIsNext && !workComesFirst:
		started.Reason = ForMessage
		mailToSend = 1
	case talking && a.Turns == 0:
		started.Reason = Assignment
	case talking && a.Due == "" && reason == Resumption:
		started.Reason = ForMessage // In a conversation, a new process does not mean that anything was interrupted.
	}
	started.Leave = len(a.Mail.Waiting) - mailToSend
	r.emitForAgent(a, started)
	r.mail.stopAckTimers(a)
}

// nextReason returns why an agent should be prompted now, or "" if it should not be. An agent with open inbox items
// gets its answers together, when the last one is answered. A message does not wait for that.
func nextReason(a *Agent) Reason {
	waitsForAnswers := len(a.items) > 0 && !a.Mail.Has(ForMessage)
	switch {
	case !a.needsPrompt(), waitsForAnswers:
		return ""
	case a.Due.IncludesAssignment():
		return a.Due
	case a.ProcessReplaced: // The new process needs the whole assignment, which a prompt for this reason carries.
		return Resumption
	}
	for _, reason := range []Reason{ForAnswer, ForMessage, ForEvent} {
		if a.Mail.Has(reason) {
			return reason
		}
	}
	return cmp.Or(a.Due, Reminder)
}

// hasRoom reports whether the limits on parallel work allow this agent to start a turn.
func (r *turnRules) hasRoom(a *Agent) bool {
	if a.Role.Writes() {
		// An executor must also wait while another turn can change its workspace, or a job commits it.
		commitsWorkspace := func(j *Job) bool { return j.Task == a.Task && j.Snapshot != nil }
		if r.run.Task(a.Task).beingWritten() || r.run.Jobs.has(commitsWorkspace) {
			return false
		}
	}
	serial := r.run.Settings.Profiles[a.Name].Serial
	// Only the agents of tasks count against limits.parallel, and only they are held back by it.
	working := 0
	for _, other := range r.run.live {
		if serial && other.Name == a.Name && other.Turn != nil {
			return false
		}
		working += oneIf(other.Task != "" && other.Working())
	}
	return a.Task == "" || working < r.run.Settings.Limits.Parallel
}

// outOfTurns reports whether another prompt would exceed limits.turns.
func (r *turnRules) outOfTurns(a *Agent) bool {
	limit := r.run.Settings.Limits.Turns
	if a.Task == "" || a.Role.isHelper() {
		// A coordinator is prompted each time a task ends, so each ended task gives it one more turn.
		limit += len(r.run.Tasks) - r.run.unfinished
	}
	return *r.run.turnCounter(a) >= limit
}

// end records the end of an agent's turn, and decides what the agent is told next.
func (r *turnRules) end(a *Agent, end TurnEnded) {
	turn := a.Turn
	if !end.Unsent {
		// The worker's AgentStarted normally starts these timers, but it may have been lost.
		r.mail.startAckTimers(a)
	}
	// A pause keeps the turn's requests open, so that the inbox is the same after the run is resumed.
	if r.run.Paused == "" {
		// A request also stays open if the turn was stopped so that the agent can answer a question about it.
		endsWithTurn := func(item *Item) bool { return a.turnWaitsOn(item) && item.OpenQuestion() == nil }
		r.inbox.withdraw(filter(a.items, endsWithTurn))
	}
	if turn.Aside {
		r.endAside(a, end)
		return
	}
	r.emitForAgent(a, end)
	r.mail.closeAcknowledged(a)
	if a.Live() && a.Refused { // The provider has refused the prompt.
		r.providers.refused(a, end)
	}
	// If the turn's process is being replaced already, it needs no recovery.
	if a.Live() && turn.Launch == a.Launch {
		r.recoverFrom(a, end)
	}
	if a.Live() && a.Due == "" {
		r.continueAfter(a, turn, end)
	}
}

// recoverFrom carries out the session's retry policy for a turn of the agent's current process.
func (r *turnRules) recoverFrom(a *Agent, end TurnEnded) {
	workIsDone := a.MadeClosingCall && a.Mail.Empty()
	switch a.Recovery(end.result(), workIsDone) {
	case session.KeepProcess:
	case session.ReplaceProcess:
		r.agents.stop(a, AgentStopped{Why: string(end.Outcome)})
	case session.HaltForProvider:
		r.outages.haltForProvider(a, end.Message)
	case session.HaltForWorker:
		r.outages.haltForWorker(a)
	case session.HaltForMachine:
		r.outages.haltForMachine(a, end.Message)
	case session.Restart:
		// A timeout does not always lead to a restart. In a conversation, it is the person's turn again. If an executor
		// is working on an attempt and no prompt is due, the files are judged as they are.
		if end.Outcome == TimedOut && a == ChatAgent(r.run) {
			r.emitForAgent(a, ChatInterrupted{})
			return
		}
		if end.Outcome == TimedOut && r.worksOnAttempt(a) && a.Due == "" {
			r.attempts.submit(r.run.Task(a.Task), AttemptSubmitted{TimedOut: true})
			return
		}
		r.agents.restart(a, strings.ReplaceAll(string(end.Outcome), "_", " "))
	}
}

// continueAfter arranges another prompt for an agent whose turn ended before its work was finished.
func (r *turnRules) continueAfter(a *Agent, turn *session.Turn, end TurnEnded) {
	finished := end.Outcome == Finished
	// An agent may stop because a request was denied. It is told to go on, unless a person's answer says so already.
	mustHearOfDenials := len(turn.Denials) > 0 && a != ChatAgent(r.run) && !a.Mail.Has(ForAnswer)
	switch {
	case r.editsWereLost(a, end):
		r.agents.requestPrompt(a, Resumption)
	case a.MadeClosingCall:
		// The agent has handed in its work.
	case finished && mustHearOfDenials:
		advice := strings.Join(turn.Denials, "\n") + "\nFind another way, or say that there is none."
		r.mail.post(a, Mail{Reason: ForAnswer, Text: advice})
	case finished && !turn.Cancelled:
		// The agent stopped by its own choice. closingRules decide whether it needs a reminder.
	case (finished || end.Outcome == Interrupted) && !a.Mail.Empty():
		// The turn was cancelled to deliver mail, and the mail is the next prompt.
	default:
		r.agents.requestPrompt(a, Resumption)
	}
}

// editsWereLost reports whether an executor has reported edits that exist only on a worker that is gone.
func (r *turnRules) editsWereLost(a *Agent, end TurnEnded) bool {
	workerGone := end.Outcome == WorkerLost || (end.Outcome == Interrupted && !a.IsLocal())
	return workerGone && end.Snapshot == nil && a.MadeClosingCall && r.worksOnAttempt(a)
}

// worksOnAttempt reports whether the agent is an executor whose attempt has not been submitted yet.
func (r *turnRules) worksOnAttempt(a *Agent) bool {
	return a.Role.Writes() && r.run.Task(a.Task).Attempt().Stage == TaskRunning
}
