package diff

import (
	"fmt"
	"strings"

	"github.com/muster/muster/tui/ui"
)

// search goes through the lines of every file of the change, and wraps round at the end.
type search struct {
	query     string // query is in lower case.
	direction int    // direction is 1 for down, and -1 for up.
	// filesLeft is how many more files are searched. It is zero while no search is under way. It starts at one more than
	// there are files, because the first file is searched in two parts.
	filesLeft int
}

func (s *Screen) askSearch() {
	s.host.Ask("Search the diff", "Text to find in any file", "find", func(query string) {
		s.search = search{query: strings.ToLower(query), direction: 1, filesLeft: len(s.files) + 1}
		s.searchFrom(s.file.cursor)
	})
}

// find goes to the next match down (1) or up (-1).
func (s *Screen) find(direction int) {
	s.search.direction = direction
	s.search.filesLeft = len(s.files) + 1
	s.searchFrom(s.file.cursor + direction)
}

// continueSearch searches a file that has just come into view, if a search is under way.
func (s *Screen) continueSearch() {
	switch {
	case s.search.filesLeft == 0: // No search is under way.
	case s.search.direction > 0:
		s.searchFrom(0)
	default:
		s.searchFrom(len(s.file.lines) - 1)
	}
}

// searchFrom searches the file in view from a line on. If that has no match, it selects the next file, and
// continueSearch goes on once that file is loaded.
func (s *Screen) searchFrom(line int) {
	for ; line >= 0 && line < len(s.file.lines); line += s.search.direction {
		if strings.Contains(strings.ToLower(s.file.lines[line].Text), s.search.query) {
			s.file.cursor, s.search.filesLeft = line, 0
			return
		}
	}
	s.search.filesLeft--
	switch {
	case s.search.filesLeft == 0:
		s.host.ShowNotice(fmt.Sprintf("No match for %q.", s.search.query))
	case len(s.files) == 1: // The next file is this one, which is already loaded.
		s.continueSearch()
	default:
		s.fileList.Cursor = ui.Cycle(s.fileList.Cursor, s.search.direction, len(s.files))
	}
}
