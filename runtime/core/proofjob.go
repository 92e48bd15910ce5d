package core

import (
	"fmt"
	"time"
)

// ProofJob runs the experiments that show whether an attempt's tests would have noticed its change.
type ProofJob struct {
	Base Commit `json:"base"`
	At   Point  `json:"at"`
	// Paths limits the experiments to these files. If it is empty, they cover all that differs from Base.
	Paths []string `json:"paths,omitempty"`
	// Verification holds the task's own commands, and Checks holds the repository's. All have passed on At.
	Verification []string `json:"verification,omitempty"`
	Checks       []string `json:"checks,omitempty"`
	// PassedOnBase lists the commands that are already known to pass on Base.
	PassedOnBase []string `json:"passed_on_base,omitempty"`
	// Took says how long each command took on At, where that is known.
	Took map[string]time.Duration `json:"took,omitempty"`
	// NewBehaviour asks for the new tests to be run on the old code, and on the new code with small faults put in. With
	// or without it, the old tests are run on the new code if the attempt has altered them.
	NewBehaviour bool `json:"new_behaviour,omitempty"`
	// FaultTime is the most time to spend on small faults.
	FaultTime time.Duration `json:"fault_time,omitempty"`
}

// ProofResult is what happened in the experiments. The core decides what follows from it.
type ProofResult struct {
	// FailedOnOldCode lists the commands that fail with the attempt's tests and the base's code.
	FailedOnOldCode []string `json:"failed_on_old_code,omitempty"`
	// NoAssertions says that the attempt adds code to the tests, and that none of it is an assertion.
	NoAssertions bool `json:"no_assertions,omitempty"`
	// EmbeddedTests lists source files with new tests that cannot be run apart from the new code, such as doctests.
	EmbeddedTests []string `json:"embedded_tests,omitempty"`

	// AlteredTests lists the existing test files in which the attempt alters or removes lines.
	AlteredTests []string `json:"altered_tests,omitempty"`
	// OldTestsFailure is a command that fails with the base's tests and the attempt's code.
	OldTestsFailure *CheckResult `json:"old_tests_failure,omitempty"`
	// Expectations shows the altered lines, if the old tests failed.
	Expectations []ChangedExpectation `json:"expectations,omitempty"`

	// AlteredChecks lists the files in which the attempt changes how the checks run.
	AlteredChecks []string `json:"altered_checks,omitempty"`
	// OldChecksFailure is a command that fails on the attempt once those files are as they were.
	OldChecksFailure *CheckResult `json:"old_checks_failure,omitempty"`
	// OldChecksLackSources says that the command failed only because the old build files do not list new source files.
	OldChecksLackSources bool `json:"old_checks_lack_sources,omitempty"`

	Faults FaultResult `json:"faults,omitzero"`
}

// FaultResult is what happened when small faults were put into the changed lines, one at a time.
type FaultResult struct {
	// Tried does not count faults that did not compile.
	Tried    int            `json:"tried,omitempty"`
	Noticed  int            `json:"noticed,omitempty"`
	Untested []UntestedLine `json:"untested,omitempty"`
	// Incomplete says why some of the changed lines, or all of them, were not tried.
	Incomplete string `json:"incomplete,omitempty"`
}

// SourceLine is a line of a file. Lines count from 1.
type SourceLine struct {
	Path string `json:"path"`
	Line int    `json:"line"`
}

// String returns "path:line".
func (l SourceLine) String() string { return fmt.Sprintf("%s:%d", l.Path, l.Line) }

// UntestedLine is a changed line in which a fault went unnoticed.
type UntestedLine struct {
	SourceLine
	// Fault says what was done to the line, as in "changing >= to >".
	Fault string `json:"fault"`
}

// ChangedExpectation is a place where an existing test was altered. Its line number refers to the old file.
type ChangedExpectation struct {
	SourceLine
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
}
