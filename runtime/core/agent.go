package core

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/runtime/core/mail"
	"github.com/muster/muster/runtime/core/session"
	"github.com/muster/muster/runtime/text"
)

// Agent is a session with a model, in one role, on at most one task.
type Agent struct {
	ID AgentID `json:"id"`
	// BaseID is the agent's name followed by its task's number. An agent that replaces this one has the same BaseID.
	BaseID string `json:"seat"`
	// Name is the name of the agent's Profile.
	Name string `json:"name"`
	Role Role   `json:"role"`
	Task TaskID `json:"task,omitempty"`
	// Parent is the agent that delegated the task. For a summarizer, it is the agent whose history is summarized.
	Parent  AgentID `json:"parent,omitempty"`
	Backend Backend `json:"backend"`
	// ReportedModel and ReportedEffort are the model and the effort that the provider has reported, if any.
	ReportedModel  string `json:"reported_model,omitempty"`
	ReportedEffort string `json:"reported_effort,omitempty"`
	// MovedFrom is the backend that the agent started on, if it has been moved to a fallback since.
	MovedFrom *Backend  `json:"moved_from,omitempty"`
	Created   time.Time `json:"hired"`
	Ended     time.Time `json:"ended,omitzero"`

	session.Session
	Mail mail.Box `json:"mailbox,omitzero"`

	// MadeClosingCall says that the agent has submitted a plan, a report or a review, or counts as having done so, as
	// after [ChatInterrupted]. A coordinator's plan does not count. Each [AgentDue] clears it.
	MadeClosingCall bool    `json:"closed,omitempty"`
	Report          *Report `json:"report,omitempty"`
	// Trial is muster's run of the commands in a tester's or a reviewer's closing call.
	Trial Trial `json:"trial,omitzero"`
	// AllowedOnce are the requests that a person allowed after the agent had stopped waiting for the answer.
	AllowedOnce []string `json:"passes,omitempty"`
	// Dir is the folder that the agent's session was last used in.
	Dir string `json:"dir,omitempty"`
	// Predecessor is the agent whose session this one continues, if any.
	Predecessor AgentID `json:"predecessor,omitempty"`
	// SeenAttachments is how many of Run.Attachments, from the first on, have been sent to the agent's session.
	SeenAttachments int `json:"seen_attachments,omitempty"`
	// TurnAttachments counts the attachments that the run had when the agent's latest turn started.
	TurnAttachments int `json:"turn_attachments,omitempty"`
	// AskedAbout is the item that the agent's turn answers a question about, if the turn is an aside.
	AskedAbout ItemID `json:"asked_about,omitempty"`
	// TurnEpoch is the Epoch that the task's workspace had when the agent's latest turn started.
	TurnEpoch int `json:"turn_epoch,omitempty"`

	// TurnsUsed counts the agent's turns against limits.turns. It is used only by a summarizer and by an agent with no
	// task. The turns of the other agents are counted in Task.Turns.
	TurnsUsed int `json:"allowance,omitempty"`
	// RefusedPlans counts the invalid plans that the agent has submitted in a row.
	RefusedPlans int `json:"refusals,omitempty"`
	// AssignmentTime is the time that the agent has worked on its current assignment.
	AssignmentTime time.Duration `json:"spell,omitempty"`
	// Waited is the time that the agent has waited for a person.
	Waited time.Duration `json:"waited,omitempty"`
	Usage  Usage         `json:"usage,omitzero"`
	// EstimatedUSD is the agent's part of the run's estimated cost.
	EstimatedUSD float64 `json:"estimated_usd,omitempty"`

	// items are the open inbox items that concern the agent.
	items Inbox
}

// Working reports whether the agent is in a turn that does not wait for a person.
func (a *Agent) Working() bool {
	if a.Turn == nil {
		return false
	}
	if a.Turn.Cancelled {
		return true // A cancelled turn ends without waiting for any answer.
	}
	waitsForPerson := slices.ContainsFunc(a.items, a.turnWaitsOn) || len(a.Turn.AwaitedHosts) > 0
	return !waitsForPerson
}

