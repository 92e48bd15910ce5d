package worker

import (
	"strings"
	"testing"

	"github.com/muster/muster/prompts"
	"github.com/muster/muster/runtime/core"
)

func TestAReviewerGetsWholeFunctionsWhileTheyAreShort(t *testing.T) {
	const noScript = "true"
	h := newHarness(t)
	for steps, whole := range map[int]bool{20: true, 2 * maxUnchangedLines: false} {
		start := "def f():\n    first()\n" + strings.Repeat("    step()\n", steps)
		h.repo.Write("f.py", start+"    return 1\n")
		span := core.Span{From: h.repo.Commit(noScript)}
		h.repo.Write("f.py", start+"    return 2\n")
		span.To = h.repo.Commit(noScript)

		var extras prompts.Extras
		must(t, h.worker.addDiff(t.Context(), &extras, span))
		showsStart := strings.Contains(extras.Diff, "first()")
		if !strings.Contains(extras.Diff, "+    return 2") || showsStart != whole || extras.WholeFunctions != whole {
			t.Errorf("a function of %d lines gave %+v; want the whole function: %t", steps, extras, whole)
		}
	}
}

func TestAReviewerGetsSourceFilesFirstAndOnlyTheChangedPartOfATest(t *testing.T) {
	const noScript = "true"
	h := newHarness(t)
	steps := strings.Repeat("    step()\n", 10)
	write := func(result string) core.Commit {
		h.repo.Write("a_test.py", "def test():\n    start_of_test()\n"+steps+"    assert f() == "+result+"\n")
		h.repo.Write("f.py", "def f():\n    start_of_source()\n"+steps+"    return "+result+"\n")
		return h.repo.Commit(noScript)
	}
	span := core.Span{From: write("1"), To: write("2")}

	var extras prompts.Extras
	must(t, h.worker.addDiff(t.Context(), &extras, span))
	source, test, found := strings.Cut(extras.Diff, "diff --git a/a_test.py")
	if !found || !strings.Contains(source, "start_of_source") || strings.Contains(test, "start_of_test") ||
		!strings.Contains(test, "+    assert f() == 2") {
		t.Errorf("want the whole source function, and then only the end of the test, got:\n%s", extras.Diff)
	}
}
