// Package mail holds what agents are told between their assignments.
//
// Each agent has a [Box]. Everything in it goes into the agent's next prompt, and comes back to the box if that prompt
// may not have been read. [Pending] follows the messages whose senders asked for an acknowledgement.
package mail

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/muster/muster/runtime/core/session"
)

// Mail is one thing that an agent is told in its next prompt. It has either Text or a Message.
type Mail struct {
	Reason  session.Reason `json:"reason"`
	Text    string         `json:"text,omitempty"`
	Message *Message       `json:"message,omitempty"`
	// Priority orders the mail in a prompt. Higher comes first.
	Priority int `json:"priority,omitempty"`
}

// MessageID names a message between agents.
type MessageID string

// Message is what one agent sends to another.
type Message struct {
	ID    MessageID `json:"message_id"`
	Trace string    `json:"trace_id"`
	From  string    `json:"from"`
	To    string    `json:"to"`
	// TaskRef is the id of the sender's task.
	TaskRef     string          `json:"task_ref"`
	Type        string          `json:"type"`
	Payload     json.RawMessage `json:"payload"`
	RequiresAck bool            `json:"requires_ack"`
}

// Box is one agent's mail.
type Box struct {
	// Waiting is the mail for the agent's next prompt.
	Waiting []Mail `json:"waiting,omitempty"`
	// InTurn is the mail in the prompt of the turn in progress.
	InTurn []Mail `json:"in_turn,omitempty"`
}

// Add puts mail in the box, after any that has the same or a higher priority.
func (b *Box) Add(m Mail) {
	// Clipping makes append copy, so that a prompt which was built from the old list does not change.
	b.Waiting = append(slices.Clip(b.Waiting), m)
	slices.SortStableFunc(b.Waiting, func(x, y Mail) int { return cmp.Compare(y.Priority, x.Priority) })
}

// Empty reports whether no mail waits for the next prompt.
func (b *Box) Empty() bool { return len(b.Waiting) == 0 }

// Has reports whether mail with this reason waits for the next prompt.
func (b *Box) Has(reason session.Reason) bool {
	return slices.ContainsFunc(b.Waiting, func(m Mail) bool { return m.Reason == reason })
}

// Drain removes the waiting mail and returns it.
func (b *Box) Drain() []Mail {
	waiting := b.Waiting
	b.Waiting = nil
	return waiting
}

// StartTurn moves the waiting mail into the turn that starts.
func (b *Box) StartTurn() { b.InTurn = b.Drain() }

// EndTurn drops the mail of the turn that has ended. With sendAgain, that mail goes back to the front of the box.
func (b *Box) EndTurn(sendAgain bool) {
	if sendAgain {
		b.Waiting = slices.Concat(b.InTurn, b.Waiting)
	}
	b.InTurn = nil
}

// Resend makes a message wait for the next prompt, and takes it out of the turn in progress.
func (b *Box) Resend(message Message) {
	isMessage := func(m Mail) bool { return m.Message != nil && m.Message.ID == message.ID }
	b.InTurn = slices.DeleteFunc(slices.Clone(b.InTurn), isMessage)
	if !slices.ContainsFunc(b.Waiting, isMessage) {
		b.Add(Mail{Reason: session.ForMessage, Message: &message})
	}
}