// turnWaitsOn reports whether the item was opened by the agent's current turn, which waits for the answer.
func (a *Agent) turnWaitsOn(item *Item) bool { return a.Turn != nil && item.Turn == a.Turn.N }

// getsAnswerInTurn reports whether an answer to the item reaches the agent without a new prompt.
func (a *Agent) getsAnswerInTurn(item *Item) bool { return a.turnWaitsOn(item) && !a.Turn.Cancelled }

// needsPrompt reports whether the agent has anything to be told.
func (a *Agent) needsPrompt() bool { return a.Due != "" || !a.Mail.Empty() }

// canBeContinuedOn reports whether a new agent on this backend can take over the agent's session with its provider.
// A session that is nearly full is not worth continuing.
func (a *Agent) canBeContinuedOn(backend Backend) bool {
	stopped := !a.Live() && a.Turn == nil
	hasUsableSession := a.SessionID != "" && !a.Context.NeedsCompaction()
	return stopped && hasUsableSession && a.Backend.same(backend)
}

// same reports whether two backends have the same provider, model and effort. It ignores the tier and the price.
func (b Backend) same(other Backend) bool {
	return b.Provider == other.Provider && b.Model == other.Model && b.Effort == other.Effort
}

// AgentCreated records a new agent.
type AgentCreated struct {
	BaseID  string  `json:"seat"`
	Name    string  `json:"name"`
	Role    Role    `json:"role"`
	Parent  AgentID `json:"parent,omitempty"`
	Backend Backend `json:"backend"`
	// Continues is an agent that has ended, and whose session with the provider the new agent continues.
	Continues AgentID `json:"continues,omitempty"`
}

func (f AgentCreated) apply(r *Run, e Event) {
	a := &Agent{
		ID:      e.Agent,
		BaseID:  f.BaseID,
		Name:    f.Name,
		Role:    f.Role,
		Task:    e.Task,
		Parent:  f.Parent,
		Backend: f.Backend,
		Created: e.Time,
		Session: session.New(),
	}
	t := r.Task(e.Task)
	r.Agents = append(r.Agents, a)
	r.indexAgent(a, t)
	if a.Role.Writes() {
		// The new executor takes over the mail that arrived while the task had none.
		a.Mail.Waiting = t.Mail
		t.Mail = nil
	}
	if previous := r.Agent(f.Continues); previous != nil {
		a.Continue(&previous.Session)
		a.Predecessor, a.Dir, a.SeenAttachments = previous.ID, previous.Dir, previous.SeenAttachments
		if a.Role.Writes() {
			t.Workspace().PreferredDir = a.Dir
		}
	}
}

// AgentStarted says that a prompt is being sent to an agent's process.
//
// A worker reports it for a process's first prompt, and the log then records it. A worker also reports it for a prompt
// with a message that must be acknowledged, because the time allowed for the acknowledgement starts now.
type AgentStarted struct {
	// Launch is the number of the agent's process, and Session is the provider's id for the session.
	Launch  int    `json:"launch"`
	Session string `json:"session"`
	Dir     string `json:"dir"`
	Host    string `json:"host,omitempty"`
	// Model and Effort are what the provider says that it uses. They are empty if it does not say.
	Model  string `json:"model,omitempty"`
	Effort string `json:"effort,omitempty"`
	// Steers says that the provider can take a message in the middle of a turn.
	Steers bool `json:"steers,omitempty"`
	// Notices name the settings that the provider does not support.
	Notices []string `json:"notices,omitempty"`
}

func (f AgentStarted) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	a.Attach(f.Session, f.Host)
	a.ReportedModel, a.ReportedEffort = f.Model, f.Effort
	a.Dir, a.Steers = f.Dir, f.Steers
	if a.Role.Writes() {
		r.Task(a.Task).Workspace().Dir = f.Dir
	}
}

