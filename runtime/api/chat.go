package api

import (
	"time"

	"github.com/muster/muster/runtime/core"
)

// Say sends a person's message to an agent. It resumes a conversation that is paused, and reopens one whose work has
// been merged.
const Say Call[SayRequest, core.Status] = "say"

// SayRequest is a [core.Steer] with the content of its attachments.
type SayRequest struct {
	Run string `json:"run"`
	// To names the agent, by its id, by its task's id or as "planner". It is empty in a conversation.
	To          string `json:"to,omitempty"`
	Text        string `json:"text"`
	Attachments []File `json:"attachments,omitempty"`
	// Now interrupts the agent's turn to deliver the message.
	Now bool `json:"now,omitempty"`
}

// These limit the files that are attached to one goal or message.
const (
	MaxAttachments    = 10
	MaxAttachmentSize = 20 << 20
)

// Typing says that the person is typing the next message of a conversation. The daemon starts the agent's process, so
// that it is ready for the message, and keeps it for [TypingLifetime].
const Typing Call[RunRequest, None] = "typing"

// TypingLifetime is how long a process waits for a message after a call of [Typing].
const TypingLifetime = time.Minute

// ChatState returns the state of a conversation, with its turns.
const ChatState Call[RunRequest, core.Chat] = "chat"

// Ask asks an inbox item's agent a question, and waits. The answer is empty if the item was closed or the run was
// stopped first.
const Ask Call[AskRequest, core.Exchange] = "ask"

// AskRequest is a [core.AskAgent] with the content of its attachments.
type AskRequest struct {
	Item        core.ItemID `json:"item"`
	Text        string      `json:"text"`
	Attachments []File      `json:"attachments,omitempty"`
}
