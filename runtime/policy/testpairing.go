package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/runtime/lazy"
)

// removedTests returns a finding for each file from which tests were removed and not added anywhere else. It pairs each
// removed test with an added test that replaces it, in several passes from the surest match to the loosest. The removed
// tests that stay unpaired are reported.
func (sc *testScanner) removedTests() []Finding {
	// Tests with the same name are paired within a file first, so that the right file is reported, and then across files.
	sc.pair(func(t *testCase) string { return keyIfNamed(t, t.file.old+"\x00"+t.name) })
	sc.pair(func(t *testCase) string {
		return keyIfNamed(t, strings.ToLower(separators().ReplaceAllString(t.name, "")))
	})
	// A test that was removed and one that was added in the same hunk count as one renamed or rewritten test.
	sc.pair(func(t *testCase) string { return strconv.Itoa(t.hunk) })
	// A test whose body appears elsewhere was renamed and moved, or merged into another test.
	for _, t := range sc.removed {
		t.paired = t.paired || sc.bodyWasAddedAgain(t)
	}
	// A test that is renamed and rewritten tends to keep the end of its name, which says what case it tests.
	sc.pair(func(t *testCase) string {
		const lastWords = 3
		words := separators().Split(t.name, -1)
		return keyIfNamed(t, t.file.old+"\x00"+strings.Join(words[max(0, len(words)-lastWords):], " "))
	})
	// If git matches a renamed test's body with other lines, the diff shows only its declaration as removed. Such a
	// test is paired with any added test in the same file.
	sc.pair(func(t *testCase) string {
		if len(t.body) > 0 {
			return ""
		}
		return t.file.old
	})

	var findings []Finding
	unpaired := slices.DeleteFunc(sc.removed, func(t *testCase) bool { return t.paired })
	for len(unpaired) > 0 { // The tests of one file are next to each other.
		n := 1
		for n < len(unpaired) && unpaired[n].file == unpaired[0].file {
			n++
		}
		findings = append(findings, removalFinding(unpaired[:n]))
		unpaired = unpaired[n:]
	}
	return findings
}

// separators matches what lies between the words of a test's name.
var separators = lazy.Regexp(`[\s_]+`)

// keyIfNamed returns key, or the empty key if the test has no name, so that unnamed tests are not paired by name.
func keyIfNamed(t *testCase, key string) string {
	if t.name == "" {
		return ""
	}
	return key
}

// pair matches each removed test with an added test that has the same key. An empty key matches nothing.
func (sc *testScanner) pair(key func(*testCase) string) {
	unpairedAdded := map[string][]*testCase{}
	for _, t := range sc.added {
		if k := key(t); !t.paired && k != "" {
			unpairedAdded[k] = append(unpairedAdded[k], t)
		}
	}
	for _, t := range sc.removed {
		if k := key(t); !t.paired && len(unpairedAdded[k]) > 0 {
			t.paired = true
			unpairedAdded[k][0].paired = true
			unpairedAdded[k] = unpairedAdded[k][1:]
		}
	}
}

// bodyWasAddedAgain reports whether at least two thirds of a removed test's body was added again somewhere.
func (sc *testScanner) bodyWasAddedAgain(t *testCase) bool {
	addedAgain := 0
	for _, sum := range t.body {
		if sc.addedLines[sum] {
			addedAgain++
		}
	}
	return addedAgain > 0 && addedAgain*3 >= len(t.body)*2
}

// removalFinding describes the tests that were removed from one file.
func removalFinding(tests []*testCase) Finding {
	first := tests[0]
	f := Finding{Rule: TestsRemoved, Path: first.file.old, Line: first.line, Detail: "removes a test"}
	if len(tests) > 1 {
		f.Detail = fmt.Sprintf("removes %d tests", len(tests))
	}
	if first.file.new == "" {
		f.Line = 0
		f.Detail = "deletes the file, which " + f.Detail
	}
	for _, t := range tests {
		f.Tests = append(f.Tests, t.name)
	}
	if slices.Contains(f.Tests, "") {
		f.Tests = nil // A finding names all of its tests or none.
	}
	return f
}
