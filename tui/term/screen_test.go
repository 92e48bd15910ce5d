package term

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

func TestAScrolledBackScreenKeepsItsPositionWhenTheScrollbackIsFull(t *testing.T) {
	const limit = 10
	screen := newScreen(20, 3, limit, io.Discard)
	defer screen.Close()
	last := 0
	writeRows := func(n int) {
		var output []byte
		for range n {
			last++
			output = fmt.Appendf(output, "\r\nrow %d", last)
		}
		if _, err := screen.Write(output); err != nil {
			t.Fatal(err)
		}
	}
	startsWith := func(want string) {
		t.Helper()
		if got := strings.TrimSpace(screen.Rows()[0]); got != want {
			t.Fatalf("the first row is %q, want %q", got, want)
		}
	}

	writeRows(30) // The screen shows rows 28 to 30.
	screen.Scroll(-2)
	startsWith("row 26")
	writeRows(1)
	writeRows(4)
	startsWith("row 26")

	// Once the rows in view have been dropped, the screen shows the oldest that are left.
	writeRows(65) // Rows 98 to 100 are the last three, and the scrollback holds the ten before them.
	startsWith("row 88")
	screen.Scroll(-limit)
	startsWith("row 88")
}
