package core

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

const maxPayload = 64 << 10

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
		r.Messages = append(r.Messages, &PendingMessage{Message: Message(f)})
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
