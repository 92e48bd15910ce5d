package acp

import "strings"

// textKind is a kind of text whose adjacent pieces are joined.
type textKind int

const (
	notText textKind = iota
	messageText
	thoughtText
	noiseText
)

func textKindOf(sessionUpdate string) textKind {
	switch sessionUpdate {
	case "agent_message_chunk":
		return messageText
	case "agent_thought_chunk":
		return thoughtText
	}
	return notText
}

// batch gathers updates for one delivery.
type batch struct {
	receiver func([]Update)
	updates  []Update
	kind     textKind // kind is the kind of the text that is being joined.
	text     strings.Builder

	// These are the kind and the message id of the last chunk. They are kept from one delivery to the next. lastKind is
	// reset when a tool call, a plan or a notice follows the chunk.
	lastKind textKind
	lastID   string
}

// addChunk adds a piece of a message or a thought. A new message that directly follows another starts a paragraph.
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
		b.lastKind = notText
	}
	b.endText()
	b.updates = append(b.updates, u)
}

// endText turns the text that has been joined so far into an update.
func (b *batch) endText() {
	text := strings.ToValidUTF8(b.text.String(), replacementCharacter)
	switch b.kind {
	case messageText:
		b.updates = append(b.updates, Message(text))
	case thoughtText:
		b.updates = append(b.updates, Thought(text))
	case noiseText:
		b.updates = append(b.updates, Noise(text))
	}
	b.kind = notText
	b.text.Reset()
}

func (b *batch) deliver() {
	b.endText()
	if updates := b.updates; updates != nil {
		b.updates = nil
		b.receiver(updates)
	}
}
