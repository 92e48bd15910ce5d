package core_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
)

// accepted gives an agent's command until it is refused, and returns how often it was accepted.
func accepted(t *testing.T, command func(n int) core.Command) int {
	s := &scenario{t: t}
	s.runLine("start solo")
	for n := range 100 {
		_, _, err := s.run.Decide(core.Input{Time: s.now, Agent: "developer-1", Command: command(n)})
		if err != nil {
			return n
		}
	}
	return 100
}

func TestAnAgentsOpenQuestionsAndNotesAreBounded(t *testing.T) {
	question := func(n int) core.Command { return core.AskHuman{Question: fmt.Sprint("Question ", n)} }
	if got := accepted(t, question); got != 20 {
		t.Errorf("%d questions were opened", got)
	}
	large := strings.Repeat("x", core.MaxText)
	if got := accepted(t, func(n int) core.Command { return core.WriteNote{Name: fmt.Sprint(n), Text: large} }); got != 8 {
		t.Errorf("%d notes of 1 MiB were written", got)
	}
	if got := accepted(t, func(int) core.Command { return core.WriteNote{Name: "same", Text: large} }); got != 100 {
		t.Errorf("a note was overwritten only %d times", got)
	}
}
