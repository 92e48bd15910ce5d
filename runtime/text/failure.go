package text

import "strings"

// A rank says how surely a line of a log reports a failure.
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
		"--- FAIL", "FAIL", "panic:", "fatal error:", "WARNING: DATA RACE", // Go; FAIL also Jest, pytest, unittest
		"E  ", "Traceback (", "AssertionError", "ERROR: test", "ERROR collecting", // Python
		"● ", "✕", "✖", "✗", "✘", "×", "not ok ", "npm ERR!", "npm error", // JavaScript, TAP
		"error:", "error[", "failures:", // Rust, Clang
		"[ERROR]", "e: ", "Failure/Error:", "Failure:", "Failed ", // Maven, Kotlin, Ruby, .NET
		"[  FAILED  ]", "CMake Error", "Segmentation fault", // C and C++
	}
	failureParts = []string{
		": error", ": fatal error", " - error TS", " FAILED", " panicked at ", ": *** ",
		"undefined reference to", "command not found",
	}
	suspectWords = []string{"rror", "ERROR", "ailed", "ailure", "FAIL", "Exception", "atal", "FATAL", "imed out"}
)

func rankOf(line string) rank {
	line = strings.TrimLeft(line, " \t")
	for _, start := range failurePrefixes {
		if line != "" && line[0] == start[0] && strings.HasPrefix(line, start) {
			return failureLine
		}
	}
	switch {
	case containsAny(line, failureParts), diagnostic(line):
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

// diagnostic recognises "file.ext:line:column: message", unless it is only a warning or a note.
func diagnostic(line string) bool {
	where, message, _ := strings.Cut(line, " ")
	where, ok := strings.CutSuffix(where, ":")
	for i := 0; ok && i < 2; i++ {
		where, ok = strings.CutSuffix(strings.TrimRight(where, "0123456789"), ":")
	}
	return ok && strings.Contains(where, ".") &&
		!strings.HasPrefix(message, "warning") && !strings.HasPrefix(message, "note")
}
