package proof

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/proof/filekind"
	"github.com/muster/muster/runtime/text"
)

// These bound what is shown of the altered tests.
const (
	maxExpectations    = 20
	maxExpectationSize = 200
)

// tryOldTests is half of the second experiment. If the attempt alters existing tests, it runs the base's tests on the
// attempt's code. They are run the old way, which oldChecks describes, since the new way may name new files.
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
		counts, err := e.blamesOldTest(ctx, failure)
		if err != nil {
			return err
		}
		if counts {
			e.result.OldTestsFailure = &failure
			e.result.Expectations = movedExpectations(altered, failure.Output)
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
		isAltered := slices.ContainsFunc(f.testLines, altersTest)
		// A line that is added to a golden file changes an expectation as much as one that is removed.
		addsToData := f.kind == filekind.Test && !filekind.IsProgram(f.path)
		addsToScript := f.kind == filekind.Test && isShellScript(f.path)
		if !isAltered && (addsToData || addsToScript || slices.ContainsFunc(f.testLines, endsTestEarly)) {
			before, err := c.read(ctx, c.job.Base, f.path)
			if err != nil {
				return nil, err
			}
			// A script that does not stop at an error ends with the status of its last line, so a new line can hide one.
			onlyExtends := !addsToData && !slices.ContainsFunc(f.testLines, endsTestEarly) &&
				stopsAtError().MatchString(before.text)
			isAltered = (before.exists && !onlyExtends) || path.Base(f.path) == "conftest.py"
		}
		if isAltered {
			altered = append(altered, f)
		}
	}
	return altered, nil
}

// stopsAtError matches the option -e or errexit in a shell script.
var stopsAtError = lazy(`(?m)^(?:set|#!.*) -\w*e|errexit`)

// statesNothing matches a line of a test file whose removal cannot change what the test expects.
var statesNothing = lazy(`^\s*(?:$|(?:import|from \S+ import|use) [\w{"'*]|// [^O]|# )`)

// altersTest reports whether a line of a test was removed, and may have said what the test expects.
func altersTest(line policy.ChangedLine) bool {
	isFiller := filekind.IsProgram(line.Path) && statesNothing().MatchString(line.Text)
	return !line.Added && !isFiller
}

// earlyEnd matches a line that can keep the rest of a test from running or from failing, such as a return, a skip, a
// build constraint or one of pytest's hooks.
var earlyEnd = lazy(
	`^\s*(?:return;?|exit 0|(?:sys\.exit|os\._exit|os\.Exit|process\.exit)\(0?\);?|set \+e|try:|/\*)\s*$|` +
		`[):] \{? ?return;? ?\}?\s*$|(?:&&|\|\||then) exit 0\b|[.@](?i:skip(?:f|now|if|test|unless)?|xfail)\(|` +
		`^\s*#\[(?:cfg_attr\(.*)?ignore|^//go:build |` +
		`collect_ignore|pytest_(?:collection_modifyitems|ignore_collect|runtest_makereport|sessionfinish)`,
)

func endsTestEarly(line policy.ChangedLine) bool {
	return line.Added && earlyEnd().MatchString(line.Text)
}

// movedExpectations shows each altered place as it was and as it is. Files that the failure names come first.
func movedExpectations(altered []*changedFile, failureOutput string) []core.MovedExpectation {
	var named, others []core.MovedExpectation
	for _, f := range altered {
		if strings.Contains(failureOutput, path.Base(f.path)) {
			named = append(named, f.movedExpectations()...)
		} else {
			others = append(others, f.movedExpectations()...)
		}
	}
	all := slices.Concat(named, others)
	return all[:min(len(all), maxExpectations)]
}

func (f *changedFile) movedExpectations() []core.MovedExpectation {
	var moved []core.MovedExpectation
	for rest := f.testLines; len(rest) > 0 && len(moved) < maxExpectations; {
		size := slices.IndexFunc(rest, func(line policy.ChangedLine) bool { return line.Hunk != rest[0].Hunk })
		if size < 0 {
			size = len(rest)
		}
		hunk := rest[:size]
		rest = rest[size:]
		if slices.ContainsFunc(hunk, altersTest) || slices.ContainsFunc(hunk, endsTestEarly) || !filekind.IsProgram(f.path) {
			moved = append(moved, expectationOf(hunk))
		}
	}
	return moved
}

// expectationOf shows a hunk's removed lines beside as many of its added lines. Any further ones are new tests.
func expectationOf(hunk []policy.ChangedLine) core.MovedExpectation {
	var removed, added []string
	for _, line := range hunk {
		shown := text.Line(text.Head(strings.TrimSpace(line.Text), 4*maxExpectationSize), maxExpectationSize)
		if !line.Added {
			removed = append(removed, shown)
		} else if len(added) < max(len(removed), 1) {
			added = append(added, shown)
		}
	}
	return core.MovedExpectation{
		SourceLine: core.SourceLine{Path: hunk[0].Path, Line: hunk[0].Number},
		Old:        text.Line(strings.Join(removed, " "), maxExpectationSize),
		New:        text.Line(strings.Join(added, " "), maxExpectationSize),
	}
}
