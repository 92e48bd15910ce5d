package acp

import "strings"

// textKind says which update a piece of text becomes: a [Message], a [Thought] or [Noise].
type textKind int

const (
	notText textKind = iota
	messageText
	thoughtText
	noiseText
)

// textKindOf returns the kind of text that an ACP update holds, given the update's sessionUpdate field.
func textKindOf(sessionUpdate string) textKind {
	switch sessionUpdate {
	case "agent_message_chunk":
		return messageText
	case "agent_thought_chunk":
		return thoughtText
	}
	return notText
}

// batch gathers an agent's updates until deliver passes them to the receiver. Adjacent pieces of text of the same kind
// are joined into one update.
type batch struct {
	receiver func([]Update)
	updates  []Update
	kind     textKind        // kind is the kind of the text that is being joined.
	text     strings.Builder // text has been joined so far, and is not in updates yet.

	// These are the kind and the message id of the last chunk, which is a piece of a message or of a thought. They are
	// kept from one delivery to the next. lastChunkKind is reset when a tool call, a plan, a notice or a new turn
	// follows the chunk.
	lastChunkKind textKind
	lastMessageID string
}

// addChunk adds a piece of a message or of a thought. A new message that directly follows another starts a paragraph.
// messageID is empty if the agent gave none.
func (b *batch) addChunk(kind textKind, messageID, text string) {
	followsKnownMessage := kind == b.lastChunkKind && b.lastMessageID != ""
	switch {
	case !followsKnownMessage:
		b.lastChunkKind = kind
		b.lastMessageID = messageID
	case messageID != "" && messageID != b.lastMessageID:
		b.lastMessageID = messageID
		text = "\n\n" + text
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
		b.lastChunkKind = notText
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

// deliver passes the updates to the receiver, if there are any, and empties the batch.
func (b *batch) deliver() {
	b.endText()
	if updates := b.updates; updates != nil {
		b.updates = nil
		b.receiver(updates)
	}
}
