package worker

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/prompts"
	"github.com/muster/muster/runtime/sandbox"
)

// These limits are in bytes.
const (
	// A summarizer gets the start of a conversation, which has the assignment, and its end.
	conversationHead = 40 << 10
	conversationTail = 360 << 10
	// An agent that has moved to another provider gets this much of the end of its own conversation.
	earlierTail = 16 << 10
)

// message is a turn's prompt, with the files that are sent with it.
type message struct {
	text        string
	attachments []acp.Attachment
}

// compose makes the message for a turn of the session's current process.
func (s *session) compose(ctx context.Context, e request) (m message, err error) {
	opened := s.process.opened
	extras := prompts.Extras{SessionID: opened.ID, HasEarlierPrompts: s.prompted || opened.Loaded}
	attachments := prompts.Attachments(e.Prompt.Brief, extras)
	m.attachments, err = s.loadAttachments(attachments)
	if err != nil {
		return m, machineFailure("read an attachment", err)
	}
	// A remote worker loads no attachments. The prompt names those that are not sent with it.
	extras.Unsent = attachments[len(m.attachments):]
	m.text, err = s.w.prompt(ctx, e, extras)
	return m, err
}

// prompt renders a turn's prompt. It reads the diff and the conversation that the core's brief refers to.
func (w *Worker) prompt(ctx context.Context, e request, extras prompts.Extras) (string, error) {
	brief := e.Prompt.Brief
	support, _ := sandbox.Probe(e.Environment.Unconfined) // If this fails, no agent has started.
	if support.Full() {
		brief = brief.InFullSandbox()
	}
	if brief.Diff != nil && brief.Reason.IncludesAssignment() {
		err := w.addDiff(ctx, &extras, *brief.Diff)
		if err != nil {
			return "", machineFailure("read the diff for its prompt", err)
		}
	}
	// The agent is a summarizer, and its subject is the agent whose conversation it condenses.
	if brief.Subject != "" {
		var conversation headAndTail
		if err := w.Host.Conversation(&conversation, e.Trace, brief.Subject); err != nil {
			return "", fmt.Errorf("reading the conversation to condense: %w", err)
		}
		extras.Conversation = conversation.String()
	}
	if brief.LeftProvider {
		var conversation headAndTail
		if err := w.Host.Conversation(&conversation, e.Trace, brief.Agent); err != nil {
			return "", machineFailure("read its earlier conversation", err)
		}
		whole := conversation.String()
		tailStart := max(0, len(whole)-earlierTail)
		extras.EarlierConversation = strings.ToValidUTF8(whole[tailStart:], "") // The cut may have split a character.
	}
	return prompts.Render(brief, extras)
}

// headAndTail keeps the start and the end of what is written to it.
type headAndTail struct {
	head    []byte
	tail    bytes.Buffer
	dropped bool // dropped says that some text between the head and the tail was not kept.
}

func (h *headAndTail) Write(p []byte) (int, error) {
	n := min(len(p), conversationHead-len(h.head))
	h.head = append(h.head, p[:n]...)
	h.tail.Write(p[n:])
	if extra := h.tail.Len() - conversationTail; extra > 0 {
		h.tail.Next(extra)
		h.dropped = true
	}
	return len(p), nil
}

func (h *headAndTail) String() string {
	gap := ""
	if h.dropped {
		gap = "\n[the middle of the conversation is left out]\n"
	}
	return strings.ToValidUTF8(string(h.head)+gap+h.tail.String(), "")
}
