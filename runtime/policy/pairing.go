package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// lost gives, file by file, the removed tests that live on nowhere in the diff.
// Each added test stands in for one removed test at most.
func (w *testWatch) lost() []Finding {
	// The same name in the same file, so that a namesake elsewhere is not blamed; then in any file.
	w.pair(func(t *testCase) string { return ifNamed(t, t.file.old+"\x00"+t.name) })
	w.pair(func(t *testCase) string {
		return ifNamed(t, strings.ToLower(separators().ReplaceAllString(t.name, "")))
	})
	// Renamed or rewritten where it stood.
	w.pair(func(t *testCase) string { return strconv.Itoa(t.hunk) })
	// Renamed and moved, or folded into another test.
	for _, t := range w.removed {
		t.taken = t.taken || w.survives(t)
	}
	// Renamed and rewritten, which tends to keep the end of the name: the case that it tests.
	w.pair(func(t *testCase) string {
		const kept = 3
		words := separators().Split(t.name, -1)
		return ifNamed(t, t.file.old+"\x00"+strings.Join(words[max(0, len(words)-kept):], " "))
	})
	// Git may pair the body with other lines, which leaves the declaration alone.
	w.pair(func(t *testCase) string {
		if len(t.body) > 0 {
			return ""
		}
		return t.file.old
	})

	var findings []Finding
	left := slices.DeleteFunc(w.removed, func(t *testCase) bool { return t.taken })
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

// pair matches removed with added tests that have the same key, unless it is empty.
func (w *testWatch) pair(key func(*testCase) string) {
	waiting := map[string][]*testCase{}
	for _, t := range w.added {
		if k := key(t); !t.taken && k != "" {
			waiting[k] = append(waiting[k], t)
		}
	}
	for _, t := range w.removed {
		if k := key(t); !t.taken && len(waiting[k]) > 0 {
			t.taken, waiting[k][0].taken = true, true
			waiting[k] = waiting[k][1:]
		}
	}
}

// survives reports whether most of a test's body was added again somewhere.
func (w *testWatch) survives(t *testCase) bool {
	kept := 0
	for _, sum := range t.body {
		if w.addedLines[sum] {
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
