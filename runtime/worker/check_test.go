package worker

import (
	"strings"
	"testing"
	"time"
)

func TestASecondTry(t *testing.T) {
	r := newRig(t)
	r.repo.Commit("echo '*.ignored' > .gitignore")
	passesOn := func(file string) string { return "test -f " + file + " || { touch " + file + "; false; }" }
	for _, c := range []struct {
		name     string
		commands []string // the last is the one that is judged
		passes   bool
		says     string
	}{
		{"passes a flaky check", []string{"true", passesOn("$OUT/mark")}, true, ""},
		{"has no new file of the first", []string{passesOn("mark")}, false, ""},
		{"has no ignored file of the first", []string{passesOn("mark.ignored")}, false, ""},
		{"has no temporary file of the first", []string{passesOn("$TMPDIR/mark")}, false, ""},
		{"has no edit of the first", []string{"grep -q more README.md || { echo more >> README.md; false; }"}, false, ""},
		{"does not pass for want of the check before it", []string{"echo generated >> README.md", "git diff --quiet"}, false, ""},
		{"does not fail for want of the check before it", []string{"echo 'echo the true cause; false' > built", "sh built"}, false, "the true cause"},
	} {
		results := r.check(c.commands...)
		last := results[len(results)-1]
		if last.Passed != c.passes || last.Flaky != c.passes || !strings.Contains(last.Output, c.says) ||
			(len(results) > 1 && results[0].Flaky) {
			t.Errorf("a second try %s, and yet: %+v", c.name, results)
		}
	}
}

func TestACheckHasNothingOfAnotherSetup(t *testing.T) {
	r := newRig(t)
	r.site.Setup = "touch installed; sleep 600 & echo $! > $OUT/server"
	if got := r.check("test -f installed", "kill -0 $(cat $OUT/server)"); !got[0].Passed || !got[1].Passed {
		t.Fatalf("with the setup: %+v", got)
	}
	r.site.Setup = ""
	if got := r.check("test -f installed", "kill -0 $(cat $OUT/server)"); got[0].Passed || got[1].Passed {
		t.Errorf("without it: %+v", got)
	}
}

func TestACheckThatIsCutShortFails(t *testing.T) {
	r := newRig(t)
	defer func(was int) { maxOutput = was }(maxOutput)
	maxOutput = 64 << 10
	got := r.check("trap 'exit 0' TERM; while :; do echo again and again and again; done")[0]
	if got.Passed || got.TimedOut || !strings.Contains(got.Output, "and was stopped") || got.Log == nil ||
		got.Log.Size > 65<<10 {
		t.Errorf("endless output: %+v", got)
	}
	r.site.Timeout = 100 * time.Millisecond
	if got := r.check("trap 'exit 0' TERM; sleep 600 & wait")[0]; got.Passed || !got.TimedOut {
		t.Errorf("out of time: %+v", got)
	}
}