func (f AgentStarted) decide(d *rules) error {
	a := d.caller
	if a == nil || a.Turn == nil || a.Turn.Launch != f.Launch {
		return nil // The report is about a turn that has ended, or about an earlier process.
	}
	sessionOrHostChanged := a.SessionID != f.Session || a.Host != f.Host
	if a.Turn.Fresh || sessionOrHostChanged {
		d.emitForAgent(a, f)
	}
	d.mail.startAckTimers(a)
	return nil
}

// AgentStopped records that an agent's process is to end. A new process replaces it, unless the agent is halted.
type AgentStopped struct {
	Why  string `json:"why"`
	Halt bool   `json:"park,omitempty"`
	// Restart says that this counts against the limit on restarts.
	Restart bool `json:"restart,omitempty"`
}

func (f AgentStopped) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	a.ReplaceProcess()
	a.Restarts += oneIf(f.Restart)
	if f.Halt {
		a.Halt()
	}
}

// AgentResumed records that an agent continues on Backend, and is no longer halted if it was. Its own counts of turns,
// time, refused plans and retries start again. Those of its task are reset by [TaskRetried].
type AgentResumed struct {
	Backend Backend `json:"backend"`
}

func (f AgentResumed) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	if a.Backend.Provider != f.Backend.Provider {
		a.LeaveProvider()
	}
	a.Backend = f.Backend
	a.TurnsUsed, a.RefusedPlans, a.AssignmentTime = 0, 0, 0
	a.ResetRetries()
	a.Resume()
}

// AgentCompacted records that an agent continues in a new session, with a summary of the old one. If there is no
// summary, it continues in the old session.
type AgentCompacted struct {
	Summary string `json:"summary,omitempty"`
}

func (f AgentCompacted) apply(r *Run, e Event) { r.Agent(e.Agent).Compact(f.Summary) }

// AgentEnded records that an agent will not be prompted again.
type AgentEnded struct{}

func (AgentEnded) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	t, unread := r.Task(a.Task), a.Mail.Drain()
	if a.Role.Writes() {
		t.Mail = append(t.Mail, unread...) // The task's next executor gets it.
	}
	a.End()
	a.Ended = e.Time
	r.Subscriptions = filter(r.Subscriptions, func(s *Subscription) bool { return s.Agent != a.ID })
	r.unlistIfStopped(a, t)
}

// agentRules start, stop, restart, halt and end agents.
type agentRules struct {
	*decision
	inbox *inboxRules
	mail  *mailRules
}

// noParent is the Parent of an agent that serves no other agent.
const noParent AgentID = ""

// start creates an agent from the profile with this name, and requests the prompt with its assignment. The task is nil
// for an agent that works on the whole run.
func (r *agentRules) start(name string, t *Task, parent AgentID) {
	created := AgentCreated{Name: name, Parent: parent, Backend: r.run.backendOf(name)}
	a := r.create(created, t, nil)
	r.requestPrompt(a, Assignment)
}

// create creates an agent. The caller sets Name, Parent and Backend in created, and create fills in the other fields.
// If it can, the new agent continues the session of predecessor. Both t and predecessor may be nil.
func (r *agentRules) create(created AgentCreated, t *Task, predecessor *Agent) *Agent {
	if t == nil {
		t = &Task{} // An empty id and the number 0 stand for the whole run.
	}
	var id AgentID
	created.BaseID, id = r.run.nextID(created.Name, t.Number)
	created.Role = r.run.Settings.Profiles[created.Name].Role
	if last := r.run.lastInSession(predecessor); last != nil && last.canBeContinuedOn(created.Backend) {
		created.Continues = last.ID
	}
	r.emit(t.ID, id, created)
	return r.run.Agent(id)
}

