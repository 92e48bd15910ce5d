package worker

import (
	"os/exec"
	"testing"
)

func TestAFailedGrepShowsWhatItWasGiven(t *testing.T) {
	for line, want := range map[string]string{
		"echo 'want 3, got 4' | grep -q PASS # a comment": "This was piped into grep:\nwant 3, got 4\n",
		"! echo TODO | grep -q TODO":                      "This was piped into grep:\nTODO\n",
		"echo PASS | cat | grep -q PASS && exit 0":        "",
	} {
		output, err := exec.Command("sh", "-c", scriptShowingGrepInput(line)).CombinedOutput()
		if string(output) != want || (err == nil) != (want == "") {
			t.Errorf("%s: got %q and the error %v, want %q and an error only with output", line, output, err, want)
		}
	}
	if script := scriptShowingGrepInput("grep -q a file | cat"); script != "" {
		t.Errorf("a check that hides nothing was rewritten to %q", script)
	}
}
