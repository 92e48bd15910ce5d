package policy

import (
	"hash/crc32"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/lazy"
)

// This file finds the tests that a diff adds, removes or disables. testpairing.go then decides which of the removed
// tests were only moved or renamed.

// testCase is a test whose declaration a diff adds or removes.
type testCase struct {
	name   string // name is empty if the diff does not show it.
	file   diffFile
	line   int
	hunk   int
	body   []uint32 // body holds checksums of the longer lines that were removed with the test.
	paired bool     // The test has been matched with one on the other side of the diff.
}

// A disablingLine is an added line that turns tests off.
type disablingLine struct {
	Finding
	key string // key is the line's [disablingKey].
}

// A testScanner collects what a diff does to tests.
type testScanner struct {
	added, removed []*testCase
	addedLines     map[uint32]bool // addedLines holds checksums of the longer lines that were added.
	disabled       []disablingLine
	enabled        map[string]int // enabled counts the removed lines that turned tests off, by their disablingKey.
	files          []Finding      // files are the findings about whole files.

	// These fields describe the run of added or removed lines that is being read.
	previous diffLine  // previous is the last line that was neither blank nor a comment.
	language *language // language is nil if no tests in the file would be run.
	current  *testCase // current is the test that was declared last, if there is one.
	// awaitsTestName says that the last entry of disabled is an annotation whose test is still to come.
	awaitsTestName bool
}

func newTestScanner() *testScanner {
	return &testScanner{addedLines: map[uint32]bool{}, enabled: map[string]int{}}
}

// scanMovedFile records a test file that was renamed so that no test runner finds it. It also records a deleted test
// file, but only in a language whose single tests scanLine does not recognise.
func (sc *testScanner) scanMovedFile(f diffFile) {
	if !testFileName().MatchString(f.old) {
		return
	}
	if isDeleted := f.new == ""; isDeleted {
		if otherSource().MatchString(f.old) && !inFolder(f.old, notRunFolders) {
			sc.files = append(sc.files, Finding{Rule: TestsRemoved, Path: f.old, Detail: "deletes a test file"})
		}
		return
	}
	if isTestFile(f.old) && !mayHoldTests(f.new) {
		const detail = "renames a test file so that it no longer runs"
		sc.files = append(sc.files, Finding{Rule: TestsRemoved, Path: f.old, Detail: detail})
	}
}

// testFileName matches a file that holds tests by its own name, not by its folder's.
var testFileName = lazy.Regexp(`(?:[._-](?:test|spec)|Tests?|(?:^|/)test_[^/]*)\.\w+$`)

// otherSource matches a source file in a language that [languageOf] does not know.
var otherSource = lazy.Regexp(
	`\.(?:sh|bash|bats|c|cc|cpp|cs|fs|swift|php|exs|erl|scala|clj|dart|lua|pl|hs|ml|zig|jl|R)$`,
)

// longestDeclaration is how many bytes of a line are read. Longer lines are in minified files.
const longestDeclaration = 500

// scanLine takes the next added or removed line of the diff.
func (sc *testScanner) scanLine(l diffLine) {
	startsNewRun := l.hunk != sc.previous.hunk || l.added != sc.previous.added
	if startsNewRun {
		sc.previous = diffLine{hunk: l.hunk, added: l.added}
		sc.current = nil
		sc.awaitsTestName = false
		sc.language = nil
		if mayHoldTests(l.path()) {
			sc.language = languageOf(l.path())
		}
	}
	l.text = l.text[:min(len(l.text), longestDeclaration)]
	text := strings.TrimSpace(l.text)
	if sc.language == nil || text == "" {
		return
	}
	declares := sc.recordDeclaration(l, text)
	sc.recordDisabling(l, text, declares)
	if !declares {
		sc.recordBodyLine(l, text)
	}
	if !strings.HasPrefix(text, "//") && !strings.HasPrefix(text, "# ") {
		sc.previous = l
	}
}