// requestPrompt makes sure that an agent is prompted, as soon as the limits allow it.
func (r *agentRules) requestPrompt(a *Agent, reason Reason) {
	r.emitForAgent(a, AgentDue{Reason: reason})
}

// cancelTurn asks for an agent's turn to stop, if it has one.
func (r *agentRules) cancelTurn(a *Agent) {
	if a.Turn != nil && !a.Turn.Cancelled {
		r.emitForAgent(a, TurnCancelled{})
	}
}

// stop cancels an agent's turn and ends its process.
func (r *agentRules) stop(a *Agent, how AgentStopped) {
	r.cancelTurn(a)
	r.emitForAgent(a, how)
}

// maxLastMessageInTitle is the number of characters at which an agent's last message is cut short in a halt's title.
const maxLastMessageInTitle = 100

// restart gives an agent a new process, or halts it if it has been restarted too often.
func (r *agentRules) restart(a *Agent, why string) {
	if a.MayRestart() {
		r.stop(a, AgentStopped{Why: why, Restart: true})
		return
	}
	title := fmt.Sprintf("%s %s, after two restarts", a.ID, why)
	if a.LastMessage != "" {
		title += ": " + text.Line(a.LastMessage, maxLastMessageInTitle)
	}
	r.halt(a, HaltCrashed, title, a.LastMessage)
}

// remind prompts an agent that stopped without its closing call, or halts it if it has been reminded too often.
func (r *agentRules) remind(a *Agent) {
	if a.MayRemind() {
		r.requestPrompt(a, Reminder)
		return
	}
	r.halt(a, HaltSilent, string(a.ID)+" stopped without finishing, after two reminders", a.LastMessage)
}

// halt stops an agent that cannot continue, and asks a person what to do.
func (r *agentRules) halt(a *Agent, cause HaltCause, title, detail string) {
	if a.Role.isHelper() {
		r.finishCompaction(a) // No person is asked about a summarizer. Its parent goes on without the summary.
		return
	}
	if a.Task != "" {
		r.emitForAgent(a, TaskHalted{Why: title})
	}
	r.stop(a, AgentStopped{Why: "it is halted", Halt: true})
	r.inbox.withdraw(a.items)
	noDetail := fmt.Sprintf("%s said nothing before it stopped. `muster transcript` shows what it did.", a.ID)
	detail = cmp.Or(detail, noDetail)
	if note := roles[a.Role].haltNote; note != "" {
		detail = note + "\n\n" + detail
	}
	options := roles[a.Role].haltOptions
	if a == ChatAgent(r.run) {
		options = []Option{Retry, Abort} // The other options act on an assignment, which a conversation does not have.
	}
	r.inbox.open(Item{
		Kind:    HaltItem,
		Cause:   cause,
		Task:    a.Task,
		Agent:   a.ID,
		Title:   title,
		Detail:  detail,
		Options: options,
	})
}

// end ends an agent, together with its inbox items, its pending messages and its summarizer.
func (r *agentRules) end(a *Agent) {
	if !a.Live() {
		return
	}
	r.cancelTurn(a)
	r.emitForAgent(a, AgentEnded{})
	r.inbox.withdraw(a.items)
	r.mail.closeAll(a)
	if helper := r.run.helperOf(a); helper != nil {
		r.end(helper)
	}
}

// startCompaction starts a summarizer for an agent whose context is nearly full.
func (r *agentRules) startCompaction(a *Agent) {
	r.start(string(Summarizer), r.run.Task(a.Task), a.ID)
}

// finishCompaction ends a summarizer and gives its summary to the agent that waits for it. If the summarizer failed,
// no person is asked, because providers also compact a full context by themselves.
func (r *agentRules) finishCompaction(summarizer *Agent) {
	var compacted AgentCompacted
	if report := summarizer.Report; report != nil && report.Success {
		compacted.Summary = report.Summary
	}
	r.end(summarizer)
	r.emitForAgent(r.run.Agent(summarizer.Parent), compacted)
}
