package acp

import (
	"fmt"
	"testing"
)

// An envelope is the JSON around a chunk's text. textOf must give "" for a line that it cannot read without parsing.
func TestARememberedEnvelopeGivesWhatParsingWould(t *testing.T) {
	line := func(content string) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","method":"session/update","params":{"update":`+
			`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":%s},"messageId":"m1"}}}`, content)
	}
	envelope, text := parseChunk(line(`"first"`))
	if text != "first" || envelope.messageID != "m1" {
		t.Fatalf("got %+v and %q, want the message id m1 and the text first", envelope, text)
	}
	for content, want := range map[string]string{
		`"plain"`:                     "plain",
		`"a \"quote\" and \\"`:        `a "quote" and \`,
		`"\u00e9\n"`:                  "é\n",
		`"text","other":"field"`:      "",
		`"text"},"content":{"a":"b"`:  "",
		`"an escaped closing quote\"`: "",
		`42`:                          "",
	} {
		if got := envelope.textOf([]byte(line(content))); got != want {
			t.Errorf("%s: got %q, want %q", content, got, want)
		}
	}
}
