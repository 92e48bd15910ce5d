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
	// before and after are the bytes of the line on each side of the text's JSON string. They are nil if the envelope is
	// larger than maxEnvelope, and then no line has this envelope.
	before, after []byte
	kind          textKind
	messageID     string
}

// parseChunk splits a line into its envelope and its text. The line must not be empty. If the line is not a chunk, the
// text is empty.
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
	fromText, startMatches := bytes.CutPrefix(line, e.before)
	quoted, endMatches := bytes.CutSuffix(fromText, e.after)
	if e.before == nil || !startMatches || !endMatches {
		return ""
	}
	// quoted must be exactly one JSON string. If more follows the string, what gjson parses is shorter than quoted. gjson
	// also accepts a string that has no closing quote, so it is given one more byte. Such a string is then too long.
	text := gjson.ParseBytes(fromText[:len(quoted)+1])
	if len(text.Raw) != len(quoted) {
		return ""
	}
	return text.Str
}
