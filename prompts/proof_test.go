package prompts

import (
	"testing"

	"github.com/muster/muster/runtime/core"
)

func TestReviewerIsToldWhatTheExperimentsFound(t *testing.T) {
	b := sampleBrief(core.Reviewer)
	b.Rejection = &core.Rejection{By: core.ByReview, Summary: "It leaks."}
	b.Proof = &core.ProofJudged{State: core.ProofUnproven, Reason: "No fault was noticed."}
	b.KindMismatch = "It changes program code."
	b.Experiments = &core.ProofResult{
		Faults: core.FaultResult{Untested: []core.UntestedLine{
			{SourceLine: core.SourceLine{Path: "limit.go", Line: 6}, Fault: "changing >= to >"},
		}},
		OldTestsFailure: &core.CheckResult{Command: "go test", Output: "want 3"},
		Expectations: []core.ChangedExpectation{
			{SourceLine: core.SourceLine{Path: "limit_test.go", Line: 3}, Old: "want := 3", New: "want := 8"},
		},
	}
	prompt := render(t, b, Extras{})
	assertContains(t, prompt, "Flag: unproven", "limit.go:6: changing >= to >", "Flag: tests_changed",
		"limit_test.go:3: was `want := 3`, is now `want := 8`", "It changes program code.")
	// An earlier reviewer's rejection is passed on as an opinion, and not as a fault that must be mended.
	assertContains(t, prompt, "may have been right or wrong")
	assertOmits(t, prompt, "See that this is mended")
}

func TestTesterIsAskedForCommands(t *testing.T) {
	b := sampleBrief(core.Tester)
	b.Sandboxed = true
	prompt := render(t, b, Extras{})
	assertContains(t, prompt, "A burst of 11 gets one 429", "`verification_commands`", "role=tester")
	assertOmits(t, prompt, "thrown away") // A reviewer is told that its files are thrown away, but a tester's are kept.
}
