package proof

import (
	"strings"

	"github.com/muster/muster/runtime/lazy"
)

// This file tells from a failed command's output why it failed.

var (
	compilerError = lazy.Regexp(`(?m)` +
		// Go prints these.
		`\[(?:build|setup) failed\]|^vet: |^\S+\.go:\d+:\d+: |` +
		// Rust prints these.
		`^error\[E\d+\]|^error: could not compile|` +
		// TypeScript's tools print these.
		`\berror TS\d+|\bTS\d{4}: |Transform failed|Parse failure|Failed to parse source|no-unused-vars|` +
		// The tools of Python and JavaScript print these.
		`^(?:E\s+)?(?:Syntax|Indentation|Tab)Error\b|\b(?:F401|F841|F821)\b|` +
		// The compilers of other languages print these.
		`^\S+\.(?:c|cc|cpp|cxx|h|hpp|java|swift|zig|py|scala):\d+(?::\d+)?: (?:fatal )?error:|undefined reference to|` +
		`\berror CS\d+|COMPILATION ERROR|Compilation (?:failed|error)|\(CompileError\)|Parse error:|` +
		`^\S+: (?:line )?\d+: [Ss]yntax error|: syntax error, unexpected`)

	// undefinedVariable matches the error for an undefined name in Python, Ruby or JavaScript. In a compiled language
	// that would be a compiler error.
	undefinedVariable = lazy.Regexp(`\b(?:NameError|UnboundLocalError|ReferenceError)\b`)

	failedAssertion = lazy.Regexp(`\bAssertionError\b|\bassertion .*failed|\bDID NOT RAISE\b|expect\(received\)`)

	// uncaughtError matches an exception or a panic that has ended a test.
	uncaughtError = lazy.Regexp(
		`(?m)\b[A-Z]\w*(?:Error|Exception)\b|^Traceback |^panic: |\bpanicked at |Cannot find module`,
	)

	// missingSource is how a linker or make reports that a build lacks one of its source files.
	missingSource = lazy.Regexp(
		`undefined reference to|Undefined symbols|undefined symbol|No rule to make target .*needed by`,
	)

	// missingTest is how a command reports that a test or a file which it names does not exist.
	missingTest = lazy.Regexp(`(?i)not found|no such file|can't open|cannot open|cannot find|could not find|no tests? |` +
		`has no attribute 'test`)
)

// didNotCompile reports whether a command's output shows that it failed before any test could judge the code.
func didNotCompile(output string) bool {
	return compilerError().MatchString(output) || undefinedVariable().MatchString(output)
}

// assertionFailed reports whether a command's output shows that a test judged a result, and found it wrong.
func assertionFailed(output string) bool {
	failedInGo := strings.Contains(output, "--- FAIL: ") && !strings.Contains(output, "panic: ")
	return failedInGo || failedAssertion().MatchString(output)
}

// crashed reports whether a command's output shows that the code did not compile, or that it threw an error.
func crashed(output string) bool { return didNotCompile(output) || uncaughtError().MatchString(output) }
