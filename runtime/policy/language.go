package policy

import (
	"path"
	"strings"

	"github.com/muster/muster/runtime/lazy"
)

// language describes how tests are written in one programming language. Its expressions are matched against lines
// without their indentation.
type language struct {
	// file matches the name of a file that test runners pick up.
	file lazy.Pattern
	// hasInlineTests says that any source file may hold tests, beside the code that they test.
	hasInlineTests bool
	// test matches a line that declares a test. The last of its groups that matched is the test's name.
	test lazy.Pattern
	// name is set if test matches an annotation, such as @Test. It finds the test's name on that line or a later one.
	name lazy.Pattern
	// disable matches a line that turns tests off wherever it stands.
	disable lazy.Pattern
	// skip matches a statement that turns a test off unless a condition guards it.
	skip lazy.Pattern
	// indent is the indentation of a statement directly inside a top-level test. It is empty if that varies.
	indent string
}

// quotedName matches a string in single quotes, double quotes or backticks, and captures its content.
const quotedName = `(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|` + "`([^`]*)`)"

var (
	golang = language{
		file:    lazy.Regexp(`(?:^|/)[^_./][^/]*_test\.go$`),
		test:    lazy.Regexp(`^func (?:\([^)]*\) )?((?:Test|Fuzz)(?:[^a-z(]\w*)?)\((?:\w+ \*testing\.[TF])?\)`),
		disable: lazy.Regexp(`^//go:build (?:ignore|never|skip|disabled)\b`),
		skip:    lazy.Regexp(`^(?:\w+|\w+\.T\(\))\.Skip(?:f|Now)?\(`),
		indent:  "\t",
	}
	javascript = language{
		file: lazy.Regexp(`[._-](?:test|spec|cy)\.[cm]?[jt]sx?$|(?:^|/)(?:__tests__|tests?)/`),
		test: lazy.Regexp(
			`^(?:[xf]?it|x?test|Deno\.test)` +
				`(?:\.(?:only|skip|concurrent|serial|fails|failing|fixme|each|for|(?:skipIf|runIf)\(.*?\)))*` +
				`(?:\(\s*` + quotedName + `|\(\s*$|\(\s*[\[{\w]|` + "`)",
		),
		disable: lazy.Regexp(
			`^(?:(?:it|test|describe|suite|context|test\.describe)(?:\.concurrent)?\.(?:only|skip|fixme)` +
				`(?:\.each\b|\(\s*(?:['"` + "`" + `]|$))|` +
				`(?:xit|xtest|xdescribe|fit|fdescribe)\(\s*['"` + "`" + `])`,
		),
		skip: lazy.Regexp(`^(?:this|t|ctx|test)\.skip\(\)`),
	}
	python = language{
		file: lazy.Regexp(`(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py$`),
		test: lazy.Regexp(`^(?:async )?def (test\w*)\(`),
		disable: lazy.Regexp(
			`^(?:@|pytestmark = \[?)(?:pytest\.|unittest\.)?(?:mark\.)?` +
				`(?:skip\b|expectedFailure|xfail(?:$|\(\)|\(reason)|skip[iI]f\(True\b)|^__test__ = False`,
		),
		skip:   lazy.Regexp(`^(?:pytest\.(?:skip|xfail)|self\.skipTest|raise (?:unittest\.)?SkipTest)\b`),
		indent: "    ",
	}
	rust = language{
		file:           lazy.Regexp(`(?:^|/)tests/.*\.rs$|(?:^|[/_])tests?\.rs$`),
		hasInlineTests: true,
		test:           lazy.Regexp(`^#\[(?:\w+::)*(?:test|rstest)[\](]`),
		name:           lazy.Regexp(`\bfn (\w+)`),
		disable:        lazy.Regexp(`^(?:#\[[\w:]+\]\s*)*#\[ignore\b`),
	}
	java = language{
		file:    lazy.Regexp(`(?:Tests?|IT)\.(?:java|kt)$|(?:^|/)src/\w*[tT]est/`),
		test:    lazy.Regexp(`^@(?:Test|ParameterizedTest|RepeatedTest)\b`),
		name:    lazy.Regexp("\\b(?:void|fun) (?:(\\w+)|`([^`]+)`)"),
		disable: lazy.Regexp(`^(?:@Test\s+)?@(?:[\w.]+\.)?(?:Disabled|Ignore)\b|^@Test\(.*enabled\s*=\s*false`),
	}
	ruby = language{
		file: lazy.Regexp(`_(?:spec|test)\.rb$|(?:^|/)test_[^/]*\.rb$`),
		test: lazy.Regexp(`^(?:def (test_\w+)|[xf]?(?:it|specify|scenario|test)[ (]\s*` + quotedName + `)`),
		disable: lazy.Regexp(
			`^(?:xit|xspecify|xscenario|xdescribe|xcontext|fit|fdescribe|fcontext)[ (]|` +
				`^(?:it|describe|context) .*, (?::skip\b|:focus\b|skip: (?:true|['"]))`,
		),
		skip: lazy.Regexp(`^(?:skip|pending)(?:[ (]` + quotedName + `\)?)?$`),
	}
)

// languageOf returns a file's language, or nil if it is none of those above.
func languageOf(file string) *language {
	switch path.Ext(file) {
	case ".go":
		return &golang
	case ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts":
		return &javascript
	case ".py":
		return &python
	case ".rs":
		return &rust
	case ".java", ".kt":
		return &java
	case ".rb":
		return &ruby
	}
	return nil
}

// notRunFolders are the folders whose tests are not the project's own.
const notRunFolders = "testdata fixtures __fixtures__ node_modules vendor third_party"

// isTestFile reports whether a test runner takes a file for one that holds only tests.
func isTestFile(file string) bool {
	l := languageOf(file)
	return l != nil && !inFolder(file, notRunFolders) && l.file().MatchString(file)
}

// mayHoldTests reports whether a test runner would run the tests in a file, if it had any.
func mayHoldTests(file string) bool {
	l := languageOf(file)
	if l == nil || inFolder(file, notRunFolders) {
		return false
	}
	return l.hasInlineTests || l.file().MatchString(file)
}

// lastGroup matches an expression against a text, and returns the last of its groups that is not empty.
func lastGroup(e lazy.Pattern, text string) (group string, matched bool) {
	m := e().FindStringSubmatch(text)
	for i := 1; i < len(m); i++ {
		if m[i] != "" {
			group = m[i]
		}
	}
	return strings.Clone(group), m != nil // The copy lets the whole line be freed.
}
