package tools

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
)

func TestAFindingMayNameTheLastLineAndNoLaterOne(t *testing.T) {
	h := newHarness(t, planningWorkflow)
	c := &call{ctx: t.Context()}
	c.Workspace = h
	fullBuffer := strings.Repeat("x", 4096) // This is the size of a bufio.Reader's buffer.
	for _, lastLine := range []string{"x", "x\n", "\n", fullBuffer, fullBuffer + "\n", fullBuffer + fullBuffer} {
		if err := os.WriteFile(filepath.Join(h.dir, "f"), []byte("first\n"+lastLine), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := c.checkFindingLines([]core.Finding{{Path: "f", Line: 2}}); err != nil {
			t.Errorf("a last line of %d bytes was refused: %v", len(lastLine), err)
		}
		if c.checkFindingLines([]core.Finding{{Path: "f", Line: 3}}) == nil {
			t.Errorf("the line after a last line of %d bytes was accepted", len(lastLine))
		}
	}
}
