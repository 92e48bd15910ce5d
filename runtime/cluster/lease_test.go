package cluster

import (
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
)

func TestALeaseWithoutASummarizerGrantsNoConversation(t *testing.T) {
	l := &lease{effects: map[string]core.Effect{"code-1": {Prompt: &core.Prompt{}}}}
	for _, subject := range []core.AgentID{"", "code-1"} {
		_, err := l.conversation(t.Context(), subject)
		if err == nil || !strings.Contains(err.Error(), "not part of this lease") {
			t.Errorf("%q: got the error %v, want a refusal", subject, err)
		}
	}
}
