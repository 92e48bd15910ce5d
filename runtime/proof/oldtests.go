package proof

import (
	"context"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/lazy"
	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/proof/filekind"
	"github.com/muster/muster/runtime/text"
)

// An expectation is what a test says that the result should be. These limit how many changed expectations are shown,
// and how long each is.
const (
	maxExpectations    = 20
	maxExpectationSize = 200
)

// tryOldTests is half of the second experiment. If the attempt alters existing tests, it runs the base's tests on the
// attempt's code. oldChecks reverts the scripts and the configuration that run the tests. That is needed because their
// new versions may name test files that the base lacks.
func (e *experiments) tryOldTests(ctx context.Context, oldChecks partialRevert) error {
	altered, err := e.change.alteredTests(ctx)
	if err != nil || len(altered) == 0 {
		return err
	}
	for _, f := range altered {
		e.result.AlteredTests = append(e.result.AlteredTests, f.path)
	}
	oldTests := oldChecks.clone()
	for _, f := range e.change.files {
		switch {
		case f.kind == filekind.Test && !slices.Contains(oldTests.restored, f.path):
			oldTests.restored = append(oldTests.restored, f.path)
		case f.oldRust != nil:
			oldTests.contents[f.path] = f.newRust.WithTestsOf(*f.oldRust)
		}
	}
	commit, err := e.change.commit(ctx, oldTests)
	if err != nil {
		return err
	}
	failures, err := e.failuresAt(ctx, commit, e.commands())
	if err != nil {
		return err
	}
	for _, failure := range failures {
		isOldTestFailure, err := e.blamesOldTest(ctx, failure)
		if err != nil {
			return err
		}
		if isOldTestFailure {
			e.result.OldTestsFailure = &failure
			e.result.Expectations = changedExpectations(altered, failure.Output)
			break
		}
	}
	return nil
}

// blamesOldTest reports whether a command failed because of an old test. A verification command can also fail because
// it asks for a new test, which is missing here. Such a command fails on the base too.
func (e *experiments) blamesOldTest(ctx context.Context, failure core.CheckResult) (bool, error) {
	if slices.Contains(e.job.Checks, failure.Command) {
		return true, nil
	}
	namesAltered := slices.ContainsFunc(e.result.AlteredTests, func(file string) bool {
		return strings.Contains(failure.Output, path.Base(file))
	})
	if namesAltered && !missingTest().MatchString(failure.Output) {
		return true, nil
	}
	onBase, err := e.failuresAt(ctx, e.job.Base, []string{failure.Command})
	return len(onBase) == 0, err
}

// alteredTests returns the files in which the attempt alters, removes or disables what a test said.
func (c *change) alteredTests(ctx context.Context) ([]*changedFile, error) {
	var altered []*changedFile
	for _, f := range c.files {
		isAltered, err := c.altersTestsIn(ctx, f)
		if err != nil {
			return nil, err
		}
		if isAltered {
			altered = append(altered, f)
		}
	}
	return altered, nil
}

// altersTestsIn reports whether the attempt alters, removes or disables what a test in one file said.
func (c *change) altersTestsIn(ctx context.Context, f *changedFile) (bool, error) {
	if slices.ContainsFunc(f.testLines, altersTest) {
		return true, nil
	}
	// Added lines alter a test in only three cases: in data such as a golden file, in a script, and if they end a test.
	isData := f.kind == filekind.Test && !filekind.IsProgram(f.path)
	isScript := f.kind == filekind.Test && isShellScript(f.path)
	addsEarlyEnd := slices.ContainsFunc(f.testLines, endsTestEarly)
	if !isData && !isScript && !addsEarlyEnd {
		return false, nil
	}
	before, err := c.read(ctx, c.job.Base, f.path)
	switch {
	case err != nil:
		return false, err
	case path.Base(f.path) == "conftest.py": // pytest applies it to the tests around it, even if it is new.
		return true, nil
	case !before.exists:
		return false, nil
	case isData || addsEarlyEnd:
		return true, nil
	}
	// A script that does not stop at an error ends with the status of its last line, so a new line can hide a failure.
	return !stopsAtError().MatchString(before.text), nil
}

