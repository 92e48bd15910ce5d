package proof

import (
	"context"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/proof/filekind"
	"github.com/muster/muster/runtime/proof/internal/source"
)

var (
	testHeading = lazy(`^\s*(?:func Test|(?:async )?def test|#\[(?:\w+::)*test\b|@Test|(?:it|test)(?:\.each)?\()`)
	// exampleOutput matches the comment that is the assertion of an example in Go.
	exampleOutput = lazy(`(?i)^\s*// (?:unordered )?output:`)
)

// addedTests is what an attempt adds to the tests of one file.
type addedTests struct {
	// code has a line for each line of the file, including those that the attempt did not add.
	code testCode
	// hunks has the indexes in code of each group of added lines. It leaves out lines that have no code.
	hunks map[int][]int
}

// newTestsAssertNothing reports whether the attempt adds tests that only call the code. Such tests fail on the old code
// if it lacks what they call, but they would pass whatever the new code did.
func (c *change) newTestsAssertNothing(ctx context.Context, onOldCode []core.CheckResult) (bool, error) {
	// An assertion that fails on the old code exists, even if it is in a helper that the added lines do not show.
	if slices.ContainsFunc(onOldCode, func(r core.CheckResult) bool { return assertionFailed(r.Output) }) {
		return false, nil
	}
	files, readable, err := c.readAddedTests(ctx)
	if err != nil || !readable {
		return false, err
	}
	finder := c.assertionFinder(files)
	if slices.ContainsFunc(files, func(added addedTests) bool { return added.asserts(finder) }) {
		return false, nil
	}
	addsCode := slices.ContainsFunc(files, func(added addedTests) bool { return len(added.hunks) > 0 })
	onlyCrashed := !slices.ContainsFunc(onOldCode, func(r core.CheckResult) bool { return !crashed(r.Output) })
	return slices.ContainsFunc(files, addedTests.declaresTest) || (addsCode && onlyCrashed), nil
}

// readAddedTests reads the changed tests. It returns false if one of them may hold an expectation that is not in code:
// a fixture, an example's output, or a shell script, in which any command can fail.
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
		if f.kind == filekind.Source {
			code = source.ParseRust(after.text).OnlyTests(code)
		}
		added := addedTests{code: code, hunks: map[int][]int{}}
		for _, line := range f.testLines {
			switch {
			case !line.Added || line.Number > len(code):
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

func (c *change) assertionFinder(files []addedTests) *assertionFinder {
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

// asserts reports whether an added line can judge a result. A new row of an old table is judged by an old assertion.
func (a addedTests) asserts(finder *assertionFinder) bool {
	addsRows := false
	for _, hunk := range a.hunks {
		if slices.ContainsFunc(hunk, func(i int) bool { return finder.lineAsserts(a.code, i) }) {
			return true
		}
		addsRows = addsRows || a.isRows(hunk)
	}
	return addsRows && finder.anyLineAsserts(a.code)
}

// isRows reports whether a hunk adds items to a list that begins before it.
func (a addedTests) isRows(hunk []int) bool {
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
	if isImport().MatchString(strings.TrimSpace(a.code[i])) {
		return true
	}
	for _, line := range slices.Backward(a.code[:i]) {
		if trimmed := strings.TrimSpace(line); trimmed != "" && indentOf(line) < indentOf(a.code[i]) {
			return isImport().MatchString(trimmed)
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
