package prompts

import (
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
)

func TestARemoteIsToldOnlyWhatItCanUse(t *testing.T) {
	got := Remote(core.Brief{
		Role:   core.Executor,
		Goal:   "Be quick",
		Task:   &core.TaskSpec{ID: "a", Title: "Do it"},
		Checks: []string{"make check"},
		Rejection: &core.Rejection{
			Summary: "Too slow",
		},
		Otherwise: policy.Allow,
		Memory:    map[string]string{"private": "memo"},
		Others: []core.Handover{
			{TaskSpec: core.TaskSpec{ID: "b", Title: "Survey"}, Artifacts: []core.Artifact{{Name: "findings"}}},
		},
		Mail: []core.Mail{
			{Reason: core.ForAnswer, Text: "Teal"}, {Reason: core.ForMessage, Text: "Be brief"},
			{Reason: core.ForMessage, Message: &core.Message{Type: "warning"}},
		},
	})
	for part, wanted := range map[string]bool{
		"Be quick": true, "make check": true, "Too slow": true, "Survey": true, "Be brief": true, "warning": true,
		"any command": false, "memo": false, "findings": false, "Teal": false, "report_to_parent": false,
	} {
		if strings.Contains(got, part) != wanted || !strings.HasPrefix(got, "a: Do it\n") {
			t.Errorf("%q should be there: %t, in\n%s", part, wanted, got)
		}
	}
}
