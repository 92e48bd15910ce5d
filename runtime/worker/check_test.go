package worker

import (
	"strings"
	"testing"
	"time"
)

func TestACheckHasNothingOfAnEarlierOne(t *testing.T) {
	h := newHarness(t)
	h.repo.Commit("echo '*.ignored' > .gitignore")
	h.check("touch mark mark.ignored $TMPDIR/mark; echo more >> README.md")
	h.passes("test ! -e mark -a ! -e mark.ignored -a ! -e $TMPDIR/mark && ! grep more README.md")
}

func TestEachCommandJudgesTheCommit(t *testing.T) {
	h := newHarness(t)
	h.environment.Setup = "echo built >> README.md"
	got := h.check(
		"echo fixed > README.md; touch generated",
		"touch README.md",
		`test "$(cat README.md)" = hello -a ! -e generated`,
	)
	if anyFailed(got) || len(got) != 4 {
		t.Fatalf("want passing results for the setup and the three commands, got %+v", got)
	}
	if !got[0].Setup || !strings.Contains(got[0].Edits.Diff, "+built") ||
		!strings.Contains(got[1].Edits.Diff, "-hello\n+fixed") {
		t.Errorf("want the edits of the setup and of the first command, got %+v and %+v", got[0].Edits, got[1].Edits)
	}
	if got[2].Edits != nil {
		t.Errorf("a file that was only touched counts as edited: %+v", got[2].Edits)
	}
}

func TestACheckHasNothingOfAnotherSetup(t *testing.T) {
	h := newHarness(t)
	h.environment.Setup = "touch installed; sleep 600 & echo $! > $OUT/server"
	// A setup that passes and edits no tracked file has no result, so the two results are those of the commands.
	if got := h.check("test -f installed", "kill -0 $(cat $OUT/server)"); !got[0].Passed || !got[1].Passed {
		t.Fatalf("with the setup, both commands must pass, got %+v", got)
	}
	h.environment.Setup = ""
	if got := h.check("test -f installed", "kill -0 $(cat $OUT/server)"); got[0].Passed || got[1].Passed {
		t.Errorf("without the setup, both commands must fail, got %+v", got)
	}
}

func TestACheckThatIsCutShortFails(t *testing.T) {
	h := newHarness(t)
	defer func(was int) { maxOutput = was }(maxOutput)
	const limit, slack = 64 << 10, 1 << 10
	maxOutput = limit
	got := h.check("trap 'exit 0' TERM; while :; do echo again and again and again; done")[0]
	if got.Passed || got.TimedOut || !strings.Contains(got.Output, "and was stopped") || got.Log == nil ||
		got.Log.Size > limit+slack {
		t.Errorf("want a check that was stopped for its output, with a log of about maxOutput bytes, got %+v", got)
	}
	h.environment.Timeout = 100 * time.Millisecond
	if got := h.check("trap 'exit 0' TERM; sleep 600 & wait")[0]; got.Passed || !got.TimedOut {
		t.Errorf("want a check that timed out, got %+v", got)
	}
}

func TestACheckThatPassesKeepsTheEndOfItsOutput(t *testing.T) {
	h := newHarness(t)
	const character = "任"
	longLine := strings.Repeat(character, passedExcerpt)
	got := h.check("echo "+longLine+"; echo ok", "echo "+longLine+"ok")
	if got[0].Output != "ok" {
		t.Errorf("got %q, want only the line that is whole", got[0].Output)
	}
	if strings.Trim(got[1].Output, character) != "ok" || !strings.HasPrefix(got[1].Output, character) {
		t.Errorf("got %q, want the end of the long line, in whole characters", got[1].Output)
	}
}
