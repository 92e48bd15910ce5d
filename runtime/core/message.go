package core

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

const (
	maxSends   = 3
	maxPayload = 64 << 10
)

// Mail is something that an agent hears in its next prompt.
type Mail struct {
	Reason   Reason   `json:"reason"`
	Text     string   `json:"text,omitempty"`
	Message  *Message `json:"message,omitempty"`
	Priority int      `json:"priority,omitempty"` // higher comes first
}

// MailPosted records mail for an agent.
type MailPosted Mail

func (f MailPosted) apply(r *Run, e Event) { r.Agent(e.Agent).receive(Mail(f)) }

func (a *Agent) receive(m Mail) {
	a.Mail = append(slices.Clip(a.Mail), m)
	slices.SortStableFunc(a.Mail, func(x, y Mail) int { return cmp.Compare(y.Priority, x.Priority) })
}

func (d *decision) post(a *Agent, m Mail) { d.onAgent(a, MailPosted(m)) }

// Message is the envelope in which one agent's message reaches another.
type Message struct {
	ID          MessageID       `json:"message_id"`
	Trace       TraceID         `json:"trace_id"`
	From        string          `json:"from"`
	To          string          `json:"to"`
	TaskRef     TaskID          `json:"task_ref"` // the sender's task
	Type        string          `json:"type"`
	Payload     json.RawMessage `json:"payload"`
	RequiresAck bool            `json:"requires_ack"`
}

// Outstanding is a message that keeps its sender and its recipient waiting.
// Once acknowledged it stays until the recipient's turn ends, in which a reply may come.
type Outstanding struct {
	Message
	Sends        int  `json:"sends,omitempty"`
	Delivered    bool `json:"delivered,omitempty"`
	Acknowledged bool `json:"acknowledged,omitempty"`
}

func (r *Run) message(id MessageID) *Outstanding {
	return find(r.Messages, func(m *Outstanding) bool { return m.ID == id })
}

func (r *Run) awaitsAck(a *Agent) bool {
	return slices.ContainsFunc(r.Messages, func(m *Outstanding) bool { return m.To == string(a.ID) && !m.Acknowledged })
}

// hasSent reports whether an agent waits for its message to be heard. A
// summarizer never does, since its subject can hear nothing until it has finished.
func (r *Run) hasSent(a *Agent) bool {
	return a.Role != Summarizer && slices.ContainsFunc(r.Messages, func(m *Outstanding) bool { return m.From == string(a.ID) })
}

// SendMessage sends a message to another agent.
type SendMessage struct {
	To          string          `json:"to"`
	Type        string          `json:"type"`
	Payload     json.RawMessage `json:"payload"`
	RequiresAck bool            `json:"requires_ack,omitempty"`
}

// MessageSent records a message. The event's agent, or else its task, receives it.
type MessageSent Message

func (f MessageSent) apply(r *Run, e Event) {
	r.Counts.Messages++
	mail := Mail{Reason: ForMessage, Message: (*Message)(&f)}
	if a := r.Agent(e.Agent); a != nil {
		a.receive(mail)
	} else {
		t := r.Task(e.Task)
		t.Mail = append(t.Mail, mail)
	}
	if f.RequiresAck {
		r.Messages = append(r.Messages, &Outstanding{Message: Message(f)})
	}
}

func (c SendMessage) decide(d *decision) error {
	if err := d.open(); err != nil {
		return err
	}
	a, t, err := d.recipient(c.To)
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
	m := Message{ID: MessageID(fmt.Sprintf("m%d", d.Counts.Messages+1)), Trace: d.Trace, From: string(d.actor), To: c.To,
		Type: c.Type, Payload: c.Payload, RequiresAck: c.RequiresAck}
	if d.caller != nil {
		m.From, m.TaskRef = string(d.caller.ID), d.caller.Task
	}
	d.reply.ID = string(m.ID)
	if a == nil {
		d.onTask(t, MessageSent(m))
		return nil
	}
	m.To = string(a.ID)
	d.onAgent(a, MessageSent(m))
	return nil
}

