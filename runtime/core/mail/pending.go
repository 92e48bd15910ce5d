package mail

import "slices"

// maxSends is how often a message goes to one process before the recipient is restarted.
const maxSends = 3

// PendingMessage is a message whose sender waits for an acknowledgement. Once it is acknowledged, it stays pending
// until the recipient's turn ends, because the recipient may still reply in that turn.
type PendingMessage struct {
	Message
	// Sends counts the prompts that have carried the message since the recipient was last restarted for ignoring it.
	Sends int `json:"sends,omitempty"`
	// Delivered says that the message has been in at least one prompt.
	Delivered    bool `json:"delivered,omitempty"`
	Acknowledged bool `json:"acknowledged,omitempty"`
}

// OutOfSends reports whether sending the message to the same process again would be pointless.
func (m *PendingMessage) OutOfSends() bool { return m.Sends >= maxSends }

// Pending is the list of a run's pending messages, oldest first.
type Pending []*PendingMessage

// Add makes a message pending.
func (p *Pending) Add(m Message) { *p = append(*p, &PendingMessage{Message: m}) }

// Remove drops a message from the list.
func (p *Pending) Remove(id MessageID) {
	*p = slices.DeleteFunc(*p, func(m *PendingMessage) bool { return m.ID == id })
}

// Find returns the pending message with this id, or nil.
func (p Pending) Find(id MessageID) *PendingMessage {
	for _, m := range p {
		if m.ID == id {
			return m
		}
	}
	return nil
}

// To returns a new list of the pending messages for a recipient.
func (p Pending) To(recipient string) (messages []*PendingMessage) {
	for _, m := range p {
		if m.To == recipient {
			messages = append(messages, m)
		}
	}
	return messages
}

// AwaitsAckFrom reports whether a recipient has a message that it has not acknowledged.
func (p Pending) AwaitsAckFrom(recipient string) bool {
	return slices.ContainsFunc(p, func(m *PendingMessage) bool { return m.To == recipient && !m.Acknowledged })
}

// HasFrom reports whether a sender has a pending message.
func (p Pending) HasFrom(sender string) bool {
	return slices.ContainsFunc(p, func(m *PendingMessage) bool { return m.From == sender })
}

// Unacknowledged returns the messages in a box's current turn that still need an acknowledgement.
func (p Pending) Unacknowledged(box *Box) (messages []*PendingMessage) {
	for _, mail := range box.InTurn {
		if mail.Message == nil {
			continue
		}
		if m := p.Find(mail.Message.ID); m != nil && !m.Acknowledged {
			messages = append(messages, m)
		}
	}
	return messages
}

// MarkDelivered counts a send for each unacknowledged message in a box's current turn.
func (p Pending) MarkDelivered(box *Box) {
	for _, m := range p.Unacknowledged(box) {
		m.Delivered = true
		m.Sends++
	}
}
