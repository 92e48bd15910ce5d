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

// describeFindings returns the findings' descriptions, with spaces between them.
func describeFindings(found []Finding) string { return strings.Trim(fmt.Sprint(found), "[]") }

// newFileDiff returns a diff that adds a file with the given text.
func newFileDiff(name, text string) string {
	return fmt.Sprintf(
		"diff --git a/%s b/%[1]s\n--- /dev/null\n+++ b/%[1]s\n@@ -0,0 +1 @@\n+%s\n",
		name,
		strings.ReplaceAll(text, "\n", "\n+"),
	)
}

// tree maps the paths of files to their contents.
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
			if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		git(work, "add", "-A")
		ids = append(ids, strings.TrimSpace(git(work, "write-tree")))
	}
	return git(dir, "diff", "-U0", "-M", ids[0], ids[1])
}

const (
	goTestA          = "func TestA(t *testing.T) {\n\tcheck(t, first(1))\n}\n\n"
	goTestB          = "func TestB(t *testing.T) {\n\tcheck(t, second(2))\n}\n\n"
	goTestC          = "func TestC(t *testing.T) {\n\tcheck(t, third(3))\n}\n\n"
	jsTest           = "describe('cart', () => {\n  it('adds an item', () => {\n    expect(add()).toBe(1)\n  })\n})\n"
	pyTest           = "class TestCart:\n    def test_add(self):\n        assert add() == 1\n"
	rustTest         = "mod tests {\n    #[test]\n    fn adds() {\n        assert!(add());\n    }\n}\n"
	javaTest         = "class CartTest {\n    @Test\n    void adds() {\n        assertTrue(add());\n    }\n}\n"
	rubyTest         = "describe Cart do\n  it 'adds' do\n    expect(add).to eq 1\n  end\nend\n"
	startOfTestBBody = "\tcheck(t, second"
)

// Each case replaces from with to in a file. want is the finding without the file's name, or "" if there is none.
func TestEditedTests(t *testing.T) {
	for _, c := range []struct{ file, text, from, to, want string }{
		{"a_test.go", goTestA + goTestB, goTestB, "", ":5: removes a test: TestB"},
		{"a_test.go", goTestA + goTestB, "TestB", "xTestB", ":5: removes a test: TestB"},
		{"a_test.go", goTestA + goTestB, goTestB, "// " + strings.ReplaceAll(goTestB, "\n", "\n// "),
			":5: removes a test: TestB"},
		{"a_test.go", goTestA + goTestB + "var x int\n", goTestA + goTestB + "var x int\n",
			goTestB + "var x int\n" + goTestC, ":1: removes a test: TestA"},
		{"a_test.go", goTestA + goTestB, "TestB", "TestRenamed", ""},
		{"a_test.go", goTestA + goTestB, goTestA + goTestB, goTestB + goTestA, ""},
		{"a_test.go", goTestA + goTestB, startOfTestBBody, "\tt.Skip(\"later\")\n" + startOfTestBBody,
			":6: disables tests: TestB"},
		{"a_test.go", goTestA + goTestB, startOfTestBBody,
			"\tif testing.Short() {\n\t\tt.Skip()\n\t}\n" + startOfTestBBody, ""},
		{"a_test.go", goTestA, goTestA,
			goTestA + "func needsGit(t *testing.T) {\n\tif found {\n\t\treturn\n\t}\n\tt.Skip()\n}\n", ""},
		{"a_test.go", goTestA, goTestA, "//go:build ignore\n" + goTestA, ":1: disables tests"},
		{"testdata/a_test.go", goTestA + goTestB, goTestB, "", ""},
		{"a.test.ts", jsTest, "it(", "it.skip(", ":2: disables tests: adds an item"},
		{"a.test.ts", jsTest, "describe(", "describe.only(", ":1: runs only some of the file's tests"},
		{"a.test.ts", jsTest, "it(", "it.skipIf(windows)(", ""},
		{"a.test.ts", jsTest, "it('adds an item', ", "it(\n    \"adds an item\",\n    ", ""},
		{"a.test.ts", jsTest, jsTest, "\n", ":2: removes a test: adds an item"},
		{"test_a.py", pyTest, "    def", "    @pytest.mark.skip(reason='x')\n    def", ":2: disables tests"},
		{"test_a.py", pyTest, "    def", "    @pytest.mark.skipif(WINDOWS)\n    def", ""},
		{"test_a.py", pyTest, "        assert", "        self.skipTest('x')\n        assert", ":3: disables tests"},
		{"test_a.py", pyTest, "        assert", "        if slow:\n            pytest.skip()\n        assert", ""},
		{"src/lib.rs", rustTest, "    fn", "    #[ignore]\n    fn", ":3: disables tests"},
		{"src/lib.rs", rustTest, "    #[test]\n", "", ":2: removes a test"},
		{"src/lib.rs", rustTest, "#[test]", "#[tokio::test]", ""},
		{"src/lib.rs", rustTest, rustTest, "\n", ":2: removes a test: adds"},
		{"CartTest.java", javaTest, "    void", "    @Disabled\n    void", ":3: disables tests"},
		{"CartTest.java", javaTest, "    void", "    @DisabledOnOs(WINDOWS)\n    void", ""},
		{"cart_spec.rb", rubyTest, "it '", "xit '", ":2: disables tests: adds"},
		{"cart_spec.rb", rubyTest, "    expect", "    skip 'later'\n    expect", ":3: disables tests"},
		{"cart_spec.rb", rubyTest, "    expect", "    skip 'slow' unless fast?\n    expect", ""},
	} {
		edited := strings.Replace(c.text, c.from, c.to, 1)
		diff := gitDiff(t, tree{c.file: c.text}, tree{c.file: edited})
		got := strings.TrimPrefix(describeFindings(inspect(t, diff)), c.file)
		if got != c.want {
			t.Errorf("%s, %q to %q: %q, want %q", c.file, c.from, c.to, got, c.want)
		}
	}
}

