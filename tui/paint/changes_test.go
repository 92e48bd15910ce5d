package paint

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/term"
)

const width, height = 60, 14

func randomRow(random *rand.Rand) string {
	pieces := []string{"word ", "漢字", "é", strings.Repeat(" ", 15), "│", "m"}
	styles := []draw.Style{draw.Plain, draw.Plain, draw.Bold, draw.Reverse, draw.Red}
	var halves [2]string
	for i := range halves {
		for range random.IntN(4) {
			halves[i] += styles[random.IntN(len(styles))].Paint(pieces[random.IntN(len(pieces))])
		}
	}
	return draw.Fit(halves[0], width/2-1) + draw.Faint.Paint("│") + draw.Fit(halves[1], width/2)
}

func TestChangesLeaveTheScreenAsAWholeFrameWould(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	screen := term.NewScreen(width, height)
	defer screen.Close()
	var old []string
	rows := draw.Fill(nil, width, height)
	for step := range 300 {
		rows = slices.Clone(rows)
		top := random.IntN(height)
		part := rows[top : top+1+random.IntN(height-top)]
		// A part of the screen scrolls up, scrolls down or stays, and then a few rows change.
		switch by := random.IntN(len(part)); random.IntN(3) {
		case 0:
			copy(part, part[by:])
		case 1:
			copy(part[by:], part)
		}
		for range random.IntN(4) {
			rows[random.IntN(height)] = randomRow(random)
		}
		_, _ = screen.Write(appendChanges(nil, old, rows))
		old = rows

		whole := term.NewScreen(width, height)
		_, _ = whole.Write([]byte(strings.Join(rows, "\r\n")))
		got, want := screen.Rows(), whole.Rows()
		whole.Close()
		if !slices.Equal(got, want) {
			t.Fatalf("at step %d the screen is\n%s\nand should be\n%s",
				step, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}

func TestOneMoreLineIsAllThatIsPainted(t *testing.T) {
	frame := func(first int) []string {
		rows := []string{"title"}
		for i := range height - 2 {
			rows = append(rows, fmt.Sprint("line ", first+i))
		}
		return draw.Fill(append(rows, "footer"), width, height)
	}
	written := string(appendChanges(nil, frame(100), frame(101)))
	if strings.Count(written, "line") != 1 || len(written) > 40 {
		t.Errorf("it wrote %q, want one line and a scroll in at most 40 bytes", written)
	}
}
