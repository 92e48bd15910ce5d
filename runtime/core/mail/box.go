// Package mail holds what agents are told between their assignments.
//
// Each agent has a [Box]. Its mail goes into the agent's next prompt, and comes back to the box if that prompt may not
// have been read. A slash command gets a prompt of its own. [Pending] follows the messages whose senders asked for an
// acknowledgement.
package mail

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/muster/muster/runtime/core/session"
)

// Mail is one thing that an agent is told in its next prompt. Its content is in Text if muster wrote it, in Message if
// it is a message between agents, and in Said if a person typed it. Outside a conversation, a person's message that is
// not a slash command also has a Text, which introduces and repeats Said.
type Mail struct {
	Reason  session.Reason `json:"reason"`
	Text    string         `json:"text,omitempty"`
	Message *Message       `json:"message,omitempty"`
	// Priority orders the mail in a prompt. Higher comes first.
	Priority int `json:"priority,omitempty"`
	// Said is set if the mail is a person's message to the agent. It is exactly what they typed.
	Said        string       `json:"said,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	// Command says that Said is one of the provider's slash commands. It is sent as it is, in a turn of its own.
	Command bool `json:"command,omitempty"`
	// Steers says that the mail may be given to the agent in the middle of a turn, which is called steering. Seq then
	// identifies the mail. It is the number of the event that posted the mail.
	Steers bool   `json:"steers,omitempty"`
	Seq    uint64 `json:"seq,omitempty"`
}

// Attachment is an image or another file that a person has sent. Its content is stored as the artifact with this ID.
type Attachment struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Size int64  `json:"size"`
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
	// InTurn is the mail of the turn in progress. It was in the prompt, or the agent has been steered with it.
	InTurn []Mail `json:"in_turn,omitempty"`
}

// Add puts mail in the box, after any that has the same or a higher priority.
func (b *Box) Add(m Mail) {
	// slices.Clip forces append to copy the list, so that a prompt which was built from the old list does not change.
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

// StartTurn moves the waiting mail into the turn that starts. The last n pieces stay in Waiting.
func (b *Box) StartTurn(n int) {
	waiting := b.Drain()
	taken := len(waiting) - n
	b.InTurn = slices.Clip(waiting[:taken])
	b.Waiting = append([]Mail(nil), waiting[taken:]...)
}

// CountBeforeCommand counts the waiting pieces of mail that come before the first slash command. It counts all of them
// if none is a slash command.
func (b *Box) CountBeforeCommand() int {
	if i := slices.IndexFunc(b.Waiting, func(m Mail) bool { return m.Command }); i >= 0 {
		return i
	}
	return len(b.Waiting)
}

// NextToSteer returns the first waiting mail that may join the turn in progress, or nil. Mail never overtakes an
// earlier message from a person that must wait.
func (b *Box) NextToSteer() *Mail {
	for _, m := range b.Waiting {
		if m.Steers {
			return &m
		}
		if m.Said != "" {
			break
		}
	}
	return nil
}

// EndSteering moves the mail with this Seq into the turn in progress if the agent took it. Otherwise the mail waits for
// the next prompt. The mail must be waiting in the box.
func (b *Box) EndSteering(seq uint64, taken bool) {
	i := slices.IndexFunc(b.Waiting, func(m Mail) bool { return m.Seq == seq })
	b.Waiting = slices.Clone(b.Waiting) // As in Add, the old list must not change.
	b.Waiting[i].Steers = false
	if taken {
		b.InTurn = append(slices.Clip(b.InTurn), b.Waiting[i])
		b.Waiting = slices.Delete(b.Waiting, i, i+1)
	}
}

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
