package core

import (
	"fmt"
	"slices"
)

const maxSends = 3

// PendingMessage is a message that keeps its sender and its recipient waiting.
// Once acknowledged it stays until the recipient's turn ends, in which a reply may come.
type PendingMessage struct {
	Message
	Sends        int  `json:"sends,omitempty"`
	Delivered    bool `json:"delivered,omitempty"`
	Acknowledged bool `json:"acknowledged,omitempty"`
}

func (r *Run) message(id MessageID) *PendingMessage {
	return find(r.Messages, func(m *PendingMessage) bool { return m.ID == id })
}

func (r *Run) awaitsAck(a *Agent) bool {
	return slices.ContainsFunc(r.Messages, func(m *PendingMessage) bool { return m.To == string(a.ID) && !m.Acknowledged })
}

// hasSent reports whether an agent waits for its message to be heard. A
// summarizer never does, since its subject can hear nothing until it has finished.
func (r *Run) hasSent(a *Agent) bool {
	return a.Role != Summarizer &&
		slices.ContainsFunc(r.Messages, func(m *PendingMessage) bool { return m.From == string(a.ID) })
}

// unheard lists the messages in an agent's present turn that it has not acknowledged.
func (r *Run) unheard(a *Agent) (list []*PendingMessage) {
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

// awaitAcks starts a timer for each message in a prompt that has gone out. None
// runs before then, so a slow start or setup does not count against the agent.
func (d *decision) awaitAcks(a *Agent) {
	for _, m := range d.unheard(a) {
		if !slices.ContainsFunc(d.Jobs, m.timedBy) {
			d.startJob(nil, Job{Timer: &TimerJob{d.Settings.Limits.Ack, m.ID}})
		}
	}
}

func (m *PendingMessage) timedBy(j *Job) bool { return j.Timer != nil && j.Timer.Message == m.ID }

func (d *decision) dropTimer(m *PendingMessage) { d.dropJobs(m.timedBy) }

// AgentActive says that an agent has sent an update or called a tool, which
// acknowledges every message that has been delivered to it.
type AgentActive struct{}

// MessageAcknowledged records that a message was heard.
type MessageAcknowledged struct {
	ID MessageID `json:"message_id"`
}

func (f MessageAcknowledged) apply(r *Run, _ Event) { r.message(f.ID).Acknowledged = true }

func (AgentActive) decide(d *decision) error {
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

// unacknowledged acts on a timer that has run out: the message is sent again,
// and after the last send to a new process.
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
	for _, m := range filter(d.Messages, func(m *PendingMessage) bool { return m.To == string(a.ID) && (gone || m.Acknowledged) }) {
		d.onAgent(a, MessageClosed{m.ID})
		d.dropTimer(m)
		if sender := d.Agent(AgentID(m.From)); !m.Acknowledged && sender != nil && sender.Live() && !sender.Closed {
			d.post(sender, Mail{Reason: ForEvent, Text: fmt.Sprintf("%s ended without acknowledging message %s.", a.ID, m.ID)})
		}
	}
}
