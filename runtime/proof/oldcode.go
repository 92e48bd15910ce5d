package proof

import (
	"context"
	"slices"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/proof/filekind"
)

// tryOldCode is the first experiment: it runs the attempt's tests on the base's code.
//
// At first the attempt's manifests and check configuration are kept with its tests, since they declare the tests'
// dependencies and may be what makes a new test run. If the attempt changes no source file, those files may be the
// change itself, and so they are put back in a second try.
func (e *experiments) tryOldCode(ctx context.Context) error {
	failures, err := e.failuresOnOldCode(ctx, true)
	if err != nil {
		return err
	}
	configuresOnly := !slices.ContainsFunc(e.change.filesOfKind(filekind.Source), func(f *changedFile) bool {
		return !e.configuresTests(f)
	})
	if len(failures) == 0 && configuresOnly && slices.ContainsFunc(e.change.files, e.configuresTests) {
		failures, err = e.failuresOnOldCode(ctx, false)
		if err != nil {
			return err
		}
	}
	for _, failure := range failures {
		e.result.FailedOnOldCode = append(e.result.FailedOnOldCode, failure.Command)
	}
	if len(failures) == 0 {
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

// failuresOnOldCode reverts the attempt's code but not its tests, and returns the commands that then fail.
func (e *experiments) failuresOnOldCode(ctx context.Context, keepConfiguration bool) ([]core.CheckResult, error) {
	oldCode := partialRevert{contents: map[string]string{}}
	for _, f := range e.change.files {
		switch {
		case f.kind == filekind.Test, keepConfiguration && (e.configuresTests(f) || filekind.IsVendored(f.path)):
		case f.oldRust != nil:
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
	// A command that only looks at files can notice no fault, so the faults then need one of the repository's checks.
	ranCode := slices.ContainsFunc(failures, func(c core.CheckResult) bool { return !onlyReadsFiles(c.Command) })
	if ranCode || (len(failures) > 0 && len(e.change.filesOfKind(filekind.Source)) == 0) {
		return failures, nil
	}
	more, err := e.failuresAt(ctx, commit, e.otherChecks())
	return append(failures, more...), err
}
