package tools

import (
	"bufio"
	"errors"
	"io"

	"github.com/muster/muster/runtime/core"
)

// checkFindingLines refuses a review if a finding names a line that does not exist in the reviewer's workspace. There
// is no workspace if a person calls the tool. The core then refuses the review.
func (c *call) checkFindingLines(findings []core.Finding) error {
	for i, f := range findings {
		if f.Line == 0 || c.Workspace == nil {
			continue
		}
		if f.Path == "" {
			return core.Invalidf("finding %d has a line but no path: give both, or neither", i+1)
		}
		count, err := c.countLines(f.Path)
		if err != nil {
			return core.Invalidf("finding %d is at line %d of %q, which cannot be read: %v. "+
				"For a file that is missing or was deleted, leave out the line", i+1, f.Line, f.Path, err)
		}
		if f.Line < 0 || f.Line > count {
			return core.Invalidf("finding %d is at %s:%d, but that file has %d lines: "+
				"read it again, and give the line's number in the file as it is now", i+1, f.Path, f.Line, count)
		}
	}
	return nil
}

func (c *call) countLines(path string) (int, error) {
	file, err := c.Workspace.Open(c.ctx, path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	reader := bufio.NewReader(file)
	count := 0
	startsLine := true // ReadLine returns a long line in several pieces, of which only the first is counted.
	for {
		_, lineContinues, err := reader.ReadLine()
		switch {
		case errors.Is(err, io.EOF):
			return count, nil
		case err != nil:
			return 0, err
		case startsLine:
			count++
		}
		startsLine = !lineContinues
	}
}
