package core_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
)

const maxTries = 100

// countAccepted gives an agent's command until it is refused, at most maxTries times. It returns how often the command
// was accepted.
func countAccepted(t *testing.T, command func(n int) core.Command) int {
	s := &scenario{t: t}
	s.runLine("start solo")
	for n := range maxTries {
		_, _, err := s.run.Decide(core.Input{Time: s.now, Agent: "developer-1", Command: command(n)})
		if err != nil {
			return n
		}
	}
	return maxTries
}

func TestAnAgentsOpenItemsAndNotesAreBounded(t *testing.T) {
	question := func(n int) core.Command { return core.AskHuman{Question: fmt.Sprint("Question ", n)} }
	const wantItems = 20 // This is the core's maxItemsPerAgent.
	if got := countAccepted(t, question); got != wantItems {
		t.Errorf("%d questions were opened, want %d", got, wantItems)
	}
	host := func(n int) core.Command {
		request := policy.Request{Action: policy.Connect, Host: fmt.Sprintf("host%d.test", n), Sandboxed: true}
		return core.AskPermission{Request: request}
	}
	if got := countAccepted(t, host); got != wantItems {
		t.Errorf("%d hosts were asked about, want %d", got, wantItems)
	}
	large := strings.Repeat("x", core.MaxText)
	newNote := func(n int) core.Command { return core.WriteNote{Name: fmt.Sprint(n), Text: large} }
	const wantNotes = 8 // The core's maxNotesSize is 8 MiB.
	if got := countAccepted(t, newNote); got != wantNotes {
		t.Errorf("%d notes of 1 MiB were written, want %d", got, wantNotes)
	}
	sameNote := func(int) core.Command { return core.WriteNote{Name: "same", Text: large} }
	if got := countAccepted(t, sameNote); got != maxTries {
		t.Errorf("a note was overwritten only %d times, want %d", got, maxTries)
	}
}
