package proof

import (
	"context"
	"strings"

	"github.com/muster/muster/runtime/proof/filekind"
)

var (
	// assertion matches a statement or a call that might judge a result. It errs towards matching.
	assertion = lazy(`(?i)\b(?:assert|raise|throw)\b|\.should\b|#\[should_panic|\bt\.(?:error|fatal|fail)|\(t[,)]|` +
		`(?:assert|expect|should|verify|check|must|snapshot|golden|raises|warns|panic|fail|unwrap)\w*!?[(<]|` +
		`\b(?:assert|require|expect|is|qt)\.\w|\bt\.(?:is|not|true|false|ok|like|regex|same|match|\w*equal|throws)|` +
		`^// (?:unordered )?output:`)
	stringLiteral = lazy(`"(?:[^"\\]|\\.)*"`)
	namesTest     = lazy(`^(?:func Test.*\{|(?:async )?def test.*:|fn \w+\(\) \{|(?:it|test)\(.*\{|@Test)$`)
	calledName    = lazy(`(\w+)!?\(`)
)

// addsTestsWithoutAssertions reports whether the attempt declares new tests, and nothing that it adds to any test can
// judge a result. A row in a table, a fixture, or a call of a helper in the same file may all do that.
func (c *change) addsTestsWithoutAssertions(ctx context.Context) (bool, error) {
	declares := false
	for _, f := range c.files {
		if f.kind == filekind.Test && !filekind.IsProgram(f.path) {
			return false, nil
		}
		called := map[string]bool{}
		newTestHunk := 0
		for _, line := range f.testLines {
			text := stringLiteral().ReplaceAllString(strings.TrimSpace(line.Text), `""`)
			switch {
			case !line.Added:
			case namesTest().MatchString(text):
				// A test's name may have a word such as "check" in it.
				declares, newTestHunk = true, line.Hunk
			case assertion().MatchString(text):
				return false, nil
			case line.Hunk != newTestHunk && strings.HasSuffix(text, ",") && len(strings.Fields(text)) > 1:
				return false, nil
			default:
				for _, match := range calledName().FindAllStringSubmatch(text, -1) {
					called[match[1]] = true
				}
			}
		}
		usesHelper, err := c.definesTestHelper(ctx, f, called)
		if usesHelper || err != nil {
			return false, err
		}
	}
	return declares, nil
}

var definedName = lazy(`(?:\bdef|\bfunc|\bfn|\bfunction|\bconst|macro_rules!) (\w+)`)

// definesTestHelper reports whether the base's version of a file's tests defines one of the names.
func (c *change) definesTestHelper(ctx context.Context, f *changedFile, names map[string]bool) (bool, error) {
	if len(names) == 0 {
		return false, nil
	}
	before, err := c.read(ctx, c.job.Base, f.path)
	var rustTests map[int]bool
	if f.oldRust != nil {
		rustTests = f.oldRust.TestLines()
	}
	for i, line := range strings.Split(before.text, "\n") {
		match := definedName().FindStringSubmatch(line)
		if match != nil && names[match[1]] && (f.kind == filekind.Test || rustTests[i+1]) {
			return true, nil
		}
	}
	return false, err
}
