package acp

import "strings"

// textKind is a kind of text whose adjacent pieces are joined.
type textKind int

const (
	none textKind = iota
	message
	thought
	noise
)

func textKindOf(sessionUpdate string) textKind {
	switch sessionUpdate {
	case "agent_message_chunk":
		return message
	case "agent_thought_chunk":
		return thought
	}
	return none
}

// batch gathers updates for one delivery.
type batch struct {
	to      func([]Update)
	updates []Update
	kind    textKind // of text
	text    strings.Builder

	// Of the last chunk, until something else is shown. They outlast a delivery.
	lastKind textKind
	lastID   string
}

// addChunk keeps two messages in a row from running into one sentence.
func (b *batch) addChunk(kind textKind, messageID, text string) {
	switch {
	case kind != b.lastKind || b.lastID == "":
		b.lastKind, b.lastID = kind, messageID
	case messageID != "" && messageID != b.lastID:
		b.lastID, text = messageID, "\n\n"+text
	}
	b.addText(kind, text)
}

func (b *batch) addText(kind textKind, text string) {
	if kind != b.kind {
		b.endText()
		b.kind = kind
	}
	b.text.WriteString(text)
}

func (b *batch) add(u Update) {
	switch u.(type) {
	case ToolCall, Plan, Notice:
		b.lastKind = none
	}
	b.endText()
	b.updates = append(b.updates, u)
}

func (b *batch) endText() {
	switch text := strings.ToValidUTF8(b.text.String(), replacement); b.kind {
	case message:
		b.updates = append(b.updates, Message(text))
	case thought:
		b.updates = append(b.updates, Thought(text))
	case noise:
		b.updates = append(b.updates, Noise(text))
	}
	b.kind = none
	b.text.Reset()
}

func (b *batch) deliver() {
	b.endText()
	if updates := b.updates; updates != nil {
		b.updates = nil
		b.to(updates)
	}
}
