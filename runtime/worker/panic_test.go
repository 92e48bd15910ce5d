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
	jobEnd, _ := w.Perform(t.Context(), nil, job).(core.JobEnded)
	if jobEnd.Job != "job-1" || !strings.Contains(jobEnd.Error, "bug") {
		t.Errorf("want job-1 to end with an error that reports a bug, got %+v", jobEnd)
	}
	turn := core.Effect{Process: &core.Process{}, Prompt: &core.Prompt{Turn: 3}}
	turnEnd, _ := w.Perform(t.Context(), nil, turn).(core.TurnEnded)
	if turnEnd.Turn != 3 || turnEnd.Outcome != core.Crashed {
		t.Errorf("want turn 3 to end as a crash, got %+v", turnEnd)
	}
}
