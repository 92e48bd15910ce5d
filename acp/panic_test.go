package acp

import (
	"context"
	"strings"
	"testing"
)

// buggyHandler panics at an update and at a request for permission.
type buggyHandler struct{ Handler }

func (buggyHandler) Updates([]Update) { panic("a bug") }

func (buggyHandler) Permit(context.Context, Request) bool { panic("a bug") }

func TestAPanicInAHandlerBecomesTheTurnsError(t *testing.T) {
	request := requestLine("session/request_permission", permissionParams(`{"toolCallId":"1","kind":"execute"}`))
	for _, line := range []string{chunkLine("Hello"), request} {
		agent := newFakeSession(t, buggyHandler{})
		_, turn := agent.prompt(t.Context())
		agent.send(line)
		if _, err := turn(); err == nil || !strings.Contains(err.Error(), "a bug") {
			t.Errorf("after %s, the turn ended with %v, want an error that names the panic", line, err)
		}
	}
}