// unheard lists the messages in an agent's present turn that it has not acknowledged.
func (r *Run) unheard(a *Agent) (list []*Outstanding) {
	for _, mail := range a.Turn.Mail {
		if mail.Message == nil {
			continue
		}
		if m := r.message(mail.Message.ID); m != nil && !m.Acknowledged {
			list = append(list, m)
		}
	}
	return list
}

func (r *Run) markDelivered(a *Agent) {
	for _, m := range r.unheard(a) {
		m.Delivered = true
		m.Sends++
	}
}

// awaitAcks starts the time for the messages in a prompt that has gone out. It
// does not run before, while the agent's process starts or its setup runs.
func (d *decision) awaitAcks(a *Agent) {
	for _, m := range d.unheard(a) {
		if !slices.ContainsFunc(d.Jobs, m.timedBy) {
			d.startJob(nil, Job{Timer: &TimerJob{d.Settings.Limits.Ack, m.ID}})
		}
	}
}

func (m *Outstanding) timedBy(j *Job) bool { return j.Timer != nil && j.Timer.Message == m.ID }

func (d *decision) dropTimer(m *Outstanding) { d.dropJobs(m.timedBy) }

// Stir says that an agent has sent an update or called a tool, which
// acknowledges every message that has been delivered to it.
type Stir struct{}

// MessageAcknowledged records that a message was heard.
type MessageAcknowledged struct {
	ID MessageID `json:"message_id"`
}

func (f MessageAcknowledged) apply(r *Run, _ Event) { r.message(f.ID).Acknowledged = true }

func (Stir) decide(d *decision) error {
	a, err := d.agent()
	if err == nil {
		d.acknowledge(a)
	}
	return err
}

func (d *decision) acknowledge(a *Agent) {
	for _, m := range d.Messages {
		if m.To == string(a.ID) && m.Delivered && !m.Acknowledged {
			d.onAgent(a, MessageAcknowledged{m.ID})
			d.dropTimer(m)
		}
	}
	if a.Turn == nil {
		d.closeMessages(a, false)
	}
}

// MessageResent records that an unacknowledged message goes out again.
type MessageResent struct {
	ID MessageID `json:"message_id"`
	// Anew says that the recipient is being restarted, so the count of sends starts again.
	Anew bool `json:"anew,omitempty"`
}

func (f MessageResent) apply(r *Run, e Event) {
	m, a := r.message(f.ID), r.Agent(e.Agent)
	if f.Anew {
		m.Sends = 0
	}
	holds := func(mail Mail) bool { return mail.Message != nil && mail.Message.ID == f.ID }
	if a.Turn != nil {
		a.Turn.Mail = filter(a.Turn.Mail, func(mail Mail) bool { return !holds(mail) })
	}
	if !slices.ContainsFunc(a.Mail, holds) {
		message := m.Message
		a.receive(Mail{Reason: ForMessage, Message: &message})
	}
}

func (d *decision) unacknowledged(id MessageID) {
	m := d.message(id)
	a := d.Agent(AgentID(m.To))
	isolate := m.Sends >= maxSends && !a.Parked
	d.onAgent(a, MessageResent{id, isolate})
	d.cancelTurn(a)
	if isolate {
		d.restart(a, "did not acknowledge a message")
	}
}

// MessageClosed records that a message keeps nobody waiting any more.
type MessageClosed struct {
	ID MessageID `json:"message_id"`
}

func (f MessageClosed) apply(r *Run, _ Event) { r.Messages = without(r.Messages, r.message(f.ID)) }

// closeMessages closes the messages that an agent has acknowledged, and once it is gone the rest too.
func (d *decision) closeMessages(a *Agent, gone bool) {
	for _, m := range filter(d.Messages, func(m *Outstanding) bool { return m.To == string(a.ID) && (gone || m.Acknowledged) }) {
		d.onAgent(a, MessageClosed{m.ID})
		d.dropTimer(m)
		if sender := d.Agent(AgentID(m.From)); !m.Acknowledged && sender != nil && sender.Live() && !sender.Closed {
			d.post(sender, Mail{Reason: ForEvent, Text: fmt.Sprintf("%s ended without acknowledging message %s.", a.ID, m.ID)})
		}
	}
}
