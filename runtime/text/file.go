package text

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns the text of a file as an editor saved it: UTF-8, or UTF-16 with a byte-order mark. The mark is dropped
// and CRLF becomes LF.
func Decode(file []byte) string {
	// These decoders replace what they cannot read, and never fail.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), file)
	return strings.ReplaceAll(string(decoded), "\r\n", "\n")
}

// Page reads at most size bytes that start offset bytes into r, and returns them unchanged with the offset of the next
// page, or 0 after the last. It cuts after a line if one ends in the page's second half, and never inside a character.
// A size below four counts as four, so that any character fits.
func Page(r io.Reader, offset int64, size int) (page string, next int64, err error) {
	if err := skip(r, offset); err != nil {
		return "", 0, err
	}
	size = max(size, utf8.UTFMax)
	data, err := io.ReadAll(io.LimitReader(r, int64(size)+1)) // The extra byte shows whether another page follows.
	if err != nil {
		return "", 0, fmt.Errorf("read the page at offset %d: %w", offset, err)
	}
	if len(data) <= size {
		return string(data), 0, nil
	}
	page = Head(string(data), size)
	if end := strings.LastIndexByte(page, '\n') + 1; end > size/2 {
		page = page[:end]
	}
	return page, offset + int64(len(page)), nil
}

// skip moves r forward by offset bytes. It fails if r has fewer.
func skip(r io.Reader, offset int64) error {
	if offset < 0 {
		return fmt.Errorf("offset %d is negative: the first page is at 0", offset)
	}
	rest := offset
	// A seek succeeds past the end too, so the byte just before offset is read to show that it exists.
	if s, ok := r.(io.Seeker); ok && offset > 0 {
		if _, err := s.Seek(offset-1, io.SeekCurrent); err == nil {
			rest = 1
		}
	}
	_, err := io.CopyN(io.Discard, r, rest)
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("offset %d is past the end: use one that a page gave", offset)
	}
	return err
}
