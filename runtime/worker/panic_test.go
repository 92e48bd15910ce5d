package worker

import (
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
)

// This worker has no repository, pool or host, so every effect dereferences nil.
func TestAPanicFailsOnlyItsEffect(t *testing.T) {
	w := New(Config{})
	job := core.Effect{Job: &core.Job{ID: "job-1", Merge: &core.MergeJob{}}}
	if end, _ := w.Perform(t.Context(), nil, job).(core.JobEnded); end.Job != "job-1" ||
		!strings.Contains(end.Error, "bug") {
		t.Errorf("the job ended with %+v", end)
	}
	turn := core.Effect{Process: &core.Process{}, Prompt: &core.Prompt{Turn: 3}}
	if end, _ := w.Perform(t.Context(), nil, turn).(core.TurnEnded); end.Turn != 3 || end.Outcome != core.Crashed {
		t.Errorf("the turn ended with %+v", end)
	}
}
