package core

import (
	"fmt"
	"slices"
	"time"
)

// This file has the job that runs checks, its results, and what a run remembers about its checks.

// Purpose is what a check is run for.
type Purpose string

// The purposes of a check.
const (
	OnBaseline Purpose = "baseline"
	OnAttempt  Purpose = "attempt"
	OnMerge    Purpose = "merge"
	OnFinal    Purpose = "final"
	OnApply    Purpose = "apply"
	// OnTrial tries a tester's or a reviewer's commands, which are expected to fail.
	OnTrial Purpose = "trial"
	// OnReproduction runs the commands with which reviewers have shown faults in a task's earlier attempts.
	OnReproduction Purpose = "reproduction"
)

// CheckJob runs install, setup and then every command, in a clean workspace at a commit.
type CheckJob struct {
	Purpose  Purpose  `json:"purpose"`
	At       Point    `json:"at"`
	Commands []string `json:"commands,omitempty"`
	// Base is the commit without the work that is being checked.
	Base Commit `json:"base,omitempty"`
	// Hooks is set if some of the commands stand for the user's git hooks.
	Hooks *HookInput `json:"hooks,omitempty"`
}

// CheckResult is how one command went. Install and setup have a result only when they fail or edit tracked files.
type CheckResult struct {
	Command string `json:"command"`
	// Setup says that the command prepares the workspace. It is the install command if Install is set too.
	Setup   bool `json:"setup,omitempty"`
	Install bool `json:"install,omitempty"`
	Passed  bool `json:"passed"`
	// Edits are the command's changes to tracked files. Edited says that the command exited with 0, and counts as failed
	// only because of those changes.
	Edits  *Edits `json:"edits,omitempty"`
	Edited bool   `json:"edited,omitempty"`
	// Flaky says that the command passed only the second time.
	Flaky    bool          `json:"flaky,omitempty"`
	Exit     int           `json:"exit,omitempty"`
	TimedOut bool          `json:"timed_out,omitempty"`
	Took     time.Duration `json:"took,omitempty"`
	// Output is the part of the output that matters. If the command itself failed and its output is too long for
	// Output, Log has all of it. A command that the proof runs in isolation has no Log.
	Output string    `json:"output,omitempty"`
	Log    *Artifact `json:"log,omitempty"`
	// Refused is what the sandbox refused or withheld from a command that failed.
	Refused Sandbox `json:"refused,omitzero"`
	// Withheld names all the secret variables that a failed command did not get, whether or not it seems to need them.
	Withheld []string `json:"withheld,omitempty"`
}

// Headline says in one line how the command went.
func (c CheckResult) Headline() string {
	what := "The check"
	if c.Install {
		what = "The install command"
	} else if c.Setup {
		what = "The setup command"
	}
	switch {
	case c.Edited:
		return fmt.Sprintf("%s `%s` changes %s", what, c.Command, shortList(c.Edits.paths()))
	case c.Flaky:
		return fmt.Sprintf("%s `%s` failed once, then passed", what, c.Command)
	case c.Passed:
		return fmt.Sprintf("%s `%s` passed", what, c.Command)
	case c.TimedOut:
		return fmt.Sprintf("%s `%s` ran out of time", what, c.Command)
	}
	return fmt.Sprintf("%s `%s` failed with exit code %d", what, c.Command, c.Exit)
}

// Describe returns the result as text, with the output.
func (c CheckResult) Describe() string {
	s := c.Headline()
	if c.Output != "" {
		s += ":\n" + c.Output
	} else if !c.Passed && !c.Edited {
		s += ", and printed nothing."
	}
	if c.Edits != nil {
		s += "\nThe command makes the changes below to tracked files. They are not part of the work, so they would not be " +
			"merged. Run the command and keep its changes, or remove their cause.\n" + c.Edits.Diff
	}
	if c.Log != nil {
		s += fmt.Sprintf("\nThe whole log is artifact %s.", c.Log.ID)
	}
	s += c.Refused.describeRefusals()
	return s
}

// commandFailed reports whether the command itself failed. It is false for a failure of install or setup, and for a
// command that only edited tracked files.
func (c CheckResult) commandFailed() bool { return !c.Passed && !c.Setup && !c.Edited }

func failures(results []CheckResult) []CheckResult {
	return filter(results, func(c CheckResult) bool { return !c.Passed })
}

func commandsOf(results []CheckResult) (commands []string) {
	for _, c := range results {
		commands = append(commands, c.Command)
	}
	return commands
}

// CheckState is the repository's checks, which of them count, and the trees that commands have passed on.
type CheckState struct {
	// Checks are the commands that every task must pass. Install and Setup prepare a workspace for them.
	Checks  []string `json:"checks,omitempty"`
	Install string   `json:"install,omitempty"`
	Setup   string   `json:"setup,omitempty"`
	// BaselineSettled says that the checks pass on the base, or that a person has said what to do about those that fail.
	BaselineSettled bool `json:"examined,omitempty"`
	// Waived are the commands that no longer count.
	Waived []string `json:"waived,omitempty"`
	// WaivedOnWork are those of Waived that failed on the run's own work, and not before it.
	WaivedOnWork []string `json:"waived_on_work,omitempty"`
	// Deferred are the commands that fail on the base and must pass by the end of the run.
	Deferred []string `json:"deferred,omitempty"`
	// DeferredChecksPlanned says that the planner has been asked to make the Deferred commands pass.
	DeferredChecksPlanned bool `json:"chased,omitempty"`
	// Passed holds the commands that have passed on each tree. They are not run on it again, unless install or setup
	// changes.
	Passed        map[Tree]map[string]bool `json:"passed,omitempty"`
	ExpectedEdits ExpectedEdits            `json:"expected_edits,omitempty"`
}

