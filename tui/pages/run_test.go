package pages

import (
	"strings"
	"testing"

	"github.com/muster/muster/tui/draw"
)

func TestAGoalThatIsCutIsNotWholeOnAWidePage(t *testing.T) {
	for length, want := range map[int]bool{400: true, 401: false} {
		if got := GoalStart(&draw.Page{Width: 300}, strings.Repeat("é", length)); got != want {
			t.Errorf("for a goal of %d characters, whole is %t, want %t", length, got, want)
		}
	}
}
