package core_test

import (
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
)

func TestAGoalIsATitleIfItHasFewEnoughCharacters(t *testing.T) {
	s := &scenario{t: t}
	s.runLine("start team {plan: {tasks: [{id: a}, {id: b}]}}")
	s.run.Goal = strings.Repeat("字", 30) // The limit is 72 characters. This has 30, in 90 bytes.
	if got := core.TitleOf(s.run); got != s.run.Goal {
		t.Errorf("got %q, want the goal", got)
	}
	s.run.Goal = strings.Repeat("字", 80)
	// The scenario uses a task's id, in upper case, as its title.
	if got, want := core.TitleOf(s.run), "A, and 1 more change"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