// setupCommand returns the setup command, or "" if it was waived.
func (c *CheckState) setupCommand() string {
	if slices.Contains(c.Waived, c.Setup) {
		return ""
	}
	return c.Setup
}

// installCommand returns the install command, or "" if it was waived.
func (c *CheckState) installCommand() string {
	if slices.Contains(c.Waived, c.Install) {
		return ""
	}
	return c.Install
}

// changeSetup runs a function that may change the install or setup command. If it does, Passed is cleared, because the
// same commands might fail in a workspace that is prepared differently.
func (c *CheckState) changeSetup(change func()) {
	install, setup := c.installCommand(), c.setupCommand()
	change()
	if install != c.installCommand() || setup != c.setupCommand() {
		c.Passed = nil
	}
}

// unwaived joins lists of commands, and leaves out those that were waived.
func (c *CheckState) unwaived(lists ...[]string) []string { return except(union(lists...), c.Waived) }

// notYetPassed returns those of the commands that have not passed on a tree.
func (c *CheckState) notYetPassed(tree Tree, commands []string) []string {
	return filter(commands, func(command string) bool { return !c.Passed[tree][command] })
}

// passedOn returns those of the commands that have passed on a tree.
func (c *CheckState) passedOn(tree Tree, commands []string) []string {
	return filter(commands, func(command string) bool { return c.Passed[tree][command] })
}

func (c *CheckState) recordPass(tree Tree, command string) {
	passed := c.Passed[tree]
	put(&passed, command, true)
	put(&c.Passed, tree, passed)
}

// checksOf returns the commands that a task's work must pass.
//
// A deferred check fails on the base, so it applies only to the one unfinished task of a workflow without a planner.
// Otherwise muster cannot tell which task is meant to fix the check. That holds even for a plan of one task, which may
// have been made before the check was deferred. The check need only pass by the end: if it fails on the final tree, the
// planner is asked to add a task for it.
func (r *Run) checksOf(t *Task) []string {
	isWholeGoal := r.Settings.Workflow.Planner == "" && r.unfinished == 1
	if isWholeGoal {
		return r.unwaived(t.ownChecks(), r.Checks)
	}
	return r.unwaived(t.ownChecks(), except(r.Checks, r.Deferred))
}

// ownChecks returns the task's verification commands, and its tester's unless the executor disputes those. It leaves
// out the commands that a person accepted as failing, and those that a later plan retired.
func (t *Task) ownChecks() []string {
	own := t.Verification
	if t.Tests.areRequiredOf(t.Attempt()) {
		own = union(own, t.Tests.Commands)
	}
	return except(except(own, t.Excused), t.Retired)
}

// FinalChecks returns the commands that the branch as a whole must pass.
func (r *Run) FinalChecks() []string {
	var own []string
	for _, t := range r.Tasks {
		if t.Stage == TaskDone {
			own = append(own, t.ownChecks()...)
		}
	}
	return r.unwaived(own, r.Checks)
}

// recordChecks applies the results of a check job.
func (r *Run) recordChecks(job *Job, results []CheckResult) {
	t := r.Task(job.Task)
	// One command may fail because of what an earlier one did, and would pass next time if that one were skipped. So,
	// except on the base, passes are remembered only if every command of the job passed.
	passesAreReliable := job.checks(OnBaseline) || len(failures(results)) == 0
	ranWithCurrentSetup := job.Install == r.installCommand() && job.Setup == r.setupCommand()
	rememberPasses := passesAreReliable && ranWithCurrentSetup
	for _, c := range results {
		// A hook judges a commit's change and its message, so its pass does not hold for the tree.
		if c.Passed && rememberPasses && HookOf(c.Command) == "" {
			r.recordPass(job.Check.At.Tree, c.Command)
		}
		if c.Flaky && t != nil && !job.checks(OnTrial) {
			t.flag(Flaky)
		}
		if c.Log != nil {
			put(&r.Artifacts, c.Log.ID, *c.Log)
		}
	}
	switch job.Check.Purpose {
	case OnAttempt:
		t.Attempt().Checks = results
	case OnMerge:
		r.Queue.find(t.ID).Failed = failures(results)
	case OnTrial:
		r.Agent(job.Agent).Trial.Results = results
	case OnFinal:
		r.Final.Checks = results
	}
}

// ChecksSet records the repository's checks, install and setup. They are run on the branch before another task starts.
type ChecksSet struct {
	Checks  []string `json:"checks,omitempty"`
	Install string   `json:"install,omitempty"`
	Setup   string   `json:"setup,omitempty"`
}

func (f ChecksSet) apply(r *Run, _ Event) {
	r.Checks, r.BaselineSettled = f.Checks, false
	r.changeSetup(func() { r.Install, r.Setup = f.Install, f.Setup })
}

// ChecksExcused records that failing commands no longer count, or with UntilEnd, that they count only at the end.
type ChecksExcused struct {
	Commands []string `json:"commands"`
	UntilEnd bool     `json:"until_end,omitempty"`
}

func (f ChecksExcused) apply(r *Run, _ Event) {
	if f.UntilEnd {
		r.Deferred = union(r.Deferred, f.Commands)
	} else {
		r.changeSetup(func() { r.Waived = union(r.Waived, f.Commands) })
		// Once the baseline is settled, a command that fails has failed on the run's own work.
		if r.BaselineSettled {
			r.WaivedOnWork = union(r.WaivedOnWork, f.Commands)
		}
	}
}
