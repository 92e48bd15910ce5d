package text

import (
	"io"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestDecode(t *testing.T) {
	for _, file := range []string{
		"é\n",
		"é\r\n",
		"\xef\xbb\xbfé\r\n",            // This is UTF-8 with a byte-order mark.
		"\xff\xfe\xe9\x00\r\x00\n\x00", // This is little-endian UTF-16.
		"\xfe\xff\x00\xe9\x00\n",       // This is big-endian UTF-16.
	} {
		if got := Decode([]byte(file)); got != "é\n" {
			t.Errorf("Decode(%q) = %q, want %q", file, got, "é\n")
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
			for offset := int64(0); ; {
				page, next, err := Page(open(), offset, size)
				if err != nil || page == "" || len(page) > max(size, utf8.UTFMax) || !utf8.ValidString(page) {
					t.Fatalf("size %d at %d: %q, %v", size, offset, page, err)
				}
				got += page
				if next == 0 {
					break
				}
				offset = next
			}
			if got != whole {
				t.Fatalf("size %d: pages add up to %q", size, got)
			}
		}
	}
}

func TestPageEndsAtALineAndRefusesBadOffsets(t *testing.T) {
	if page, next, _ := Page(strings.NewReader("one two\nthree"), 0, 10); page != "one two\n" || next != 8 {
		t.Errorf("got %q and the next offset %d, want the first line and 8", page, next)
	}
	for _, offset := range []int64{-1, 4} {
		if _, _, err := Page(strings.NewReader("abc"), offset, 10); err == nil {
			t.Errorf("offset %d was accepted", offset)
		}
	}
}
