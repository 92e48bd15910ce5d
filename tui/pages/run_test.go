package pages

import (
	"strings"
	"testing"

	"github.com/muster/muster/tui/draw"
)

func TestAGoalThatIsCutIsNotWholeOnAWidePage(t *testing.T) {
	// draw.Line cuts a text of more characters than this. Two rows of the page would have room for more.
	const longestLine = 400
	for length, want := range map[int]bool{longestLine: true, longestLine + 1: false} {
		if got := GoalStart(&draw.Page{Width: 300}, strings.Repeat("é", length)); got != want {
			t.Errorf("for a goal of %d characters, whole is %t, want %t", length, got, want)
		}
	}
}