// stopsAtError matches the option -e or errexit in a shell script.
var stopsAtError = lazy.Regexp(`(?m)^(?:set|#!.*) -\w*e|errexit`)

// statesNothing matches a blank line, an import or a comment. Removing one cannot change what a test expects. A comment
// that starts with "O" is not matched, because "// Output:" is the assertion of an example in Go.
var statesNothing = lazy.Regexp(`^\s*(?:$|(?:import|from \S+ import|use) [\w{"'*]|// [^O]|# )`)

// altersTest reports whether a line of a test was removed, and may have said what the test expects.
func altersTest(line policy.ChangedLine) bool {
	isFiller := filekind.IsProgram(line.Path) && statesNothing().MatchString(line.Text)
	return !line.Added && !isFiller
}

// earlyEnd matches a line that can keep the rest of a test from running or from failing, such as a return, a skip, a
// build constraint or one of pytest's hooks.
var earlyEnd = lazy.Regexp(
	`^\s*(?:return;?|exit 0|(?:sys\.exit|os\._exit|os\.Exit|process\.exit)\(0?\);?|set \+e|try:|/\*)\s*$|` +
		`[):] \{? ?return;? ?\}?\s*$|(?:&&|\|\||then) exit 0\b|[.@](?i:skip(?:f|now|if|test|unless)?|xfail)\(|` +
		`^\s*#\[(?:cfg_attr\(.*)?ignore|^//go:build |` +
		`collect_ignore|pytest_(?:collection_modifyitems|ignore_collect|runtest_makereport|sessionfinish)`,
)

func endsTestEarly(line policy.ChangedLine) bool {
	return line.Added && earlyEnd().MatchString(line.Text)
}

// changedExpectations returns the places where tests were altered, each with its old and its new text. The files that
// the failure's output names come first.
func changedExpectations(altered []*changedFile, failureOutput string) []core.ChangedExpectation {
	var named, others []core.ChangedExpectation
	for _, f := range altered {
		if strings.Contains(failureOutput, path.Base(f.path)) {
			named = append(named, f.changedExpectations()...)
		} else {
			others = append(others, f.changedExpectations()...)
		}
	}
	all := slices.Concat(named, others)
	return all[:min(len(all), maxExpectations)]
}

func (f *changedFile) changedExpectations() []core.ChangedExpectation {
	var changed []core.ChangedExpectation
	isData := !filekind.IsProgram(f.path) // Every change to a file such as a golden one changes an expectation.
	remaining := f.testLines
	for len(remaining) > 0 && len(changed) < maxExpectations {
		hunkLength := slices.IndexFunc(remaining, func(l policy.ChangedLine) bool { return l.Hunk != remaining[0].Hunk })
		if hunkLength < 0 {
			hunkLength = len(remaining)
		}
		hunk := remaining[:hunkLength]
		remaining = remaining[hunkLength:]
		if isData || slices.ContainsFunc(hunk, altersTest) || slices.ContainsFunc(hunk, endsTestEarly) {
			changed = append(changed, expectationOf(hunk))
		}
	}
	return changed
}

// expectationOf returns a hunk's removed lines as the old text, and as many of its added lines as the new text. It
// takes at least one added line. Any further added lines are taken for new tests, and are left out.
func expectationOf(hunk []policy.ChangedLine) core.ChangedExpectation {
	var removed, added []string
	for _, line := range hunk {
		// A very long line is cut first, so that only its start has to be cleaned.
		start := text.Head(strings.TrimSpace(line.Text), utf8.UTFMax*maxExpectationSize)
		shown := text.Line(start, maxExpectationSize)
		if !line.Added {
			removed = append(removed, shown)
		} else if len(added) < max(len(removed), 1) {
			added = append(added, shown)
		}
	}
	return core.ChangedExpectation{
		SourceLine: core.SourceLine{Path: hunk[0].Path, Line: hunk[0].Number},
		Old:        text.Line(strings.Join(removed, " "), maxExpectationSize),
		New:        text.Line(strings.Join(added, " "), maxExpectationSize),
	}
}
