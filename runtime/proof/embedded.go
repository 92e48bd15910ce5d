package proof

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/lazy"
	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/proof/filekind"
)

// embeddedTest matches a line of an embedded test. That is a test inside a source file, such as a doctest. The groups
// capture the prompt or the comment mark before the test's own text.
var embeddedTest = lazy.Regexp(`^(\s*(?:>>> |iex> ))|^(\s*//[/!]\s*)assert|^\s*test "|import\.meta\.vitest`)

// embeddedTests lists the source files that have new embedded tests. tryOldCode cannot run those tests,
// because reverting the code reverts them too. A new Rust file with tests is always listed. The other files are listed
// only if a command runs the embedded tests of at least one of them.
func (e *experiments) embeddedTests(ctx context.Context) ([]string, error) {
	var files []string
	unparsable := partialRevert{contents: map[string]string{}}
	for _, f := range e.change.filesOfKind(filekind.Source) {
		addsRustTests := slices.ContainsFunc(f.testLines, func(l policy.ChangedLine) bool { return l.Added })
		if addsRustTests && f.oldRust == nil { // The file is new, so its tests could not be put into an old version.
			files = append(files, f.path)
			continue
		}
		tests := slices.DeleteFunc(slices.Clone(f.lines), func(l policy.ChangedLine) bool {
			return !l.Added || !embeddedTest().MatchString(l.Text)
		})
		if len(tests) == 0 {
			continue
		}
		after, err := e.change.read(ctx, e.job.At.Commit, f.path)
		if err != nil {
			return nil, err
		}
		unparsable.contents[f.path] = withSyntaxErrors(after.text, tests)
	}
	// Many projects have examples in comments that no check runs. To find out, a syntax error is put into each example.
	// If the checks still pass, they do not run the examples.
	commit, err := e.change.commit(ctx, unparsable)
	if err != nil {
		return nil, err
	}
	failures, err := e.failuresAt(ctx, commit, e.commands())
	if len(failures) > 0 {
		files = append(files, slices.Sorted(maps.Keys(unparsable.contents))...)
	}
	return files, err
}

// withSyntaxErrors returns a file's text with a syntax error in each line that tests lists.
func withSyntaxErrors(text string, tests []policy.ChangedLine) string {
	lines := strings.Split(text, "\n")
	for _, test := range tests {
		if i := test.Number - 1; i < len(lines) {
			const syntaxError = ")("
			lines[i] = embeddedTest().ReplaceAllString(lines[i], "${1}${2}"+syntaxError)
		}
	}
	return strings.Join(lines, "\n")
}
