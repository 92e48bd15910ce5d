package acp

import (
	"bytes"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

// maxEnvelope is the size in bytes of the largest envelope that is remembered.
const maxEnvelope = 1 << 10

// chunkEnvelope is the part of a notification around the text of a chunk, which is a piece of a message or of a
// thought. All the chunks of one message usually have the same envelope, so it is parsed only once.
type chunkEnvelope struct {
	before, after []byte
	kind          textKind
	messageID     string
}

// parseChunk returns the envelope and the text of a line, which must not be empty. The text is empty if the line is not
// a chunk.
func parseChunk(line string) (chunkEnvelope, string) {
	if line[0] != '{' || line[len(line)-1] != '}' {
		return chunkEnvelope{}, ""
	}
	update := gjson.Get(line, "params.update")
	kind := textKindOf(update.Get("sessionUpdate").Str)
	if kind == notText {
		return chunkEnvelope{}, ""
	}
	text := update.Get("content.text")
	if text.Str == "" || gjson.Get(line, "method").Str != sdk.ClientMethodSessionUpdate {
		return chunkEnvelope{}, ""
	}
	envelope := chunkEnvelope{kind: kind, messageID: update.Get("messageId").Str}
	if len(line)-len(text.Raw) <= maxEnvelope {
		envelope.before = []byte(line[:text.Index])
		envelope.after = []byte(line[text.Index+len(text.Raw):])
	}
	return envelope, text.Str
}

// textOf returns the text of a line that has this envelope. It returns an empty string for any other line.
func (e *chunkEnvelope) textOf(line []byte) string {
	rest, startMatches := bytes.CutPrefix(line, e.before)
	value, endMatches := bytes.CutSuffix(rest, e.after)
	if e.before == nil || !startMatches || !endMatches {
		return ""
	}
	// The byte after the text is parsed too. A string that is not closed before that byte then comes out too long, and is
	// refused.
	text := gjson.ParseBytes(rest[:len(value)+1])
	if len(text.Raw) != len(value) {
		return ""
	}
	return text.Str
}
