package prompts

import (
	"fmt"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// testerAssignment writes a tester's assignment. It says nothing of the executor's attempts.
func (p *promptBuilder) testerAssignment(b core.Brief) {
	p.task("The task to write tests for", b)
	p.list("The task's checks so far, which show how tests are run here:", b.Checks)
	p.permissions(b)
	p.otherTasks("# Tasks that it builds on\nTheir changes are in your checkout.", b.OtherTasks)
}

// proofRequirements tells an executor what its attempt must show, beyond passing the task's checks.
func (p *promptBuilder) proofRequirements(b core.Brief) {
	if b.Returned != "" {
		p.section("Why your work came back", b.Returned+" So nothing shows that the task is done. Add a test that fails "+
			"without your change and passes with it, where one of the checks runs it, and report again. "+
			"If no test can show the change, say why in your report, with `success` true. This is not a rejection.")
	}
	if b.Tests != nil {
		p.list("# A tester's tests\nThese files were written from the task's criteria, without your work. They are in your "+
			"checkout and will be merged. Your changes to them are undone. If one is wrong, correct it and say why in your "+
			"report's `wrong_tests`; the reviewer then decides.", b.Tests.Paths)
	}
	for _, r := range b.Reproductions {
		p.section("A fault that a reviewer has shown", "Your work must pass what follows.")
		for _, failure := range r.Failures {
			p.quote("", text.Shorten(failure.Describe(), maxList))
		}
		p.list(fmt.Sprintf("muster runs that with these files as commit %.12s has them. They were put into your checkout. "+
			"A new one is not merged unless you change it, so add a lasting test of your own:", r.Commit), r.Paths)
	}
}

// proof tells a reviewer what the experiments found.
func (p *promptBuilder) proof(b core.Brief) {
	p.testerTests(b)
	if b.Proof == nil {
		return
	}
	switch b.Proof.State {
	case core.ProofProven:
		p.section("Proof", "The tests fail without this change.")
	case core.ProofUnproven:
		p.quote(
			"# Flag: "+string(core.Unproven)+"\nNothing shows that this change works, so judge it by reading.",
			b.Proof.Reason,
		)
	default:
		p.section(
			"Proof",
			fmt.Sprintf("No test had to fail without this change. The task's kind is %s.", b.Task.Kind.OrDefault()),
		)
	}
	p.quote("The change does not look like its kind. Reject it if it changes behaviour without a test:", b.KindMismatch)
	result := b.Experiments
	if result == nil {
		return
	}
	lead := "No test notices a small fault in these changed lines. Read them closely. That alone is no reason to reject:"
	if b.Revises {
		lead = "No test notices a small fault in these lines. Ignore any that the diff below does not add. " +
			"That alone is no reason to reject:"
	}
	untested := joinFirst(result.Faults.Untested, maxList, "\n", func(line core.UntestedLine) string {
		return unlabelled(line.String() + ": " + line.Fault + " went unnoticed")
	})
	p.quote(lead, untested)
	if failure := result.OldTestsFailure; failure != nil {
		expectations := joinFirst(result.Expectations, maxList, "\n", func(m core.ChangedExpectation) string {
			return unlabelled(m.String() + ": " + m.Describe())
		})
		p.quote("# Flag: "+string(core.TestsChanged)+"\nThe tests as they were fail on this code. "+
			"See that the task asks for each of these changes to them:", expectations)
		p.quote("With the old tests:", text.Shorten(failure.Describe(), maxList))
	}
	if failure := result.OldChecksFailure; failure != nil {
		p.list("# Flag: "+string(core.TestsChanged)+"\nThe checks fail with these files as they were. See that the change "+
			"to them hides no failure:", result.AlteredChecks)
		p.quote("Run the old way:", text.Shorten(failure.Describe(), maxList))
	}
}

// testerTests tells a reviewer about a tester's tests, and about the executor's objection to them if it has one.
func (p *promptBuilder) testerTests(b core.Brief) {
	switch {
	case b.Tests == nil:
	case b.Report == nil || b.Report.WrongTests == "":
		p.list("A tester wrote these files without seeing the change, and the executor could not edit them:", b.Tests.Paths)
	default:
		p.quote(
			"# The executor says that a tester's test is wrong\nYou decide. If you approve, the change is merged as you see "+
				"it. If the tester was right, reject.",
			text.Shorten(b.Report.WrongTests, maxReport),
		)
		p.list(fmt.Sprintf("The change has only those of these files that the executor corrected, and the tester's commands "+
			"were not run. `git show %.12s:PATH` shows what the tester wrote:", b.Tests.Commit), b.Tests.Paths)
	}
}
