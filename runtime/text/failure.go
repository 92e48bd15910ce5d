package text

import "strings"

// A rank says how likely it is that a line of a log reports a failure.
type rank int

const (
	// A failureLine is a test runner's or a compiler's own report of a failure.
	failureLine rank = iota
	// A suspectLine has a word such as "error", which passing tests may log too.
	suspectLine
	ordinaryLine
)

var (
	failurePrefixes = []string{
		// Go prints these. Jest, pytest and unittest also print FAIL.
		"--- FAIL", "FAIL", "panic:", "fatal error:", "WARNING: DATA RACE",
		// Python prints these.
		"E  ", "Traceback (", "AssertionError", "ERROR: test", "ERROR collecting",
		// JavaScript's tools and TAP print these.
		"● ", "✕", "✖", "✗", "✘", "×", "not ok ", "npm ERR!", "npm error",
		// Rust and Clang print these.
		"error:", "error[", "failures:",
		// Maven, Kotlin, Ruby and .NET print these.
		"[ERROR]", "e: ", "Failure/Error:", "Failure:", "Failed ",
		// C and C++ print these.
		"[  FAILED  ]", "CMake Error", "Segmentation fault",
	}
	failureSubstrings = []string{
		": error", ": fatal error", " - error TS", " FAILED", " panicked at ", ": *** ",
		"undefined reference to", "command not found",
	}
	// Some of these lack their first letter, so that they match both "Error" and "error".
	suspectWords = []string{"rror", "ERROR", "ailed", "ailure", "FAIL", "Exception", "atal", "FATAL", "imed out"}
)

func rankOf(line string) rank {
	line = strings.TrimLeft(line, " \t")
	for _, start := range failurePrefixes {
		// The first byte is compared separately because that is faster.
		if line != "" && line[0] == start[0] && strings.HasPrefix(line, start) {
			return failureLine
		}
	}
	switch {
	case containsAny(line, failureSubstrings), isDiagnostic(line):
		return failureLine
	case containsAny(line, suspectWords):
		return suspectLine
	}
	return ordinaryLine
}

func containsAny(line string, parts []string) bool {
	for _, part := range parts {
		if strings.Contains(line, part) {
			return true
		}
	}
	return false
}

// isDiagnostic recognises "file.ext:line:column: message", unless it is only a warning or a note.
func isDiagnostic(line string) bool {
	location, message, _ := strings.Cut(line, " ")
	location, ok := strings.CutSuffix(location, ":")
	for i := 0; ok && i < 2; i++ { // This cuts off the column, and then the line.
		location, ok = strings.CutSuffix(strings.TrimRight(location, "0123456789"), ":")
	}
	return ok && strings.Contains(location, ".") &&
		!strings.HasPrefix(message, "warning") && !strings.HasPrefix(message, "note")
}
