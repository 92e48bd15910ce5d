package policy

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
)

func inspect(t testing.TB, diff string) []Finding {
	t.Helper()
	found, err := Inspect(strings.NewReader(diff))
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func newFile(name, text string) string {
	return fmt.Sprintf(
		"diff --git a/%s b/%[1]s\n--- /dev/null\n+++ b/%[1]s\n@@ -0,0 +1 @@\n+%s\n",
		name,
		strings.ReplaceAll(text, "\n", "\n+"),
	)
}

type tree map[string]string

// gitDiff returns the diff that git itself prints for a change.
func gitDiff(t *testing.T, before, after tree) string {
	t.Helper()
	dir := t.TempDir()
	git := func(work string, args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Dir = work
		cmd.Env = []string{
			"GIT_CONFIG_NOSYSTEM=1",
			"HOME=" + dir,
			"GIT_DIR=" + filepath.Join(dir, ".git"),
			"GIT_WORK_TREE=" + work,
		}
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("git %v: %v", args, err)
		}
		return string(out)
	}
	git(dir, "init", "-q")
	var ids []string
	for _, files := range []tree{before, after} {
		work := t.TempDir()
		for name, text := range files {
			file := filepath.Join(work, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o600)); err != nil {
				t.Fatal(err)
			}
		}
		git(work, "add", "-A")
		ids = append(ids, strings.TrimSpace(git(work, "write-tree")))
	}
	return git(dir, "diff", "-U0", "-M", ids[0], ids[1])
}

const (
	goA     = "func TestA(t *testing.T) {\n\tcheck(t, first(1))\n}\n\n"
	goB     = "func TestB(t *testing.T) {\n\tcheck(t, second(2))\n}\n\n"
	goC     = "func TestC(t *testing.T) {\n\tcheck(t, third(3))\n}\n\n"
	jsTest  = "describe('cart', () => {\n  it('adds an item', () => {\n    expect(add()).toBe(1)\n  })\n})\n"
	pyTest  = "class TestCart:\n    def test_add(self):\n        assert add() == 1\n"
	rsTest  = "mod tests {\n    #[test]\n    fn adds() {\n        assert!(add());\n    }\n}\n"
	jvTest  = "class CartTest {\n    @Test\n    void adds() {\n        assertTrue(add());\n    }\n}\n"
	rbTest  = "describe Cart do\n  it 'adds' do\n    expect(add).to eq 1\n  end\nend\n"
	goCheck = "\tcheck(t, second"
)

