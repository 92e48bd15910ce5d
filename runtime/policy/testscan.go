package policy

import (
	"hash/crc32"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/lazy"
)

// testCase is a test whose declaration a diff adds or removes.
type testCase struct {
	name   string // name is empty if the diff does not show it.
	file   diffFile
	line   int
	hunk   int
	body   []uint32 // body holds checksums of the longer lines that were removed with the test.
	paired bool     // The test has been matched with one on the other side of the diff.
}

// disabling is an added line that turns tests off.
type disabling struct {
	Finding
	key string // key is the line's [disablingKey].
}

// A testScanner collects what a diff does to tests.
type testScanner struct {
	added, removed []*testCase
	addedLines     map[uint32]bool // addedLines holds checksums of the longer lines that were added.
	disabled       []disabling
	enabled        map[string]int // enabled counts the removed lines that used to turn tests off.
	files          []Finding      // files are the findings about whole files.

	// These fields describe the run of added or removed lines that is being read.
	previous diffLine  // previous is the last line that was neither blank nor a comment.
	language *language // language is nil if no tests in the file would be run.
	current  *testCase // current is the test that was declared last, if there is one.
	unnamed  bool      // The test that the last disabling applies to has not been named yet.
}

func newTestScanner() *testScanner {
	return &testScanner{addedLines: map[uint32]bool{}, enabled: map[string]int{}}
}

// file records a test file that was renamed so that no test runner finds it. It also records a deleted one, if it is in
// a language in which single tests are not recognised.
func (sc *testScanner) file(f diffFile) {
	if f.new == "" {
		if testName().MatchString(f.old) && otherSource().MatchString(f.old) && !inFolder(f.old, notRunFolders) {
			sc.files = append(sc.files, Finding{Rule: TestsRemoved, Path: f.old, Detail: "deletes a test file"})
		}
		return
	}
	_, was := languageOf(f.old).holdsTests(f.old)
	runs, _ := languageOf(f.new).holdsTests(f.new)
	if was && !runs && testName().MatchString(f.old) {
		sc.files = append(
			sc.files,
			Finding{Rule: TestsRemoved, Path: f.old, Detail: "renames a test file so that it no longer runs"},
		)
	}
}

// testName matches a file that holds tests by its own name, not by its folder's.
var testName = lazy.Regexp(`(?:[._-](?:test|spec)|Tests?|(?:^|/)test_[^/]*)\.\w+$`)

// otherSource matches a source file in a language that [languageOf] does not know.
var otherSource = lazy.Regexp(
	`\.(?:sh|bash|bats|c|cc|cpp|cs|fs|swift|php|exs|erl|scala|clj|dart|lua|pl|hs|ml|zig|jl|R)$`,
)

// longestDeclaration is how much of a line is read. Longer lines are in minified files.
const longestDeclaration = 500

func (sc *testScanner) line(l diffLine) {
	if l.hunk != sc.previous.hunk || l.added != sc.previous.added {
		sc.previous = diffLine{hunk: l.hunk, added: l.added}
		sc.current, sc.unnamed, sc.language = nil, false, languageOf(l.path())
		if runs, _ := sc.language.holdsTests(l.path()); !runs {
			sc.language = nil
		}
	}
	l.text = l.text[:min(len(l.text), longestDeclaration)]
	text := strings.TrimSpace(l.text)
	if sc.language == nil || text == "" {
		return
	}
	declares := sc.declaration(l, text)
	sc.disabling(l, text, declares)
	if !declares {
		sc.body(l, text)
	}
	if !strings.HasPrefix(text, "//") && !strings.HasPrefix(text, "# ") {
		sc.previous = l
	}
}

// declaration records the test that a line starts or names, and reports whether there is one.
func (sc *testScanner) declaration(l diffLine, text string) bool {
	name, declares := lastGroup(sc.language.test, text)
	if declares {
		sc.current = &testCase{name: Mask(name), file: l.file, line: l.number, hunk: l.hunk}
		if l.added {
			sc.added = append(sc.added, sc.current)
		} else {
			sc.removed = append(sc.removed, sc.current)
		}
	}
	if sc.current != nil && sc.current.name == "" && sc.language.name != nil {
		sc.current.name, _ = lastGroup(sc.language.name, text)
		declares = declares || sc.current.name != ""
	}
	if declares && sc.unnamed && sc.current.name != "" {
		sc.disabled[len(sc.disabled)-1].Tests, sc.unnamed = []string{sc.current.name}, false
	}
	return declares
}

