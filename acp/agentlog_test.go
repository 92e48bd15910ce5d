package acp

import (
	"errors"
	"testing"

	"github.com/muster/muster/acp/failure"
)

func TestAUsageLimitInTheLogEndsTheTurn(t *testing.T) {
	a := newFakeSession(t, &recorder{})
	request, turn := a.prompt(t.Context())
	// One line of the log arrives in two pieces.
	a.conn.ReadLog([]byte(`timestamp=1 level=ERROR run=1 message="stream error" modelID=one small=false `))
	a.conn.ReadLog([]byte(`error.error="AI_APICallError: Your quota will reset after 3h."` + "\r\n"))
	a.expect("session/cancel")
	a.reply(request, `{"stopReason":"cancelled"}`)
	if _, err := turn(); !errors.Is(err, failure.ErrUsageLimit) || err.Error() != "Your quota will reset after 3h." {
		t.Errorf("got %v, want a usage limit with the message from the log", err)
	}
}
