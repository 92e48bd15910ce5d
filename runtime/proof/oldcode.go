package proof

import (
	"context"
	"slices"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/proof/filekind"
)

// tryOldCode is the first experiment: it runs the attempt's tests on the base's code.
//
// The first try keeps the attempt's manifests and check configuration along with its tests, since they declare the
// tests' dependencies and may be what makes a new test run. If the attempt changes no source file, that configuration
// may be the change itself. So if the first try then finds no failure, a second try reverts the configuration too.
func (e *experiments) tryOldCode(ctx context.Context) error {
	failures, err := e.failuresOnOldCode(ctx, keepNewConfiguration)
	if err != nil {
		return err
	}
	changesProduct := slices.ContainsFunc(e.change.filesOfKind(filekind.Source), func(f *changedFile) bool {
		return !e.configuresTests(f)
	})
	changesConfiguration := slices.ContainsFunc(e.change.files, e.configuresTests)
	if len(failures) == 0 && changesConfiguration && !changesProduct {
		failures, err = e.failuresOnOldCode(ctx, revertConfiguration)
		if err != nil {
			return err
		}
	}
	for _, failure := range failures {
		e.result.FailedOnOldCode = append(e.result.FailedOnOldCode, failure.Command)
	}
	if len(failures) == 0 { // The new tests may be in source files, and so have been reverted with the code.
		e.result.EmbeddedTests, err = e.embeddedTests(ctx)
		return err
	}
	e.result.NoAssertions, err = e.change.newTestsAssertNothing(ctx, failures)
	return err
}

// configuresTests reports whether a file says how tests are run, or what they depend on.
func (e *experiments) configuresTests(f *changedFile) bool {
	return f.kind == filekind.CheckConfig || f.kind == filekind.Manifest ||
		slices.Contains(e.result.AlteredChecks, f.path)
}

// A configurationChoice says whether the old code gets the attempt's manifests, check configuration and vendored files.
type configurationChoice int

const (
	keepNewConfiguration configurationChoice = iota
	revertConfiguration
)

// failuresOnOldCode reverts the attempt's code but not its tests, and returns the commands that then fail. It runs the
// task's verification commands first, and the repository's checks only if they are needed.
func (e *experiments) failuresOnOldCode(ctx context.Context, choice configurationChoice) ([]core.CheckResult, error) {
	oldCode := partialRevert{contents: map[string]string{}}
	for _, f := range e.change.files {
		isConfiguration := e.configuresTests(f) || filekind.IsVendored(f.path)
		switch {
		case f.kind == filekind.Test, isConfiguration && choice == keepNewConfiguration:
			// The file stays as the attempt has it.
		case f.oldRust != nil: // This Rust file holds both code and tests, and its tests have changed.
			oldCode.contents[f.path] = f.oldRust.WithTestsOf(*f.newRust)
		default:
			oldCode.restored = append(oldCode.restored, f.path)
		}
	}
	commit, err := e.change.commit(ctx, oldCode)
	if err != nil {
		return nil, err
	}
	failures, err := e.failuresAt(ctx, commit, e.job.Verification)
	if err != nil {
		return nil, err
	}
	// The third experiment puts faults into source files, and runs the commands that fail here. A command such as grep
	// notices no fault. So the repository's checks are tried too if only such commands have failed and a source file has
	// changed. They are also tried if no command has failed.
	ranCode := slices.ContainsFunc(failures, func(c core.CheckResult) bool { return !onlyReadsFiles(c.Command) })
	changesSource := len(e.change.filesOfKind(filekind.Source)) > 0
	if ranCode || (len(failures) > 0 && !changesSource) {
		return failures, nil
	}
	more, err := e.failuresAt(ctx, commit, e.otherChecks())
	return append(failures, more...), err
}
