package draw

import (
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

func TestWidthAgreesWithTheLibrary(t *testing.T) {
	// The range covers all of narrowRunes, and some wide characters after them.
	for r := rune(' '); r < 0x3100; r++ {
		// The row has three characters, so it takes three columns if r is narrow.
		row := Bold.Paint("a"+string(r)) + string(r)
		if got, want := Width(row), ansi.WcWidth.StringWidth(row); got != want {
			t.Errorf("a row with %U is %d columns wide, and should be %d", r, got, want)
		}
		if unicode.Is(narrowRunes, r) && ansi.GraphemeWidth.StringWidth(row) != 3 {
			t.Errorf("%U is not narrow when it is measured by graphemes", r)
		}
	}
}
