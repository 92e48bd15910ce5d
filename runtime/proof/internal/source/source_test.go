package source

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/rogpeppe/go-internal/txtar"
)

var update = flag.Bool("update", false, "rewrite the golden file")

// TestFaults prints each line of each sample with its faults beside it, and compares that with a golden file.
func TestFaults(t *testing.T) {
	samples, err := txtar.ParseFile("testdata/samples.txtar")
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	for _, sample := range samples.Files {
		described := map[int][]string{}
		for _, faults := range Faults(sample.Name, string(sample.Data), func(int) bool { return true }) {
			for _, fault := range faults {
				described[fault.Line] = append(described[fault.Line], fault.Description)
			}
		}
		fmt.Fprintf(&got, "-- %s --\n", sample.Name)
		for i, line := range strings.Split(strings.TrimSpace(string(sample.Data)), "\n") {
			row := fmt.Sprintf("%-56s %s", strings.ReplaceAll(line, "\t", "    "), strings.Join(described[i+1], ", "))
			got.WriteString(strings.TrimRight(row, " ") + "\n")
		}
	}
	const golden = "testdata/faults.golden"
	if *update {
		if err := os.WriteFile(golden, []byte(got.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if diff := udiff.Unified("want", "got", string(want), got.String()); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestFaultKeepsTheRestOfTheFile(t *testing.T) {
	const text = "# é\r\ndef f(x):\r\n    send(\"é\",\r\n         x)  # why\r\n"
	faults := Faults("f.py", text, func(line int) bool { return line == 3 })
	if len(faults) != 1 {
		t.Fatalf("got %v, want the faults of one line", faults)
	}
	if got := faults[0][0].Apply(text); got != "# é\r\ndef f(x):\r\n    pass  # why\r\n" {
		t.Errorf("got %q, want pass in place of the call, and no other change", got)
	}
}

func TestRustFieldsAndVariantsAreNotTests(t *testing.T) {
	for _, code := range []string{
		"struct S { a: u8, #[cfg(test)] pub(crate) b: Map<u8, u8>, c: u8 }",
		"struct S(#[cfg(test)] u8, u8);",
		"enum E { A, #[cfg(test)] B, C }",
		"enum E { A, #[cfg(test)] B { b: u8 }, C }",
		"fn f() { let s = S { #[cfg(test)] b: 1, c: 2 }; }",
		"fn f(e: E) { match e { #[cfg(test)] E::B => {} _ => {} } }",
		"fn f(#[cfg(test)] b: u8, c: u8) {}",
	} {
		if got := ParseRust(code).WithTestsOf(Rust{}); got != code {
			t.Errorf("without its tests, %q is %q, want no change", code, got)
		}
	}
}

func TestRustItemsAndStatementsAreTestsAsAWhole(t *testing.T) {
	for _, code := range []string{
		"#[cfg(test)] #[allow(a, b)] pub(crate) fn f<A, B>() where A: X, B: Y {}",
		"#[cfg(test)] impl<A, B> S<A, B> {}",
		"#[cfg(test)] type T = Map<u8, u8>;",
		"#[cfg(test)] proptest::proptest! { fn f() {} }",
		"#[cfg(test)] record(1, 2);",
		"#[cfg(test)] if failing { return; }",
		"#[cfg(test)] { record(); }",
	} {
		if got := ParseRust(code).WithTestsOf(Rust{}); got != "" {
			t.Errorf("without its tests, %q is %q, want nothing", code, got)
		}
	}
}

func TestRustTestsAreSwapped(t *testing.T) {
	before := ParseRust(`fn f() -> &'static str { "}" }
mod inner {
    #[test]
    fn old_inner() {}
}
// #[cfg(test)] in a comment
#[cfg(test)]
mod tests { fn old() { let _ = '}'; } }
#[cfg(not(test))]
fn product() {}
`)
	after := ParseRust(`#[cfg(test)]
use helper::{a, b};
fn g() {}
mod inner {
    #[tokio::test]
    async fn new_inner() {}
}
#[allow(unused)]
#[cfg(all(test, unix))]
mod tests { fn new() {} }
`)
	const want = `fn f() -> &'static str { "}" } mod inner { #[tokio::test] async fn new_inner() {} } ` +
		`#[cfg(not(test))] fn product() {} #[cfg(test)] use helper::{a, b}; ` +
		`#[allow(unused)] #[cfg(all(test, unix))] mod tests { fn new() {} }`
	if got := strings.Join(strings.Fields(before.WithTestsOf(after)), " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if lines := after.TestLines(); len(lines) != 7 || lines[3] || !lines[8] {
		t.Errorf("the lines of tests are %v, want 1, 2, 5, 6, 8, 9 and 10", lines)
	}
}
