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

// pageSize is small enough that agents' programs pass a result on uncut.
const pageSize = 20 << 10

// paged is the argument of a tool whose result comes in pages.
type paged struct {
	Offset int64 `json:"offset,omitempty" jsonschema:"The next_offset of the page before."`
}

// page is a result that may have more after it.
type page struct {
	Text string `json:"text"`
	Next int64  `json:"next_offset,omitempty"`
}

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
	_, err = r.Seek(0, io.SeekStart)
	if err == nil {
		p.Text, p.Next, err = text.Page(r, offset, pageSize)
	}
	return p, err
}

func pageOf(r io.ReadSeeker, offset int64) (string, error) {
	p, err := readPage(r, offset)
	if err != nil {
		return "", err
	}
	return asJSON(p)
}

// spool keeps, in a nameless file, the long text that a caller is paging
// through. So the text is made once and not once a page, and holds still meanwhile.
type spool struct {
	mu     sync.Mutex
	key    string
	file   *os.File
	closed bool
}

// page reads a page of the text that write makes and key names. The first page always makes it anew.
func (s *spool) page(key string, offset int64, write func(io.Writer) error) (_ string, err error) {
	file := s.take(key, offset)
	if file == nil {
		file, err = fill(write)
		if err != nil {
			return "", err
		}
	}
	p, err := readPage(file, offset)
	if p.Next > 0 {
		s.keep(key, file)
	} else {
		file.Close()
	}
	if err != nil {
		return "", err
	}
	return asJSON(p)
}

func (s *spool) take(key string, offset int64) (file *os.File) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.key == key && offset > 0 {
		file, s.file = s.file, nil
	}
	return file
}

func (s *spool) keep(key string, file *os.File) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.key, s.file, file = key, file, s.file
	}
	if file != nil {
		file.Close()
	}
}

func (s *spool) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		s.file.Close()
	}
	s.file, s.closed = nil, true
}

func fill(write func(io.Writer) error) (*os.File, error) {
	file, err := os.CreateTemp("", "muster-page-")
	if err != nil {
		return nil, fmt.Errorf("make room for the result: %w", err)
	}
	w := bufio.NewWriter(file)
	if err := cmp.Or(os.Remove(file.Name()), write(w), w.Flush()); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// listing pages through the lines that list makes of the run.
func (c *call) listing(key string, offset int64, list func(*core.Run) []string) (string, error) {
	return c.spool.page(key, offset, func(w io.Writer) error {
		var lines []string
		if err := c.view(func(r *core.Run) error { lines = list(r); return nil }); err != nil {
			return err
		}
		_, err := io.WriteString(w, strings.Join(lines, "\n"))
		return err
	})
}
