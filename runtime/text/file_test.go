package text

import (
	"io"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestDecode(t *testing.T) {
	for _, file := range []string{"é\n", "é\r\n", "\xef\xbb\xbfé\r\n", "\xff\xfe\xe9\x00\r\x00\n\x00", "\xfe\xff\x00\xe9\x00\n"} {
		if got := Decode([]byte(file)); got != "é\n" {
			t.Errorf("Decode(%q) = %q", file, got)
		}
	}
}

func TestPagesAddUpToTheText(t *testing.T) {
	whole := strings.Repeat("a line\n", 9) + strings.Repeat("任务", 30)
	for size := range 40 {
		for _, open := range []func() io.Reader{
			func() io.Reader { return strings.NewReader(whole) },
			func() io.Reader { return io.MultiReader(strings.NewReader(whole)) }, // This reader cannot seek.
		} {
			got := ""
			for offset, more := int64(0), true; more; more = offset != 0 {
				page, next, err := Page(open(), offset, size)
				if err != nil || page == "" || len(page) > max(size, 4) || !utf8.ValidString(page) {
					t.Fatalf("size %d at %d: %q, %v", size, offset, page, err)
				}
				got, offset = got+page, next
			}
			if got != whole {
				t.Fatalf("size %d: pages add up to %q", size, got)
			}
		}
	}
}

func TestPageEndsAtALineAndRefusesBadOffsets(t *testing.T) {
	if page, next, _ := Page(strings.NewReader("one two\nthree"), 0, 10); page != "one two\n" || next != 8 {
		t.Errorf("got %q, next %d", page, next)
	}
	for _, offset := range []int64{-1, 4} {
		if _, _, err := Page(strings.NewReader("abc"), offset, 10); err == nil {
			t.Errorf("offset %d was accepted", offset)
		}
	}
}