// recordDeclaration records the test that a line starts or names, and reports whether there is one. text is the line
// without the space around it.
func (sc *testScanner) recordDeclaration(l diffLine, text string) bool {
	name, declares := lastGroup(sc.language.test, text)
	if declares {
		sc.current = &testCase{name: Mask(name), file: l.file, line: l.number, hunk: l.hunk}
		if l.added {
			sc.added = append(sc.added, sc.current)
		} else {
			sc.removed = append(sc.removed, sc.current)
		}
	}
	// If an annotation such as @Test declares the test, the name is on this line or a later one.
	if sc.current != nil && sc.current.name == "" && sc.language.name != nil {
		sc.current.name, _ = lastGroup(sc.language.name, text)
		declares = declares || sc.current.name != ""
	}
	if declares && sc.awaitsTestName && sc.current.name != "" {
		sc.disabled[len(sc.disabled)-1].Tests = []string{sc.current.name}
		sc.awaitsTestName = false
	}
	return declares
}

// recordBodyLine records a line's checksum, by which a test that was moved is recognised.
func (sc *testScanner) recordBodyLine(l diffLine, text string) {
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

// recordDisabling records a line if it turns tests off. declares says that the same line declares a test.
func (sc *testScanner) recordDisabling(l diffLine, text string, declares bool) {
	// A marker, such as @Disabled or it.skip, always turns tests off. A skip statement, such as t.Skip(), may be under
	// a condition.
	isMarker := sc.language.disable().MatchString(text)
	isSkipStatement := !isMarker && sc.language.skip != nil && sc.language.skip().MatchString(text)
	if !isMarker && !isSkipStatement {
		return
	}
	if !l.added {
		sc.enabled[disablingKey(text)]++
		return
	}
	if isSkipStatement && !sc.isUnconditional(l) {
		return
	}
	f := Finding{Rule: TestsRemoved, Path: l.path(), Line: l.number, Detail: "disables tests"}
	if focuses().MatchString(text) {
		f.Detail = "runs only some of the file's tests"
	} else if name := sc.enclosingTest(l); name != "" && (isSkipStatement || declares) {
		f.Tests = []string{name}
	}
	sc.disabled = append(sc.disabled, disablingLine{Finding: f, key: disablingKey(text)})
	// An annotation such as @Disabled or #[ignore] applies to the test that is declared below it.
	isAnnotation := isMarker && strings.ContainsAny(text[:1], "@#")
	sc.awaitsTestName = isAnnotation && !declares
}

var (
	// focuses matches a line that makes a runner skip all other tests, such as it.only.
	focuses = lazy.Regexp(`^[\w.]+\.only\b|^f(?:it|describe|context)\b|:focus\b`)
	// opensTest matches a line below which a statement still runs without a condition, such as the start of a subtest.
	opensTest = lazy.Regexp(`^\s*(?:\w+\.Run\(.*\{|\w+\.Parallel\(\)|if true \{|if True:)$`)
	// formatting matches what a formatter may change.
	formatting = lazy.Regexp(`[\s'";]+`)
)

// disablingKey returns the part of a line that a formatter does not change.
func disablingKey(text string) string { return formatting().ReplaceAllString(text, "") }

// enclosingTest returns the name of the test that a line is in, or "" if the diff does not show it.
func (sc *testScanner) enclosingTest(l diffLine) string {
	if sc.current != nil {
		return sc.current.name
	}
	name, _ := lastGroup(sc.language.test, l.heading)
	return Mask(name)
}

// isUnconditional guesses whether a skip statement runs whenever its test does. The diff has no context lines, so the
// guess rests on the statement's indentation and on the line that was added above it.
func (sc *testScanner) isUnconditional(l diffLine) bool {
	indent := indentOf(l.text)
	above := sc.previous.text // It is empty if no code was added directly above the statement.
	_, followsDeclaration := lastGroup(sc.language.test, strings.TrimSpace(above))
	aboveOpensBlock := above != "" && len(indentOf(above)) < len(indent)
	switch {
	case followsDeclaration:
		return true
	case aboveOpensBlock:
		return opensTest().MatchString(above)
	case sc.language.indent == "" || indent == "": // The indentation says nothing.
		return above == ""
	case sc.current == nil && strings.HasPrefix(l.heading, "class "): // A method's body is indented twice.
		return indent == sc.language.indent+sc.language.indent
	}
	isDirectlyInTest := indent == sc.language.indent && sc.enclosingTest(l) != ""
	// A block above the statement may return early. The skip is then as conditional as one inside an if.
	followsBlock := len(indentOf(above)) > len(indent) || strings.TrimSpace(above) == "}"
	return isDirectlyInTest && !followsBlock
}

func indentOf(text string) string { return text[:len(text)-len(strings.TrimLeft(text, " \t"))] }

// findings returns the result. It is called once, after the whole diff has been scanned.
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
