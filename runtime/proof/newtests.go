package proof

import (
	"context"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/lazy"
	"github.com/muster/muster/runtime/proof/filekind"
	"github.com/muster/muster/runtime/proof/internal/source"
)

// This file decides whether the tests that an attempt adds have any assertion. It is part of the first experiment.

var (
	// testHeading matches the line that declares a test.
	testHeading = lazy.Regexp(`^\s*(?:func Test|(?:async )?def test|#\[(?:\w+::)*test\b|@Test|(?:it|test)(?:\.each)?\()`)
	// exampleOutput matches the comment that is the assertion of an example in Go.
	exampleOutput = lazy.Regexp(`(?i)^\s*// (?:unordered )?output:`)
)

// addedTests is what an attempt adds to the tests of one file.
type addedTests struct {
	// code has a line for each line of the file, including those that the attempt did not add.
	code testCode
	// hunks maps the number of each hunk of the diff to its added lines, as indexes into code. It leaves out lines that
	// have no code.
	hunks map[int][]int
}

// newTestsAssertNothing reports whether the attempt adds tests that only call the code. Such tests fail on the old code
// if it lacks what they call, but they would pass whatever the new code did.
func (c *change) newTestsAssertNothing(ctx context.Context, oldCodeFailures []core.CheckResult) (bool, error) {
	// An assertion that fails on the old code exists, even if it is in a helper that the added lines do not show.
	if slices.ContainsFunc(oldCodeFailures, func(r core.CheckResult) bool { return assertionFailed(r.Output) }) {
		return false, nil
	}
	files, readable, err := c.readAddedTests(ctx)
	if err != nil || !readable {
		return false, err
	}
	finder := c.newAssertionFinder(files)
	if slices.ContainsFunc(files, func(added addedTests) bool { return added.asserts(finder) }) {
		return false, nil
	}
	addsCode := slices.ContainsFunc(files, func(added addedTests) bool { return len(added.hunks) > 0 })
	addsTest := slices.ContainsFunc(files, addedTests.declaresTest)
	// Lines that are added to an old test may change what its old assertions judge. They count as asserting nothing only
	// if every failure on the old code was a crash.
	failedWithoutCrash := slices.ContainsFunc(oldCodeFailures, func(r core.CheckResult) bool { return !crashed(r.Output) })
	return addsTest || (addsCode && !failedWithoutCrash), nil
}

// readAddedTests reads the changed tests. readable is false if one of them cannot be lexed, or may hold an expectation
// that is no assertion. That is so for a fixture, for an example's output, and for a shell script, in which any command
// can fail.
func (c *change) readAddedTests(ctx context.Context) (files []addedTests, readable bool, err error) {
	for _, f := range c.files {
		if f.kind == filekind.Test && (!filekind.IsProgram(f.path) || isShellScript(f.path)) {
			return nil, false, nil
		}
		if len(f.testLines) == 0 {
			continue
		}
		after, err := c.read(ctx, c.job.At.Commit, f.path)
		if err != nil {
			return nil, false, err
		}
		code, ok := source.CodeLines(f.path, after.text)
		if !ok {
			return nil, false, nil
		}
		if f.kind == filekind.Source { // The only source files that have testLines are Rust's.
			code = source.ParseRust(after.text).OnlyTests(code)
		}
		added := addedTests{code: code, hunks: map[int][]int{}}
		for _, line := range f.testLines {
			switch {
			case !line.Added || line.Number > len(code):
				continue
			case exampleOutput().MatchString(line.Text):
				return nil, false, nil
			case strings.TrimSpace(code[line.Number-1]) != "":
				added.hunks[line.Hunk] = append(added.hunks[line.Hunk], line.Number-1)
			}
		}
		files = append(files, added)
	}
	return files, true, nil
}

// newAssertionFinder returns a finder that knows the functions of the changed tests and of the changed source lines.
func (c *change) newAssertionFinder(files []addedTests) *assertionFinder {
	finder := &assertionFinder{helpers: map[string]testCode{}, visited: map[string]bool{}}
	for _, f := range c.filesOfKind(filekind.Source) {
		for _, line := range f.lines {
			// A function of the product is recorded without a body, so that its name is not taken for an assertion.
			finder.helpers[nameDefinedBy(line.Text)] = nil
		}
	}
	for _, added := range files {
		finder.addHelpers(added.code)
	}
	return finder
}

// asserts reports whether the added lines have an assertion. A new row in an existing table of test cases counts as
// one, if the file has an assertion anywhere.
func (a addedTests) asserts(finder *assertionFinder) bool {
	addsRows := false
	for _, hunk := range a.hunks {
		if slices.ContainsFunc(hunk, func(i int) bool { return finder.lineAsserts(a.code, i) }) {
			return true
		}
		addsRows = addsRows || a.addsTableRows(hunk)
	}
	return addsRows && finder.anyLineAsserts(a.code)
}

// addsTableRows reports whether a hunk adds items to a list that begins before it.
func (a addedTests) addsTableRows(hunk []int) bool {
	outermost := indentOf(a.code[hunk[0]])
	for _, i := range hunk {
		outermost = min(outermost, indentOf(a.code[i]))
	}
	isRow := func(i int) bool {
		return indentOf(a.code[i]) == outermost && strings.HasSuffix(strings.TrimSpace(a.code[i]), ",") && !a.isInImport(i)
	}
	return slices.ContainsFunc(hunk, isRow)
}

// isInImport reports whether a line begins or continues an import.
func (a addedTests) isInImport(i int) bool {
	if importStatement().MatchString(strings.TrimSpace(a.code[i])) {
		return true
	}
	for _, line := range slices.Backward(a.code[:i]) {
		if trimmed := strings.TrimSpace(line); trimmed != "" && indentOf(line) < indentOf(a.code[i]) {
			return importStatement().MatchString(trimmed)
		}
	}
	return false
}

func (a addedTests) declaresTest() bool {
	for _, hunk := range a.hunks {
		if slices.ContainsFunc(hunk, func(i int) bool { return testHeading().MatchString(a.code[i]) }) {
			return true
		}
	}
	return false
}
