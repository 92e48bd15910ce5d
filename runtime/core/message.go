package core

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/muster/muster/runtime/core/mail"
)

// This file delivers mail to agents. It also has the messages between agents, and sends one again if its recipient
// does not acknowledge it in time.

// maxPayload limits the payload of a message between agents, in bytes.
const maxPayload = 64 << 10

// MailPosted records mail for an agent.
type MailPosted Mail

func (f MailPosted) apply(r *Run, e Event) {
	if f.Steers {
		f.Seq = uint64(e.Seq)
	}
	r.Agent(e.Agent).Mail.Add(Mail(f))
	r.storeAttachments(f.Attachments)
}

// SendMessage sends a message to another agent.
type SendMessage struct {
	To          string          `json:"to"`
	Type        string          `json:"type"`
	Payload     json.RawMessage `json:"payload"`
	RequiresAck bool            `json:"requires_ack,omitempty"`
}

func (c SendMessage) decide(d *rules) error {
	if err := d.requireLive(); err != nil {
		return err
	}
	a, t, err := findRecipient(d.run, c.To)
	switch {
	case err != nil:
		return err
	case len(c.Payload) > maxPayload:
		return Invalidf("the payload is over 64 KiB: store it with put_artifact and send the id")
	case a != nil && a == d.caller:
		return Invalidf("%s is you; use remember to keep something", c.To)
	case a == nil && c.RequiresAck:
		return fmt.Errorf("task %s has not started, so nobody can acknowledge: send it without requires_ack", t.ID)
	}
	sent := MessageSent{
		ID:          MessageID(fmt.Sprintf("m%d", d.run.Counts.Messages+1)),
		Trace:       string(d.run.Trace),
		From:        string(d.actor),
		To:          c.To,
		Type:        c.Type,
		Payload:     c.Payload,
		RequiresAck: c.RequiresAck,
	}
	if d.caller != nil {
		sent.From, sent.TaskRef = string(d.caller.ID), string(d.caller.Task)
	}
	d.reply.ID = string(sent.ID)
	if a == nil {
		d.emitForTask(t, sent)
		return nil
	}
	sent.To = string(a.ID)
	d.emitForAgent(a, sent)
	return nil
}

// MessageSent records a message to the event's agent. If there is none, the task keeps it for its next executor.
type MessageSent Message

func (f MessageSent) apply(r *Run, e Event) {
	r.Counts.Messages++
	m := Mail{Reason: ForMessage, Message: (*Message)(&f)}
	if a := r.Agent(e.Agent); a != nil {
		a.Mail.Add(m)
	} else {
		t := r.Task(e.Task)
		t.Mail = append(t.Mail, m)
	}
	if f.RequiresAck {
		r.Messages.Add(Message(f))
	}
}

// AgentActive says that an agent has sent an update or called a tool. That acknowledges every message that has been
// delivered to it.
type AgentActive struct{}

func (AgentActive) decide(d *rules) error {
	a, err := d.requireAgent()
	if err != nil {
		return err
	}
	d.mail.acknowledge(a)
	return nil
}

// MessageAcknowledged records that a message has reached its recipient.
type MessageAcknowledged struct {
	ID MessageID `json:"message_id"`
}

func (f MessageAcknowledged) apply(r *Run, _ Event) { r.Messages.Find(f.ID).Acknowledged = true }

// MessageResent records that a message was not acknowledged in time, and is sent again.
type MessageResent struct {
	ID MessageID `json:"message_id"`
	// Restart says that the recipient is being restarted, so the count of sends starts again.
	Restart bool `json:"anew,omitempty"`
}

func (f MessageResent) apply(r *Run, e Event) {
	m := r.Messages.Find(f.ID)
	if f.Restart {
		m.Sends = 0
	}
	r.Agent(e.Agent).Mail.Resend(m.Message)
}

// MessageClosed records that nobody waits for a message any more.
type MessageClosed struct {
	ID MessageID `json:"message_id"`
}

func (f MessageClosed) apply(r *Run, _ Event) { r.Messages.Remove(f.ID) }

// mailRules deliver mail, and follow up on messages that must be acknowledged.
type mailRules struct {
	*decision
	jobs *jobRules
}

// post adds mail to an agent's next prompt.
func (m *mailRules) post(a *Agent, content Mail) { m.emitForAgent(a, MailPosted(content)) }

