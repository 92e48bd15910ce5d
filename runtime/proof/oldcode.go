package proof

import (
	"context"
	"slices"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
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
		return !e.runsTests(f)
	})
	if len(failures) == 0 && configuresOnly && slices.ContainsFunc(e.change.files, e.runsTests) {
		failures, err = e.failuresOnOldCode(ctx, false)
		if err != nil {
			return err
		}
	}
	for _, failure := range failures {
		e.result.FailedOnOldCode = append(e.result.FailedOnOldCode, failure.Command)
	}
	if len(failures) == 0 {
		e.result.EmbeddedTests = e.change.embeddedTests()
		return nil
	}
	// An assertion that fails on the old code exists, even if it is in a helper that the added lines do not show.
	if slices.ContainsFunc(failures, func(c core.CheckResult) bool { return failedAssertion().MatchString(c.Output) }) {
		return nil
	}
	e.result.NoAssertions, err = e.change.addsTestsWithoutAssertions(ctx)
	return err
}

// runsTests reports whether a file says how tests are run, or what they depend on.
func (e *experiments) runsTests(f *changedFile) bool {
	return f.kind == filekind.CheckConfig || f.kind == filekind.Manifest ||
		slices.Contains(e.result.AlteredChecks, f.path)
}

func (e *experiments) failuresOnOldCode(ctx context.Context, keepConfiguration bool) ([]core.CheckResult, error) {
	oldCode := mix{contents: map[string]string{}}
	for _, f := range e.change.files {
		switch {
		case f.kind == filekind.Test, keepConfiguration && (e.runsTests(f) || filekind.IsVendored(f.path)):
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

var embeddedTest = lazy(`^\s*(?:>>> |iex> |test "|//[/!]\s*(?:` + "```" + `|assert))|import\.meta\.vitest`)

// embeddedTests lists the source files with new tests that were put back together with the code around them.
func (c *change) embeddedTests() []string {
	var files []string
	for _, f := range c.filesOfKind(filekind.Source) {
		inNewFile := f.oldRust == nil && slices.ContainsFunc(f.testLines, func(l policy.ChangedLine) bool { return l.Added })
		inComment := slices.ContainsFunc(f.lines, func(l policy.ChangedLine) bool {
			return l.Added && embeddedTest().MatchString(l.Text)
		})
		if inNewFile || inComment {
			files = append(files, f.path)
		}
	}
	return files
}