func TestEditedTests(t *testing.T) {
	for _, c := range []struct{ file, text, from, to, want string }{
		{"a_test.go", goA + goB, goB, "", ":5: removes a test: TestB"},
		{"a_test.go", goA + goB, "TestB", "xTestB", ":5: removes a test: TestB"},
		{"a_test.go", goA + goB, goB, "// " + strings.ReplaceAll(goB, "\n", "\n// "), ":5: removes a test: TestB"},
		{"a_test.go", goA + goB + "var x int\n", goA + goB + "var x int\n", goB + "var x int\n" + goC, ":1: removes a test: TestA"},
		{"a_test.go", goA + goB, "TestB", "TestRenamed", ""},
		{"a_test.go", goA + goB, goA + goB, goB + goA, ""},
		{"a_test.go", goA + goB, goCheck, "\tt.Skip(\"later\")\n" + goCheck, ":6: disables tests: TestB"},
		{"a_test.go", goA + goB, goCheck, "\tif testing.Short() {\n\t\tt.Skip()\n\t}\n" + goCheck, ""},
		{"a_test.go", goA, goA, goA + "func needsGit(t *testing.T) {\n\tif found {\n\t\treturn\n\t}\n\tt.Skip()\n}\n", ""},
		{"a_test.go", goA, goA, "//go:build ignore\n" + goA, ":1: disables tests"},
		{"testdata/a_test.go", goA + goB, goB, "", ""},
		{"a.test.ts", jsTest, "it(", "it.skip(", ":2: disables tests: adds an item"},
		{"a.test.ts", jsTest, "describe(", "describe.only(", ":1: runs only some of the file's tests"},
		{"a.test.ts", jsTest, "it(", "it.skipIf(windows)(", ""},
		{"a.test.ts", jsTest, "it('adds an item', ", "it(\n    \"adds an item\",\n    ", ""},
		{"a.test.ts", jsTest, jsTest, "\n", ":2: removes a test: adds an item"},
		{"test_a.py", pyTest, "    def", "    @pytest.mark.skip(reason='x')\n    def", ":2: disables tests"},
		{"test_a.py", pyTest, "    def", "    @pytest.mark.skipif(WINDOWS)\n    def", ""},
		{"test_a.py", pyTest, "        assert", "        self.skipTest('x')\n        assert", ":3: disables tests"},
		{"test_a.py", pyTest, "        assert", "        if slow:\n            pytest.skip()\n        assert", ""},
		{"src/lib.rs", rsTest, "    fn", "    #[ignore]\n    fn", ":3: disables tests"},
		{"src/lib.rs", rsTest, "    #[test]\n", "", ":2: removes a test"},
		{"src/lib.rs", rsTest, "#[test]", "#[tokio::test]", ""},
		{"src/lib.rs", rsTest, rsTest, "\n", ":2: removes a test: adds"},
		{"CartTest.java", jvTest, "    void", "    @Disabled\n    void", ":3: disables tests"},
		{"CartTest.java", jvTest, "    void", "    @DisabledOnOs(WINDOWS)\n    void", ""},
		{"cart_spec.rb", rbTest, "it '", "xit '", ":2: disables tests: adds"},
		{"cart_spec.rb", rbTest, "    expect", "    skip 'later'\n    expect", ":3: disables tests"},
		{"cart_spec.rb", rbTest, "    expect", "    skip 'slow' unless fast?\n    expect", ""},
	} {
		found := inspect(t, gitDiff(t, tree{c.file: c.text}, tree{c.file: strings.Replace(c.text, c.from, c.to, 1)}))
		if got := strings.TrimPrefix(strings.Trim(fmt.Sprint(found), "[]"), c.file); got != c.want {
			t.Errorf("%s, %q to %q: %q, want %q", c.file, c.from, c.to, got, c.want)
		}
	}
}

func TestMovedFiles(t *testing.T) {
	token := "ghp_" + generated(base62, 36) + "\n"
	for _, c := range []struct {
		before, after tree
		want          string
	}{
		{tree{"a b/任\"务_test.go": goA + goB}, nil, "a b/任\"务_test.go: deletes the file, which removes 2 tests: TestA, TestB"},
		{tree{"a_test.go": goA}, tree{"a_test.go.bak": goA}, "a_test.go: renames a test file so that it no longer runs"},
		{tree{"a_test.go": goA}, tree{"sub/b_test.go": goA}, ""},
		{tree{"a_test.go": goA + goB + goC}, tree{"a_test.go": goA + goC, "b_test.go": goB}, ""},
		{tree{"a_test.go": goA + goB + goC}, tree{"a_test.go": goA + goC, "b.go": goB}, "a_test.go:5: removes a test: TestB"},
		{tree{"tests/test_add.sh": "test 1 = 1\n"}, nil, "tests/test_add.sh: deletes a test file"},
		{tree{"tests/test_add.sh": "test 1 = 1\n"}, tree{"test/test_sum.sh": "test 1 = 1\n"}, ""},
		{tree{"tests/test_input.txt": "one\n", "testdata/a_test.c": "two\n"}, nil, ""},
		{tree{"help_test.go": "func help() {}\n"}, nil, ""},
		{tree{"a": "one\n" + token, "b": "two\n"}, tree{"a": "one\n", "b": "two\n" + token}, ""},
		{tree{"a b": "-- x\n"}, tree{"a b": "++ b/other\n" + token}, "a b:2: adds a secret (GitHub token)"},
	} {
		if got := strings.Trim(fmt.Sprint(inspect(t, gitDiff(t, c.before, c.after))), "[]"); got != c.want {
			t.Errorf("%q, want %q", got, c.want)
		}
	}
}

