package text

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

// excerpt calls Excerpt, and fails the test unless the result is valid UTF-8 of at most maxBytes.
func excerpt(t *testing.T, log string, maxBytes int) string {
	t.Helper()
	got, err := Excerpt(strings.NewReader(log), maxBytes)
	if err != nil || len(got) > maxBytes || !utf8.ValidString(got) {
		t.Fatalf("%d bytes for a limit of %d, error %v", len(got), maxBytes, err)
	}
	return got
}

func TestExcerptOfAShortLogIsAllOfIt(t *testing.T) {
	const want = "no\nend"
	if got := excerpt(t, "\x1b[31mno\x1b[0m\r\nend", len(want)); got != want {
		t.Errorf("got %q, want the whole log, cleaned", got)
	}
}

func TestExcerptFindsTheFailureAmongNoise(t *testing.T) {
	noise := strings.Repeat("ok\n12:30:45: level=ERROR retrying\na.c:1:2: warning: unused\n", 500)
	for _, failure := range []string{
		"    --- FAIL: TestBurst (0.00s)",
		"limit/bucket.go:12:3: undefined: refill",
		"E       assert 10 == 11",
		"  \x1b[1m● limiter › refuses\x1b[0m",
		"src/a.ts(3,1): error TS2304: Cannot find name 'x'.",
		"thread 'burst' panicked at src/lib.rs:4:5:",
		"[ERROR] BucketTest.burst:31 expected 429",
		"make: *** [Makefile:2: test] Error 1",
	} {
		log := noise + "just before\n" + failure + "\njust after\n" + noise + "the last line"
		got := excerpt(t, log, 2000)
		if !strings.Contains(got, "just before\n"+Clean(failure)+"\njust after\n") ||
			!strings.HasSuffix(got, "the last line\n") {
			t.Errorf("want %q with its neighbours, and the last line, in:\n%s", failure, got)
		}
		total := 0
		for line := range strings.Lines(got) {
			n := 1 // A gap mark counts as the number of lines that it names.
			_, _ = fmt.Sscanf(line, "[… %d line", &n)
			total += n
		}
		if want := strings.Count(log, "\n") + 1; total != want {
			t.Errorf("for %q: lines and marks add up to %d of %d", failure, total, want)
		}
	}
}

func TestExcerptKeepsToAnyLimit(t *testing.T) {
	for _, log := range []string{
		strings.Repeat("任", 100_000),
		strings.Repeat("\n", 9000),
		strings.Repeat("FAIL x\n", 2000),
	} {
		for _, limit := range []int{0, 1, 50, 200, 4000} {
			excerpt(t, log+"end", limit)
		}
		if got := excerpt(t, log+"end", 500); !strings.HasSuffix(got, "end\n") {
			t.Errorf("the end is missing from %q", got)
		}
	}
}

func TestExcerptReportsAReadError(t *testing.T) {
	if _, err := Excerpt(iotest.ErrReader(io.ErrClosedPipe), 100); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v, want the reader's error", err)
	}
}

func BenchmarkExcerpt100MB(b *testing.B) {
	log := strings.Repeat("    \x1b[32mok\x1b[0m  a test with an ordinary name (0.01s)\r\n", 2_000_000)
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		if _, err := Excerpt(strings.NewReader(log), 16<<10); err != nil {
			b.Fatal(err)
		}
	}
}
