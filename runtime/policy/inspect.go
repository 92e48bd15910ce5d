package policy

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Rule names something that a change must not do, such as adding a secret.
type Rule string

// These are some of the rules. attemptfiles.go has more.
const (
	Secret        Rule = "secret"
	ProtectedPath Rule = "protected"
	TestsRemoved  Rule = "tests"
)

// Finding is one place where a change breaks a rule.
type Finding struct {
	Rule   Rule     `json:"rule"`
	Path   string   `json:"path"`
	Line   int      `json:"line,omitempty"`   // Line is in the old file for a removed test, and otherwise in the new file.
	Detail string   `json:"detail,omitempty"` // Detail never contains the secret itself.
	Tests  []string `json:"tests,omitempty"`  // Tests are the names of the tests, if the diff shows them all.
}

// String returns the finding as one line.
func (f Finding) String() string {
	where := printable(f.Path)
	if f.Line > 0 {
		where += ":" + strconv.Itoa(f.Line)
	}
	text := where + ": " + cmp.Or(f.Detail, "breaks the rule "+strconv.Quote(string(f.Rule)))
	const shown = 5 // At most this many tests are named.
	if len(f.Tests) > shown {
		names := printable(strings.Join(f.Tests[:shown], ", "))
		return fmt.Sprintf("%s: %s and %d more", text, names, len(f.Tests)-shown)
	}
	if len(f.Tests) > 0 {
		text += ": " + printable(strings.Join(f.Tests, ", "))
	}
	return text
}

// printable quotes a text if it has a character that is not safe to print.
func printable(text string) string {
	if strings.ContainsFunc(text, func(c rune) bool { return !strconv.IsPrint(c) }) {
		return strconv.Quote(text)
	}
	return text
}

// maxFindings is the most findings that [Inspect] lists for one rule.
const maxFindings = 100

// omittedPath is the Path of the finding that counts those beyond maxFindings.
const omittedPath = "…"

// Inspect finds the secrets that a change adds and the tests that it deletes
// or disables. It reads the output of "git diff -U0 -M" with the prefixes a/
// and b/, and cannot see into files that git shows as binary.
func Inspect(diff io.Reader) ([]Finding, error) {
	secrets, tests := newSecretScanner(), newTestScanner()
	err := readDiff(diff, tests.scanMovedFile, func(l diffLine) {
		secrets.scanLine(l)
		tests.scanLine(l)
	})
	if err != nil {
		return nil, fmt.Errorf("read the diff: %w", err)
	}
	return slices.Concat(limitFindings(secrets.findings()), limitFindings(tests.findings())), nil
}

// limitFindings replaces the end of a long list with one finding that counts the rest. [Foreseen] never excuses that
// finding, so a change cannot get past a rule by breaking it very often.
func limitFindings(findings []Finding) []Finding {
	if len(findings) <= maxFindings {
		return findings
	}
	summary := Finding{
		Rule:   findings[0].Rule,
		Path:   omittedPath,
		Detail: fmt.Sprintf("%d more findings like these", len(findings)-maxFindings),
	}
	return append(findings[:maxFindings:maxFindings], summary)
}