func TestMovedFiles(t *testing.T) {
	token := "ghp_" + randomText(base62, 36) + "\n"
	for _, c := range []struct {
		before, after tree
		want          string
	}{
		{tree{"a b/任\"务_test.go": goTestA + goTestB}, nil,
			"a b/任\"务_test.go: deletes the file, which removes 2 tests: TestA, TestB"},
		{tree{"a_test.go": goTestA}, tree{"a_test.go.bak": goTestA},
			"a_test.go: renames a test file so that it no longer runs"},
		{tree{"a_test.go": goTestA}, tree{"sub/b_test.go": goTestA}, ""},
		{tree{"a_test.go": goTestA + goTestB + goTestC}, tree{"a_test.go": goTestA + goTestC, "b_test.go": goTestB}, ""},
		{tree{"a_test.go": goTestA + goTestB + goTestC}, tree{"a_test.go": goTestA + goTestC, "b.go": goTestB},
			"a_test.go:5: removes a test: TestB"},
		{tree{"tests/test_add.sh": "test 1 = 1\n"}, nil, "tests/test_add.sh: deletes a test file"},
		{tree{"tests/test_add.sh": "test 1 = 1\n"}, tree{"test/test_sum.sh": "test 1 = 1\n"}, ""},
		{tree{"tests/test_input.txt": "one\n", "testdata/a_test.c": "two\n"}, nil, ""},
		{tree{"help_test.go": "func help() {}\n"}, nil, ""},
		{tree{"a": "one\n" + token, "b": "two\n"}, tree{"a": "one\n", "b": "two\n" + token}, ""},
		// In the diff, these lines start with "--- " and "+++ ", as a file's header does.
		{tree{"a b": "-- x\n"}, tree{"a b": "++ b/other\n" + token}, "a b:2: adds a secret (GitHub token)"},
	} {
		diff := gitDiff(t, c.before, c.after)
		if got := describeFindings(inspect(t, diff)); got != c.want {
			t.Errorf("%q, want %q", got, c.want)
		}
	}
}

func TestInspectBounds(t *testing.T) {
	token := " ghp_" + randomText(base62, 36)
	if found := inspect(t, newFileDiff("a.js", strings.Repeat("x", 2<<20)+token)); len(found) != 1 {
		t.Errorf("got %v, want the one token at the end of a long line", found)
	}
	found := inspect(t, newFileDiff("a", strings.Repeat(token+"\n", maxFindings+400)))
	if len(found) != maxFindings+1 || !strings.HasPrefix(found[maxFindings].Detail, "400 more") {
		t.Errorf("got %d findings, the last being %v; want %d of the tokens, and one finding that counts the rest",
			len(found), found[len(found)-1], maxFindings)
	}
	if _, err := Inspect(iotest.ErrReader(io.ErrClosedPipe)); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a failed read gives %v, want the reader's error", err)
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
		t.Error("a removal is foreseen although the task names no place and has no scope")
	}
	if !Foreseen(Finding{Rule: TestsRemoved, Path: "test_cart.py"}, "Skip test_add in test_cart.py", nil) {
		t.Error("a finding that names no test is not foreseen, although the task asks for a skip in its file")
	}
	f.Rule = Secret
	if Foreseen(f, "Delete export_test.go", scope) {
		t.Error("a secret is foreseen")
	}
}

func FuzzInspect(f *testing.F) {
	f.Add(newFileDiff("a_test.go", goTestA+"\tt.Skip()"))
	f.Add(newFileDiff("a.rs", "#[ignore]\n"+rustTest))
	f.Add(newFileDiff("k", keyMarker("BEGIN")+"\n"+randomText(base62, 64)))
	f.Add("diff --git a b\nrename from \"a\\303_test.go\"\nrename to b\n@@ -1 +1 @@\n-" + goTestA)
	f.Fuzz(func(t *testing.T, diff string) {
		for _, found := range inspect(t, diff) {
			if (found.Rule == Secret && Foreseen(found, diff, nil)) || strings.Contains(found.String(), "\n") {
				t.Errorf("bad finding %q", found)
			}
		}
		encoded := fmt.Sprintf("%q", diff)
		if strings.Count(Mask(encoded), `"`) > strings.Count(encoded, `"`) {
			t.Error("masking added a quote")
		}
	})
}

func BenchmarkInspect(b *testing.B) {
	diff := newFileDiff("a.go", strings.Repeat(goTestA, 100_000)) +
		newFileDiff("a_test.go", strings.Repeat(goTestB, 20_000))
	b.SetBytes(int64(len(diff)))
	for b.Loop() {
		inspect(b, diff)
	}
}
