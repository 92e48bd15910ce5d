package proof

import (
	"strings"
	"testing"

	"github.com/muster/muster/runtime/proof/internal/source"
)

// The question in each case is whether the last line asserts.
func TestWhatCountsAsAnAssertion(t *testing.T) {
	for _, c := range []struct {
		file, text string
		want       bool
	}{
		{"a.py", "assert f() == 1", true},
		{"a.py", "sender.assert_called_once()", true},
		{"a.py", "if f() != 1:\n    raise SystemExit(1)", true},
		{"a.py", "def same(x):\n    assert x\nsame(f())", true},
		{"a.py", "check_imported_helper(f())", true},
		{"a.py", "f()  # assert f() == 1", false},
		{"a.py", "print('assert')", false},
		{"a.py", "assert True; f()", false},
		{"a.py", "def broken():\n    raise ValueError()", false},
		{"a.py", "def assert_right(x):\n    assert_right(x)\nassert_right(f())", false},
		{"a.go", `t.Errorf("got %d", n)`, true},
		{"a.go", "compare(t, F())", true},
		{"a.go", "func compare(t *testing.T, n int) {\n\tt.Log(n)\n}\ncompare(t, F())", false},
		{"a.go", "func TestF(t *testing.T) {\n\ttestutil.RunCases(New(), \"cases.txt\", t, options...)", true},
		{"a.go", "func log(n int, t *testing.T) {\n\tt.Log(n)\n}\nfunc TestF(t *testing.T) {\n\tlog(F(), t)", false},
		{"a.py", "interpolate(a, b, t)", false},
		{"a.go", "t.Log(rule.Check(v))", false},
		{"a.go", "if F() != expected {", false},
		{"a.ts", "expect(f()).toBe(1);", true},
		{"a.ts", "expect(f());", false},
		{"a.ts", "expect(true).toBe(true);", false},
		{"a.ts", `import { assert } from "chai";`, false},
		{"a.rs", "assert_eq!(f(), 1);", true},
		{"a.rs", "assert!(true);", false},
		{"a.rs", "let _ = f() == Ok(1);", false},
		{"a.rs", `f().unwrap().expect("a value");`, false},
	} {
		code, _ := source.CodeLines(c.file, c.text)
		finder := &assertionFinder{helpers: map[string]testCode{}, visited: map[string]bool{}}
		finder.addHelpers(code)
		lastLine := strings.Count(c.text, "\n")
		if got := finder.lineAsserts(code, lastLine); got != c.want {
			t.Errorf("got %v, want %v for %s:\n%s", got, c.want, c.file, c.text)
		}
	}
}
