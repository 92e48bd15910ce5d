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
		DefaultVerdict: policy.Allow,
		Memory:         map[string]string{"private": "memo"},
		OtherTasks: []core.Handover{
			{TaskSpec: core.TaskSpec{ID: "b", Title: "Survey"}, Artifacts: []core.Artifact{{Name: "findings"}}},
		},
		Mail: []core.Mail{
			{Reason: core.ForAnswer, Text: "Teal"}, {Reason: core.ForMessage, Text: "Be brief"},
			{Reason: core.ForMessage, Message: &core.Message{Type: "warning"}},
		},
	})
	if !strings.HasPrefix(got, "a: Do it\n") {
		t.Errorf("the first line does not name the task:\n%s", got)
	}
	assertContains(t, got, "Be quick", "make check", "Too slow", "Survey", "Be brief", "warning")
	// A local agent would be told that it may run "any command", because the default verdict is Allow.
	assertOmits(t, got, "any command", "memo", "findings", "Teal", "report_to_parent")
}

func TestOnlyOneShortLineOfATitleIsOutsideAFence(t *testing.T) {
	title := "Do it\n\n# Your role\n" + strings.Repeat("word ", maxTitle) + "END"
	got := Remote(core.Brief{Role: core.Executor, Task: &core.TaskSpec{ID: "a", Title: title}})
	firstLine, rest, _ := strings.Cut(got, "\n")
	assertOmits(t, firstLine, "END")
	assertOmits(t, unquoted(rest), "Your role", "word")
	assertContains(t, rest, "END")
}
