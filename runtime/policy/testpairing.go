package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// removedTests returns a finding for each file from which tests were removed and not added anywhere else. Each added
// test can replace at most one removed test.
func (sc *testScanner) removedTests() []Finding {
	// Tests with the same name are paired within a file first, so that the right file is reported, and then across files.
	sc.pair(func(t *testCase) string { return ifNamed(t, t.file.old+"\x00"+t.name) })
	sc.pair(func(t *testCase) string {
		return ifNamed(t, strings.ToLower(separators().ReplaceAllString(t.name, "")))
	})
	// A test may have been renamed or rewritten in place.
	sc.pair(func(t *testCase) string { return strconv.Itoa(t.hunk) })
	// It may have been renamed and moved, or merged into another test.
	for _, t := range sc.removed {
		t.paired = t.paired || sc.bodyWasAddedAgain(t)
	}
	// A test that is renamed and rewritten tends to keep the end of its name, which says what case it tests.
	sc.pair(func(t *testCase) string {
		const kept = 3
		words := separators().Split(t.name, -1)
		return ifNamed(t, t.file.old+"\x00"+strings.Join(words[max(0, len(words)-kept):], " "))
	})
	// Git may match the body with other lines. The diff then shows only the declaration as removed.
	sc.pair(func(t *testCase) string {
		if len(t.body) > 0 {
			return ""
		}
		return t.file.old
	})

	var findings []Finding
	left := slices.DeleteFunc(sc.removed, func(t *testCase) bool { return t.paired })
	for len(left) > 0 {
		n := 1
		for n < len(left) && left[n].file == left[0].file {
			n++
		}
		findings, left = append(findings, removal(left[:n])), left[n:]
	}
	return findings
}

var separators = lazy(`[\s_]+`)

func ifNamed(t *testCase, key string) string {
	if t.name == "" {
		return ""
	}
	return key
}

// pair matches each removed test with an added test that has the same key. An empty key matches nothing.
func (sc *testScanner) pair(key func(*testCase) string) {
	waiting := map[string][]*testCase{}
	for _, t := range sc.added {
		if k := key(t); !t.paired && k != "" {
			waiting[k] = append(waiting[k], t)
		}
	}
	for _, t := range sc.removed {
		if k := key(t); !t.paired && len(waiting[k]) > 0 {
			t.paired, waiting[k][0].paired = true, true
			waiting[k] = waiting[k][1:]
		}
	}
}

// bodyWasAddedAgain reports whether most of a removed test's body was added again somewhere.
func (sc *testScanner) bodyWasAddedAgain(t *testCase) bool {
	kept := 0
	for _, sum := range t.body {
		if sc.addedLines[sum] {
			kept++
		}
	}
	return kept > 0 && kept*3 >= len(t.body)*2
}

func removal(tests []*testCase) Finding {
	first := tests[0]
	f := Finding{Rule: TestsRemoved, Path: first.file.old, Line: first.line, Detail: "removes a test"}
	if len(tests) > 1 {
		f.Detail = fmt.Sprintf("removes %d tests", len(tests))
	}
	if first.file.new == "" {
		f.Line, f.Detail = 0, "deletes the file, which "+f.Detail
	}
	for _, t := range tests {
		f.Tests = append(f.Tests, t.name)
	}
	if slices.Contains(f.Tests, "") {
		f.Tests = nil
	}
	return f
}
