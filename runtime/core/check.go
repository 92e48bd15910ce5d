package core

import (
	"fmt"
	"slices"
	"time"
)

// Purpose is what a check is run for.
type Purpose string

// The purposes of a check.
const (
	OnBaseline Purpose = "baseline"
	OnAttempt  Purpose = "attempt"
	OnMerge    Purpose = "merge"
	OnFinal    Purpose = "final"
	OnApply    Purpose = "apply"
)

// CheckJob runs setup and then every command, in a clean workspace at a commit.
// A command that fails is run once more.
type CheckJob struct {
	Purpose  Purpose  `json:"purpose"`
	At       Point    `json:"at"`
	Commands []string `json:"commands,omitempty"`
}

// CheckResult is how one command went. Setup has a result only when it fails.
type CheckResult struct {
	Command  string        `json:"command"`
	Setup    bool          `json:"setup,omitempty"`
	Passed   bool          `json:"passed"`
	Flaky    bool          `json:"flaky,omitempty"` // it passed only the second time
	Exit     int           `json:"exit,omitempty"`
	TimedOut bool          `json:"timed_out,omitempty"`
	Took     time.Duration `json:"took,omitempty"`
	Output   string        `json:"output,omitempty"` // the part that matters
	Log      *Artifact     `json:"log,omitempty"`    // all of it, where Output leaves some out
}

// Headline says in a line how the command went.
func (c CheckResult) Headline() string {
	what := "The check"
	if c.Setup {
		what = "The setup command"
	}
	switch {
	case c.Flaky:
		return fmt.Sprintf("%s `%s` failed once, then passed", what, c.Command)
	case c.Passed:
		return fmt.Sprintf("%s `%s` passed", what, c.Command)
	case c.TimedOut:
		return fmt.Sprintf("%s `%s` ran out of time", what, c.Command)
	}
	return fmt.Sprintf("%s `%s` failed with exit code %d", what, c.Command, c.Exit)
}

// Describe is the result as text, with the output.
func (c CheckResult) Describe() string {
	s := c.Headline()
	if c.Output != "" {
		s += ":\n" + c.Output
	}
	if c.Log != nil {
		s += fmt.Sprintf("\nThe whole log is artifact %s.", c.Log.ID)
	}
	return s
}

func failures(results []CheckResult) []CheckResult {
	return filter(results, func(c CheckResult) bool { return !c.Passed })
}

func commandsOf(results []CheckResult) (commands []string) {
	for _, c := range results {
		commands = append(commands, c.Command)
	}
	return commands
}

// counted joins lists of commands, less those that were waived.
func (r *Run) counted(lists ...[]string) []string {
	return except(union(lists...), r.Waived)
}

// repositoryChecks are those that every task must pass. One that was red from
// the start binds only a task that is the whole goal, since any other may not be the one that mends it.
func (r *Run) repositoryChecks() []string {
	return filter(r.counted(r.Checks), func(c string) bool {
		return (r.Settings.Workflow.Planner == "" && r.unfinished == 1) || !slices.Contains(r.Deferred, c)
	})
}

func (r *Run) checksOf(t *Task) []string { return r.counted(t.ownChecks(), r.repositoryChecks()) }

// ownChecks are the task's verification commands, less those that a person accepted as failing.
func (t *Task) ownChecks() []string { return except(t.Verification, t.Excused) }

// FinalChecks are the commands that the branch as a whole must pass.
func (r *Run) FinalChecks() []string {
	var own []string
	for _, t := range r.Tasks {
		if t.Stage == TaskDone {
			own = append(own, t.ownChecks()...)
		}
	}
	return r.counted(own, r.Checks)
}

// unproven are the commands that have not yet passed on a tree.
func (r *Run) unproven(tree Tree, commands []string) []string {
	return filter(commands, func(c string) bool { return !r.Passed[tree][c] })
}

// check starts a job for the commands that are unproven at a point, and reports whether there were any.
func (d *decision) check(t *Task, purpose Purpose, at Point, commands []string) bool {
	commands = d.unproven(at.Tree, commands)
	if len(commands) > 0 {
		d.startJob(t, Job{Check: &CheckJob{purpose, at, commands}})
	}
	return len(commands) > 0
}

// recordChecks keeps what a finished check proves.
func (r *Run) recordChecks(job *Job, results []CheckResult) {
	t, tree := r.Task(job.Task), job.Check.At.Tree
	// A command may fail because of one before it, so an attempt's are proven together or not at all.
	proven := job.checks(OnBaseline) || len(failures(results)) == 0
	for _, c := range results {
		if c.Passed && proven {
			passed := r.Passed[tree]
			put(&passed, c.Command, true)
			put(&r.Passed, tree, passed)
		}
		if c.Flaky && t != nil {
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
		r.candidate(t.ID).Failed = failures(results)
	case OnFinal:
		r.Final.Checks = results
	}
}

// ChecksSet records the repository's checks and setup. They are examined on the branch before any task starts.
type ChecksSet struct {
	Checks []string `json:"checks,omitempty"`
	Setup  string   `json:"setup,omitempty"`
}

func (f ChecksSet) apply(r *Run, _ Event) {
	r.Checks, r.Setup, r.BaselineSettled = f.Checks, f.Setup, false
}

// ChecksExcused records that failing commands no longer count, or count only at the end.
type ChecksExcused struct {
	Commands []string `json:"commands"`
	UntilEnd bool     `json:"until_end,omitempty"`
}

func (f ChecksExcused) apply(r *Run, _ Event) {
	if f.UntilEnd {
		r.Deferred = union(r.Deferred, f.Commands)
	} else {
		r.Waived = union(r.Waived, f.Commands)
	}
}
