package policy

import (
	"hash/crc32"
	"slices"
	"strings"
)

// testCase is a test whose declaration a diff adds or removes.
type testCase struct {
	name  string // empty if the diff does not show it
	file  diffFile
	line  int
	hunk  int
	body  []uint32 // checksums of the telling lines removed with it
	taken bool     // paired with a test on the other side of the diff
}

// disabling is an added line that turns tests off.
type disabling struct {
	Finding
	text string
}

// testWatch collects what a diff does to tests.
type testWatch struct {
	added, removed []*testCase
	addedLines     map[uint32]bool
	disabled       []disabling
	enabled        map[string]int // removed lines that turned tests off
	renames        []Finding

	// What is known of the stretch of lines being read.
	previous diffLine
	language *language
	current  *testCase
	unnamed  bool // the last disabling waits for the declaration below it
}

func newTestWatch() *testWatch {
	return &testWatch{addedLines: map[uint32]bool{}, enabled: map[string]int{}}
}

// file notes a test file that is renamed so that no runner picks it up.
func (w *testWatch) file(f diffFile) {
	_, was := languageOf(f.old).holdsTests(f.old)
	runs, _ := languageOf(f.new).holdsTests(f.new)
	if was && !runs && testName().MatchString(f.old) {
		w.renames = append(
			w.renames,
			Finding{Rule: TestsRemoved, Path: f.old, Detail: "renames a test file so that it no longer runs"},
		)
	}
}

// testName matches a file that holds tests by its own name, not by its folder's.
var testName = lazy(`(?:[._-](?:test|spec)|Test|(?:^|/)test_[^/]*)\.\w+$`)

// longestDeclaration bounds how much of a line is read, as minified files have no use here.
const longestDeclaration = 500

func (w *testWatch) line(l diffLine) {
	if l.hunk != w.previous.hunk || l.added != w.previous.added {
		w.previous = diffLine{hunk: l.hunk, added: l.added}
		w.current, w.unnamed, w.language = nil, false, languageOf(l.path())
		if runs, _ := w.language.holdsTests(l.path()); !runs {
			w.language = nil
		}
	}
	l.text = l.text[:min(len(l.text), longestDeclaration)]
	text := strings.TrimSpace(l.text)
	if w.language == nil || text == "" {
		return
	}
	declares := w.declaration(l, text)
	w.disabling(l, text, declares)
	if !declares {
		w.body(l, text)
	}
	if !strings.HasPrefix(text, "//") && !strings.HasPrefix(text, "# ") {
		w.previous = l
	}
}

// declaration reports whether a line starts or names a test.
func (w *testWatch) declaration(l diffLine, text string) bool {
	name, declares := captured(w.language.test, text)
	if declares {
		w.current = &testCase{name: Mask(name), file: l.file, line: l.number, hunk: l.hunk}
		if l.added {
			w.added = append(w.added, w.current)
		} else {
			w.removed = append(w.removed, w.current)
		}
	}
	if w.current != nil && w.current.name == "" && w.language.name != nil {
		w.current.name, _ = captured(w.language.name, text)
		declares = declares || w.current.name != ""
	}
	if declares && w.unnamed && w.current.name != "" {
		w.disabled[len(w.disabled)-1].Tests, w.unnamed = []string{w.current.name}, false
	}
	return declares
}

func (w *testWatch) body(l diffLine, text string) {
	const shortestTelling = 12 // shorter lines, such as braces, are in every test
	if len(text) < shortestTelling {
		return
	}
	sum := crc32.ChecksumIEEE([]byte(text))
	if l.added {
		w.addedLines[sum] = true
	} else if w.current != nil {
		w.current.body = append(w.current.body, sum)
	}
}

func (w *testWatch) disabling(l diffLine, text string, declares bool) {
	marks := w.language.disable().MatchString(text)
	skips := !marks && w.language.skip != nil && w.language.skip().MatchString(text)
	switch {
	case !marks && !skips:
	case !l.added:
		w.enabled[disablingKey(text)]++
	case marks || w.unconditional(l):
		f := Finding{Rule: TestsRemoved, Path: l.path(), Line: l.number, Detail: "disables tests"}
		if focuses().MatchString(text) {
			f.Detail = "runs only some of the file's tests"
		} else if name := w.enclosing(l); name != "" && (skips || declares) {
			f.Tests = []string{name}
		}
		w.disabled = append(w.disabled, disabling{f, disablingKey(text)})
		w.unnamed = marks && !declares && strings.ContainsAny(text[:1], "@#")
	}
}

var (
	focuses   = lazy(`^[\w.]+\.only\b|^f(?:it|describe|context)\b|:focus\b`)
	opensTest = lazy(`^\s*(?:\w+\.Run\(.*\{|\w+\.Parallel\(\)|if true \{|if True:)$`)
	keyNoise  = lazy(`[\s'";]+`)
)

// disablingKey is what stays of a line when a formatter has been over it.
func disablingKey(text string) string { return keyNoise().ReplaceAllString(text, "") }

// enclosing names the test that a line is in, if the diff shows it.
func (w *testWatch) enclosing(l diffLine) string {
	if w.current != nil {
		return w.current.name
	}
	name, _ := captured(w.language.test, l.heading)
	return Mask(name)
}

// unconditional reports whether a skip statement runs whenever its test does.
// A diff without context shows only its indentation and the lines added with it.
func (w *testWatch) unconditional(l diffLine) bool {
	indent, above := indentOf(l.text), w.previous.text
	if _, declares := captured(
		w.language.test,
		strings.TrimSpace(above),
	); declares ||
		(opensTest().MatchString(above) && len(indentOf(above)) < len(indent)) {
		return true
	}
	switch {
	case above != "" && len(indentOf(above)) < len(indent):
		return false
	case w.language.indent == "" || indent == "":
		return above == ""
	case w.current == nil && strings.HasPrefix(l.heading, "class "):
		return indent == w.language.indent+w.language.indent
	}
	// After an early return, a skip is as conditional as one inside an if.
	return indent == w.language.indent && w.enclosing(l) != "" && len(indentOf(above)) <= len(indent) &&
		strings.TrimSpace(above) != "}"
}

func indentOf(text string) string { return text[:len(text)-len(strings.TrimLeft(text, " \t"))] }

func (w *testWatch) findings() []Finding {
	findings := slices.Concat(w.renames, w.lost())
	for _, d := range w.disabled {
		if w.enabled[d.text] > 0 {
			w.enabled[d.text]-- // it was only moved
			continue
		}
		findings = append(findings, d.Finding)
	}
	return findings
}