// findRecipient finds who is meant by an address, which is an agent's id, a task's id or "planner". An empty address
// means the agent of a conversation. For a task that has not started, it returns no agent.
func findRecipient(run *Run, to string) (*Agent, *Task, error) {
	a, t := run.Agent(AgentID(to)), run.Task(TaskID(to))
	switch {
	case to == "":
		if err := CanTalk(run); err != nil {
			return nil, nil, err
		}
		a = ChatAgent(run)
	case t != nil:
		a = t.Executor()
	case CanonicalName(to) == string(Planner):
		a = run.planner()
		if a == nil {
			return nil, nil, errors.New(
				"the planner has finished; write to a task, or use `muster revise` once the run has ended")
		}
	case a == nil:
		return nil, nil, Invalidf(`%q is not an agent's id, a task's id or "planner"; the agents at work are: %s`,
			to, cmp.Or(shortList(liveIDs(run)), "none"))
	default:
		t = run.Task(a.Task)
	}
	agentHasEnded := a != nil && !a.Live()
	taskIsOver := t != nil && (t.Stage.Ended() || run.Jobs.advancingOver(t))
	if agentHasEnded || taskIsOver {
		return nil, nil, fmt.Errorf("%s has finished, and can take no message", to)
	}
	// A move of the branch that is in progress was handled above, so this one has failed.
	advance := run.Jobs.advance()
	if t != nil && advance != nil && slices.Contains(advance.Tasks, t.ID) {
		return nil, nil, fmt.Errorf("task %s waits only for the branch to move: answer that halt, or retry the task", t.ID)
	}
	return a, t, nil
}

func liveIDs(run *Run) (ids []string) {
	for _, a := range run.live {
		if a.Live() {
			ids = append(ids, string(a.ID))
		}
	}
	return ids
}

// startAckTimers starts a timer for each unacknowledged message in the prompt that has just been sent. No timer runs
// before that, so a slow start or a slow setup does not count against the agent.
func (m *mailRules) startAckTimers(a *Agent) {
	for _, message := range m.run.Messages.Unacknowledged(&a.Mail) {
		if !m.run.Jobs.has(isTimerOf(message)) {
			m.jobs.startForRun(Job{Timer: &TimerJob{After: m.run.Settings.Limits.Ack, Message: message.ID}})
		}
	}
}

// stopAckTimers stops the timers from earlier sends of the messages in the turn that has just started.
func (m *mailRules) stopAckTimers(a *Agent) {
	for _, message := range m.run.Messages.Unacknowledged(&a.Mail) {
		m.jobs.drop(isTimerOf(message))
	}
}

func isTimerOf(message *mail.PendingMessage) func(*Job) bool {
	return func(j *Job) bool { return j.Timer != nil && j.Timer.Message == message.ID }
}

// acknowledge acknowledges every message that has been delivered to an agent.
func (m *mailRules) acknowledge(a *Agent) {
	for _, message := range m.run.Messages.To(string(a.ID)) {
		if message.Delivered && !message.Acknowledged {
			m.emitForAgent(a, MessageAcknowledged{ID: message.ID})
			m.jobs.drop(isTimerOf(message))
		}
	}
	// During a turn, the agent may still reply, so its messages are closed when the turn ends.
	if a.Turn == nil {
		m.closeAcknowledged(a)
	}
}

// closeAcknowledged closes the messages that an agent has acknowledged.
func (m *mailRules) closeAcknowledged(a *Agent) {
	for _, message := range m.run.Messages.To(string(a.ID)) {
		if message.Acknowledged {
			m.close(a, message)
		}
	}
}

// closeAll closes every pending message to an agent that will read no more.
func (m *mailRules) closeAll(a *Agent) {
	for _, message := range m.run.Messages.To(string(a.ID)) {
		m.close(a, message)
	}
}

// close closes a message. If it was never acknowledged and its sender is still at work, the sender is told.
func (m *mailRules) close(recipient *Agent, message *mail.PendingMessage) {
	m.emitForAgent(recipient, MessageClosed{ID: message.ID})
	m.jobs.drop(isTimerOf(message))
	sender := m.run.Agent(AgentID(message.From))
	senderIsAtWork := sender != nil && sender.Live() && !sender.MadeClosingCall
	if !message.Acknowledged && senderIsAtWork {
		notice := fmt.Sprintf("%s ended without acknowledging message %s.", recipient.ID, message.ID)
		m.post(sender, Mail{Reason: ForEvent, Text: notice})
	}
}

// ackTimedOut cancels the recipient's turn when a message's timer has run out, and sends the message again. After the
// last send, it also restarts the recipient, unless that is halted.
func (r *turnRules) ackTimedOut(id MessageID) {
	message := r.run.Messages.Find(id)
	a := r.run.Agent(AgentID(message.To))
	restart := message.OutOfSends() && !a.Halted()
	r.emitForAgent(a, MessageResent{ID: id, Restart: restart})
	r.agents.cancelTurn(a)
	if restart {
		r.agents.restart(a, "did not acknowledge a message")
	}
}
