package tools

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// pageSize is the most bytes of text in a page. It is small enough that no provider cuts a result short.
const pageSize = 20 << 10

// pageRequest is the argument of a tool whose result comes in pages.
type pageRequest struct {
	Offset int64 `json:"offset,omitempty" jsonschema:"The next_offset of the page before."`
}

// page is one part of a long result. Next is the offset of the next part, or 0 after the last.
type page struct {
	Text string `json:"text"`
	Next int64  `json:"next_offset,omitempty"`
}

// readPage reads the page of r that starts at offset.
func readPage(r io.ReadSeeker, offset int64) (p page, err error) {
	size, err := r.Seek(0, io.SeekEnd)
	if err != nil {
		return p, err
	}
	if offset < 0 || offset > size {
		return p, core.Invalidf(
			"offset %d is outside the %d bytes that there are: give 0, or a page's next_offset",
			offset,
			size,
		)
	}
	if _, err := r.Seek(0, io.SeekStart); err != nil {
		return p, err
	}
	p.Text, p.Next, err = text.Page(r, offset, pageSize)
	return p, err
}

// pageOf returns the page of r that starts at offset, as the JSON result of a tool.
func pageOf(r io.ReadSeeker, offset int64) (string, error) {
	p, err := readPage(r, offset)
	if err != nil {
		return "", err
	}
	return asJSON(p)
}

// pageCache keeps the long text that a caller is paging through, in a temporary file. The text is thus made only once,
// and does not change from one page to the next.
type pageCache struct {
	mu     sync.Mutex
	key    string
	file   *os.File
	closed bool
}

// page returns one page of the text that write makes. The key identifies that text. For the first page, the text is
// always made again.
func (c *pageCache) page(key string, offset int64, write func(io.Writer) error) (_ string, err error) {
	file := c.take(key, offset)
	if file == nil {
		file, err = writeTempFile(write)
		if err != nil {
			return "", err
		}
	}
	p, err := readPage(file, offset)
	if p.Next > 0 {
		c.keep(key, file)
	} else {
		file.Close()
	}
	if err != nil {
		return "", err
	}
	return asJSON(p)
}

// take removes the file for a key from the cache, and returns it. It returns nil if the text must be made again.
func (c *pageCache) take(key string, offset int64) (file *os.File) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.key == key && offset > 0 {
		file = c.file
		c.file = nil
	}
	return file
}

// keep puts a file into the cache, and closes the one that was there. A closed cache closes the new file instead.
func (c *pageCache) keep(key string, file *os.File) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		file.Close()
		return
	}
	if c.file != nil {
		c.file.Close()
	}
	c.key = key
	c.file = file
}

func (c *pageCache) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file != nil {
		c.file.Close()
	}
	c.file = nil
	c.closed = true
}

// writeTempFile returns an open file with what write has written. The file has no name, so closing it frees its space.
func writeTempFile(write func(io.Writer) error) (*os.File, error) {
	file, err := os.CreateTemp("", "muster-page-")
	if err != nil {
		return nil, fmt.Errorf("make room for the result: %w", err)
	}
	removeErr := os.Remove(file.Name())
	w := bufio.NewWriter(file)
	writeErr := write(w)
	flushErr := w.Flush()
	if err := cmp.Or(removeErr, writeErr, flushErr); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// pageOfLines returns one page of the lines that list makes from the run.
func (c *call) pageOfLines(key string, offset int64, list func(*core.Run) []string) (string, error) {
	return c.pages.page(key, offset, func(w io.Writer) error {
		var lines []string
		err := c.view(func(r *core.Run) error {
			lines = list(r)
			return nil
		})
		if err != nil {
			return err
		}
		_, err = io.WriteString(w, strings.Join(lines, "\n"))
		return err
	})
}
