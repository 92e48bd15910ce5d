package proof

import (
	"context"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/proof/filekind"
)

var (
	// assertion matches a statement or a call that might judge a result. It errs towards matching.
	assertion = lazy(`(?i)\b(?:assert|raise|throw)\b|\.should\b|#\[should_panic|\bt\.(?:error|fatal|fail)|\(t[,)]|` +
		`(?:assert|expect|should|verify|check|must|snapshot|golden|raises|warns|panic|fail|unwrap)\w*!?[(<]|` +
		`\b(?:assert|require|expect|is|qt)\.\w|\bt\.(?:is|not|true|false|ok|like|regex|same|match|\w*equal|throws)|` +
		`^// (?:unordered )?output:`)
	testHeading = lazy(`^(?:func Test.*\{|(?:async )?def test.*:|fn \w+\(\) \{|@Test|` +
		`(?:it|test|describe)(?:\.each)?\(.*[{\[])$`)
	stringLiteral = lazy(`"(?:[^"\\]|\\.)*"`)
	calledName    = lazy(`(\w+)!?\(`)
	definedName   = lazy(`(?:\bdef|\bfunc|\bfn|\bfunction|\bconst|macro_rules!) (\w+)`)
)

// addsTestsWithoutAssertions reports whether the attempt declares new tests, and nothing that it adds to any test can
// judge a result. A row in an old table, a fixture, or a call of a helper in the same file may all do that.
func (c *change) addsTestsWithoutAssertions(ctx context.Context) (bool, error) {
	declares := false
	for _, f := range c.files {
		if f.kind == filekind.Test && !filekind.IsProgram(f.path) {
			return false, nil
		}
		added := readAddedTests(f.testLines)
		if added.judges {
			return false, nil
		}
		declares = declares || added.declares
		if len(added.calls) == 0 {
			continue
		}
		after, err := c.read(ctx, c.job.At.Commit, f.path)
		if err != nil || hasAssertingHelper(after.text, added.calls) {
			return false, err
		}
	}
	return declares, nil
}

// addedTests is what the lines that an attempt adds to one file's tests do.
type addedTests struct {
	declares, judges bool
	calls            []string
}

func readAddedTests(lines []policy.ChangedLine) (added addedTests) {
	hunkOfNewTest := 0
	for _, line := range lines {
		code := withoutStrings(line.Text)
		isRow := strings.HasSuffix(code, ",") && len(strings.Fields(code)) > 1 && !statesNothing().MatchString(code)
		switch {
		case !line.Added:
		case testHeading().MatchString(code):
			// This case comes first because a test's name may have a word such as "check" in it.
			added.declares, hunkOfNewTest = true, line.Hunk
		case assertion().MatchString(code), isRow && line.Hunk != hunkOfNewTest:
			added.judges = true
		default:
			for _, match := range calledName().FindAllStringSubmatch(code, -1) {
				added.calls = append(added.calls, match[1])
			}
		}
	}
	return added
}

func withoutStrings(line string) string {
	return stringLiteral().ReplaceAllString(strings.TrimSpace(line), `""`)
}

// hasAssertingHelper reports whether a file defines a function with one of the names that has an assertion in it.
func hasAssertingHelper(text string, names []string) bool {
	helperIndent := -1
	for line := range strings.Lines(text) {
		code := withoutStrings(line)
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		// A helper ends at the next line that is indented no deeper, unless that line closes its parameters.
		if code != "" && code[0] != ')' && indent <= helperIndent {
			helperIndent = -1
		}
		match := definedName().FindStringSubmatch(code)
		if helperIndent < 0 && match != nil && slices.Contains(names, match[1]) {
			helperIndent = indent
		}
		if helperIndent >= 0 && assertion().MatchString(code) && !strings.HasPrefix(code, "raise NotImplementedError") {
			return true
		}
	}
	return false
}
