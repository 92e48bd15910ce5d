package prompts

import (
	"fmt"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// reviewerAssignment writes the task, the executor's report, the results of the checks and the change to judge.
func (p *promptBuilder) reviewerAssignment(b core.Brief, x *Extras) {
	p.task("The task to review", b)
	if revisedTask(b) != nil {
		p.paragraph("This is a revision. Another reviewer found the merged work to meet the criteria, and its tests " +
			"still pass, so do not read that work or go through the criteria again. Judge only the diff below: " +
			"whether it does what the person asks, and whether it breaks a criterion.")
	} else {
		p.otherTasks("# Tasks that it builds on\nThese are merged, and not yours to review.", b.OtherTasks)
	}
	rejection := b.Rejection
	switch {
	case rejection == nil:
	case rejection.By == core.ByConflict || rejection.By == core.ByMerge:
		p.quote(
			"# Why the attempt before was sent back\nIt had been approved, and could not be merged. Look most closely at "+
				"how that was resolved, and see that a lockfile has gained only what the manifests ask for, "+
				"from the usual sources.",
			describeRejection(rejection),
		)
	case rejection.By == core.ByReview:
		p.quote("# What an earlier reviewer said of the attempt before\nIt may have been right or wrong. "+
			"Judge each point yourself, on the code as it is now.", describeRejection(rejection))
	default:
		p.quote("# Why the attempt before was sent back\nSee that this is mended.", describeRejection(rejection))
	}
	if b.Report != nil {
		p.quote("# The executor's report, which nobody has verified", text.Shorten(b.Report.Describe(), maxReport))
	}
	if b.TimedOut {
		p.section(
			"Flag: "+string(core.SuspectedTimeout),
			"The executor ran out of time and was cut off. Look for work left half done.",
		)
	}
	p.checks(b)
	p.proof(b)
	if b.Work == nil {
		return
	}
	if len(b.Work.Changes) == 0 {
		p.section(
			"The change",
			"The diff is empty: no file was changed, whatever the report says. Approve only if the task needs no change, "+
				"as when its result is an artifact; read that with `get_artifact`.",
		)
	} else {
		p.section("The change", "")
		showsWholeDiff := x != nil && x.Diff != "" && !x.DiffCut
		if !showsWholeDiff {
			p.quote("The files:", joinFirst(b.Work.Changes, maxList, "\n", describeChange))
		}
		p.diff(x)
	}
	p.list("What the change leaves out, and will not be merged:", b.Work.Notes)
}

func describeChange(c core.Change) string {
	return fmt.Sprintf("%s +%d -%d", unlabelled(c.Path), c.Added, c.Removed)
}

// guardianAssignment writes what the final review of a run needs: every task, the checks and the whole change.
func (p *promptBuilder) guardianAssignment(b core.Brief, x *Extras) {
	p.otherTasks("# The tasks\nOnly those that are done are merged. `get_diff` with a `task_id` shows one's change.",
		b.OtherTasks)
	p.checks(b)
	p.section("The whole change", "")
	if x != nil && x.Diff == "" && !x.DiffCut {
		p.paragraph("The diff is empty: the run changed no file, whatever the reports say.")
		return
	}
	p.diff(x)
}

// checks tells a reviewer or the guardian how the checks went, and what it may run itself.
func (p *promptBuilder) checks(b core.Brief) {
	p.section("Checks", "")
	if len(b.Checks) == 0 {
		p.paragraph("There are none: nothing has been run on this work, so all rests on your reading.")
	}
	var flaky, failed []string
	flakyOrFailed := map[string]bool{}
	for _, result := range b.Results {
		switch {
		case result.Flaky:
			flaky = append(flaky, result.Command)
		case !result.Passed:
			failed = append(failed, text.Shorten(result.Describe(), maxList))
		}
		flakyOrFailed[result.Command] = result.Flaky || !result.Passed
	}
	var passed []string
	for _, command := range b.Checks {
		// A check with no result had already passed on the same tree.
		if !flakyOrFailed[command] {
			passed = append(passed, command)
		}
	}
	p.list("muster ran these on this tree, and they passed:", passed)
	p.list("These are flaky: they failed, then passed when run again. See whether the change is the cause:", flaky)
	p.list("These failed:", failed)
	p.list("These already failed before the run, and the person waived them:", b.Waived)
	p.permissions(b)
}

// diff writes the first page of the diff. If x has no diff, it names the tool that gives one.
func (p *promptBuilder) diff(x *Extras) {
	if x == nil || x.Diff == "" {
		p.paragraph("Read the diff with `get_diff`.")
		return
	}
	lead := "The diff:"
	if x.WholeFunctions {
		lead = "The diff. In source files it shows each changed function whole:"
	}
	p.quote(lead, x.Diff)
	if text.Clean(x.Diff) != x.Diff {
		p.paragraph("It has carriage returns, control characters or hidden ones, which are left out above. " +
			"`get_diff` shows them.")
	}
	if x.DiffCut {
		p.paragraph(fmt.Sprintf("That is only its start. Read on with `get_diff` at `offset` %d, or one `path` at a time.",
			len(x.Diff)))
	}
}
