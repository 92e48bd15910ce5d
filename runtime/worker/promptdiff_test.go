package worker

import (
	"strings"
	"testing"

	"github.com/muster/muster/prompts"
	"github.com/muster/muster/runtime/core"
)

func TestAReviewerGetsWholeFunctionsWhileTheyAreShort(t *testing.T) {
	h := newHarness(t)
	for steps, whole := range map[int]bool{20: true, 2 * maxContextLines: false} {
		start := "def f():\n    first()\n" + strings.Repeat("    step()\n", steps)
		h.repo.Write("f.py", start+"    return 1\n")
		span := core.Span{From: h.repo.Commit("true")}
		h.repo.Write("f.py", start+"    return 2\n")
		span.To = h.repo.Commit("true")

		var extras prompts.Extras
		must(t, h.worker.addDiff(t.Context(), &extras, span))
		showsStart := strings.Contains(extras.Diff, "first()")
		if !strings.Contains(extras.Diff, "+    return 2") || showsStart != whole || extras.WholeFunctions != whole {
			t.Errorf("a function of %d lines gave %+v", steps, extras)
		}
	}
}
