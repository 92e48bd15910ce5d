package prompts

import (
	"fmt"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/text"
)

// plannerAssignment writes what a plan must take into account: the executors, the checks, the permissions and the tasks
// so far.
func (p *promptBuilder) plannerAssignment(b core.Brief) {
	p.section("The team", fmt.Sprintf("Up to %d tasks run at once.", b.Parallel))
	p.list(
		"Executors that a task's `agent` may name. The first is the default, and `exec_doc` is for documents alone:",
		b.Pool,
	)
	if len(b.Checks) == 0 && len(b.Waived) == 0 {
		p.paragraph("No `checks` are configured. Propose the repository's own, if it has any: search its " +
			"manifests, scripts or CI files for them, and never guess. " +
			"A test that the goal is to fix belongs in `verification_commands`.")
	}
	p.list("The repository's checks, run for every task:", b.Checks)
	p.list("Checks of merged tasks, which must still pass at the end. List any that your plan makes obsolete "+
		"in `retired_checks`:", b.BindingChecks)
	p.list("Checks that already failed, which the person waived; do not use them:", b.Waived)
	if b.Install == "" && b.Setup == "" {
		p.paragraph("No `install` or `setup` is configured: propose them if a fresh checkout needs them. " +
			"For Python, install into a new `.venv` that the checks name.")
	}
	p.quote("Install, run once and shared by all checkouts:", b.Install)
	p.quote("Setup, run in each checkout:", b.Setup)
	if b.DefaultVerdict != policy.Allow {
		p.paragraph("Executors may run the checks, the verification commands and read-only commands. " +
			"Any other command needs permission, so list in `commands` narrow patterns for what they will need: " +
			"a single test (`go test *`), the formatter, an install, a generator.")
		p.list("Commands that executors may already run unasked:", b.Commands)
	}
	p.list("Protected paths; a task that changes one is halted:", b.Protected)
	if b.DefaultVerdict == policy.Deny {
		p.paragraph("This run is unattended. A command that the plan does not allow is denied and no scope can be widened, " +
			"so leave nothing out of either. A question stops the run until someone returns.")
	}
	p.otherTasks(
		"# The tasks so far\nThose that are done are merged, and those not ended will go on. Plan only what is still "+
			"needed, under new ids; a new task may depend on these. Using the id of a task that is pending or was "+
			"given up replaces it. `list_tasks` has the details.",
		b.OtherTasks,
	)
	if b.Round != nil && b.Round.Cause != core.ForGoal {
		p.section("Why you are planning again", whyPlanAgain(b.Round.Cause))
		p.quote("", text.Shorten(b.Round.Text, core.MaxText))
	}
}

// whyPlanAgain tells the planner why another plan is needed, and what that plan should do.
func whyPlanAgain(cause core.RoundCause) string {
	switch cause {
	case core.ForRevision:
		return "The person has seen the result and wants what follows. Plan just that, on the branch as it is now, " +
			"which may hold their own commits. A plan of one task starts at once if " +
			"it adds no command, so reuse the run's verification commands where they will run its tests."
	case core.ForChat:
		return "The person began this job in a conversation with one agent, and it has grown. The goal is their " +
			"messages, in order."
	case core.ForChanges:
		return "The person sent your plan back, and none of it has started. Submit the whole of it again, changed as " +
			"they ask."
	case core.ForReplan:
		return "A task was given up. Find another way, such as smaller steps or corrected scope or checks; do not " +
			"repeat it unchanged. " +
			"Tasks that depend on it are skipped, unless you reuse its id or submit them again with other dependencies."
	case core.ForBaseline:
		return "A command failed before any change, the person wants it fixed too, and it still fails. Give the task " +
			"that fixes it that command to verify. " +
			"Include any task of yours that is not listed above, since it has not been approved."
	default: // The cause is core.ForFinal.
		return "The merged result was not accepted. Plan the fewest tasks that mend all that follows; another failure " +
			"stops the run."
	}
}