// body records a line's checksum, by which a test that was moved is recognised.
func (sc *testScanner) body(l diffLine, text string) {
	const shortestLine = 12 // Shorter lines, such as braces, are in every test.
	if len(text) < shortestLine {
		return
	}
	sum := crc32.ChecksumIEEE([]byte(text))
	if l.added {
		sc.addedLines[sum] = true
	} else if sc.current != nil {
		sc.current.body = append(sc.current.body, sum)
	}
}

// disabling records a line if it turns tests off. declares says that the same line declares a test.
func (sc *testScanner) disabling(l diffLine, text string, declares bool) {
	marks := sc.language.disable().MatchString(text)
	skips := !marks && sc.language.skip != nil && sc.language.skip().MatchString(text)
	switch {
	case !marks && !skips:
	case !l.added:
		sc.enabled[disablingKey(text)]++
	case marks || sc.unconditional(l):
		f := Finding{Rule: TestsRemoved, Path: l.path(), Line: l.number, Detail: "disables tests"}
		if focuses().MatchString(text) {
			f.Detail = "runs only some of the file's tests"
		} else if name := sc.enclosing(l); name != "" && (skips || declares) {
			f.Tests = []string{name}
		}
		sc.disabled = append(sc.disabled, disabling{Finding: f, key: disablingKey(text)})
		// An annotation or an attribute applies to the test that is declared below it.
		sc.unnamed = marks && !declares && strings.ContainsAny(text[:1], "@#")
	}
}

var (
	// focuses matches a line that makes a runner skip all other tests, such as it.only.
	focuses = lazy.Regexp(`^[\w.]+\.only\b|^f(?:it|describe|context)\b|:focus\b`)
	// opensTest matches a line below which a statement still runs without a condition, such as the start of a subtest.
	opensTest = lazy.Regexp(`^\s*(?:\w+\.Run\(.*\{|\w+\.Parallel\(\)|if true \{|if True:)$`)
	keyNoise  = lazy.Regexp(`[\s'";]+`)
)

// disablingKey returns the part of a line that a formatter does not change.
func disablingKey(text string) string { return keyNoise().ReplaceAllString(text, "") }

// enclosing returns the name of the test that a line is in, if the diff shows it.
func (sc *testScanner) enclosing(l diffLine) string {
	if sc.current != nil {
		return sc.current.name
	}
	name, _ := lastGroup(sc.language.test, l.heading)
	return Mask(name)
}

// unconditional reports whether a skip statement runs whenever its test does.
// A diff without context shows only its indentation and the lines added with it.
func (sc *testScanner) unconditional(l diffLine) bool {
	indent, above := indentOf(l.text), sc.previous.text
	_, declares := lastGroup(sc.language.test, strings.TrimSpace(above))
	if declares || (opensTest().MatchString(above) && len(indentOf(above)) < len(indent)) {
		return true
	}
	switch {
	case above != "" && len(indentOf(above)) < len(indent):
		return false
	case sc.language.indent == "" || indent == "":
		return above == ""
	case sc.current == nil && strings.HasPrefix(l.heading, "class "):
		return indent == sc.language.indent+sc.language.indent
	}
	// After an early return, a skip is as conditional as one inside an if.
	return indent == sc.language.indent && sc.enclosing(l) != "" && len(indentOf(above)) <= len(indent) &&
		strings.TrimSpace(above) != "}"
}

func indentOf(text string) string { return text[:len(text)-len(strings.TrimLeft(text, " \t"))] }

func (sc *testScanner) findings() []Finding {
	findings := slices.Concat(sc.files, sc.removedTests())
	for _, d := range sc.disabled {
		if sc.enabled[d.key] > 0 {
			sc.enabled[d.key]-- // The line was only moved.
			continue
		}
		findings = append(findings, d.Finding)
	}
	return findings
}
