package core_test

import (
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
)

func TestAGoalIsATitleIfItHasFewEnoughCharacters(t *testing.T) {
	s := &scenario{t: t}
	s.runLine("start team {plan: {tasks: [{id: a}, {id: b}]}}")
	s.run.Goal = strings.Repeat("字", 30) // This is 90 bytes long.
	if got := core.TitleOf(s.run); got != s.run.Goal {
		t.Errorf("got %q, want the goal", got)
	}
	s.run.Goal = strings.Repeat("字", 80)
	if got, want := core.TitleOf(s.run), "A, and 1 more change"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
