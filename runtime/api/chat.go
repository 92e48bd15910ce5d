package api

import "github.com/muster/muster/runtime/core"

// Say sends a person's message to an agent. It resumes a conversation that is paused, and reopens one whose work has
// been merged.
const Say Call[SayRequest, core.Status] = "say"

// SayRequest is a [core.Steer] with the content of its attachments.
type SayRequest struct {
	Run string `json:"run"`
	// To is empty in a conversation.
	To          string `json:"to,omitempty"`
	Text        string `json:"text"`
	Attachments []File `json:"attachments,omitempty"`
	Now         bool   `json:"now,omitempty"`
}

// These limit the files that are attached to one goal or message.
const (
	MaxAttachments    = 10
	MaxAttachmentSize = 20 << 20
)

// ChatState returns the state of a conversation, with its turns.
const ChatState Call[RunRequest, core.Chat] = "chat"

// Ask asks an inbox item's agent a question, and waits. The answer is empty if the item was closed or the run was
// stopped first.
const Ask Call[core.AskAgent, core.Exchange] = "ask"