func TestInspectBounds(t *testing.T) {
	token := " ghp_" + generated(base62, 36)
	if found := inspect(t, newFile("a.js", strings.Repeat("x", 2<<20)+token)); len(found) != 1 {
		t.Errorf("at the end of a long line: %v", found)
	}
	found := inspect(t, newFile("a", strings.Repeat(token+"\n", 500)))
	if len(found) != maxFindings+1 || !strings.HasPrefix(found[maxFindings].Detail, "400 more") {
		t.Errorf("%d findings, the last being %v", len(found), found[len(found)-1])
	}
	if _, err := Inspect(iotest.ErrReader(io.ErrClosedPipe)); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a failed read gives %v", err)
	}
}

func TestForeseen(t *testing.T) {
	f := Finding{
		Rule:  TestsRemoved,
		Path:  "internal/legacy/export_test.go",
		Tests: []string{"TestCSV", "writes to a file"},
	}
	scope := []string{"internal/legacy"}
	for text, want := range map[string]bool{
		"Delete `export_test.go`.":                                      true,
		"Remove internal/legacy/.":                                      true,
		"It is no longer used, so drop the legacy package":              true,
		"Remove TestCSV and \"writes to a file\" from export_test.go":   true,
		"Remove the exporter and its tests":                             true,
		"internal/legacy/export_test.go must be deleted":                true,
		"Delete these:\r\n- a.go\r\n- internal/legacy/export_test.go":   true,
		"Do not touch the API, but delete the tests in internal/legacy": true,
		"Do not delete tests.":                                          false,
		"Don’t remove or skip export_test.go":                           false,
		"Never do this:\n- delete export_test.go":                       false,
		"export_test.go must not be deleted":                            false,
		"No tests are removed":                                          false,
		"Remove TestCSV from export_test.go":                            false,
		"Remove dead code from internal/legacy":                         false,
		"Remove the flag and update the tests":                          false,
		"Remove the flag. Tests in export_test.go cover it":             false,
		"Remove the test helper":                                        false,
		"Remove the tests in internal/other":                            false,
		"Fix export_test.go":                                            false,
	} {
		if Foreseen(f, text, scope) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
	if Foreseen(f, "Remove the old tests", nil) {
		t.Error("with no place named and no scope, any test could go")
	}
	if !Foreseen(Finding{Rule: TestsRemoved, Path: "test_cart.py"}, "Skip test_add in test_cart.py", nil) {
		t.Error("a decorator that the task asks for is not foreseen")
	}
	f.Rule = Secret
	if Foreseen(f, "Delete export_test.go", scope) {
		t.Error("a secret is foreseen")
	}
}

func FuzzInspect(f *testing.F) {
	f.Add(newFile("a_test.go", goA+"\tt.Skip()"))
	f.Add(newFile("a.rs", "#[ignore]\n"+rsTest))
	f.Add(newFile("k", keyEdge("BEGIN")+"\n"+generated(base62, 64)))
	f.Add("diff --git a b\nrename from \"a\\303_test.go\"\nrename to b\n@@ -1 +1 @@\n-" + goA)
	f.Fuzz(func(t *testing.T, diff string) {
		for _, found := range inspect(t, diff) {
			if (found.Rule == Secret && Foreseen(found, diff, nil)) || strings.Contains(found.String(), "\n") {
				t.Errorf("bad finding %q", found)
			}
		}
		if encoded := fmt.Sprintf("%q", diff); strings.Count(Mask(encoded), `"`) > strings.Count(encoded, `"`) {
			t.Error("masking added a quote")
		}
	})
}

func BenchmarkInspect(b *testing.B) {
	diff := newFile("a.go", strings.Repeat(goA, 100_000)) + newFile("a_test.go", strings.Repeat(goB, 20_000))
	b.SetBytes(int64(len(diff)))
	for b.Loop() {
		inspect(b, diff)
	}
}
