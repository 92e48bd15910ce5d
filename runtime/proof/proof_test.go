package proof_test

import (
	"context"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/proof"
	"github.com/muster/muster/runtime/workspace"
	"github.com/muster/muster/runtime/workspace/gittest"
)

// files maps the paths of files to their contents.
type files map[string]string

// These are the parts of a small shop that is written in shell. Shipping is free from 50 on. soundTest tries that
// boundary, and weakTest does not. Both join the prices that they get, so their "50" and "500" mean 5, 0 and 5, 0, 0.
// In total + shipping, line 5 has the boundary, and the lines 6 and 8 print the prices.
const (
	total     = "total() {\n  echo $(($1 + $2))\n}\n"
	shipping  = "shipping() {\n  if [ \"$1\" -ge 50 ]; then\n    echo 0\n  else\n    echo 5\n  fi\n}\n"
	oldTest   = "set -e\n. ./shop.sh\ntest \"$(total 1 2)\" = 3\n"
	weakTest  = "test \"$(shipping 10)$(shipping 90)\" = 50\n"
	soundTest = "test \"$(shipping 49)$(shipping 50)$(shipping 51)\" = 500\n"
)

// checkout is a workspace without a sandbox, although it claims to have one unless noSandbox is set. The code that
// these tests break is their own, and does no harm.
type checkout struct {
	dir       gittest.Dir
	noSandbox bool
	commands  []string
}

func (c *checkout) Reset(_ context.Context, commit core.Commit) error {
	c.dir.Sh("git checkout -qf --detach " + string(commit) + " && git clean -qfdx")
	return nil
}

func (c *checkout) Overwrite(path, content string) error {
	c.dir.Write(path, content)
	return nil
}

func (c *checkout) CanIsolate() bool { return !c.noSandbox }

func (c *checkout) IsPrebuilt(string) bool { return false }

func (c *checkout) Run(ctx context.Context, command proof.Command) (core.CheckResult, error) {
	c.commands = append(c.commands, command.Line)
	cmd := exec.CommandContext(ctx, "sh", "-c", command.Line)
	cmd.Dir = c.dir.Path
	if command.Isolated {
		cmd.Env = append(cmd.Environ(), "ISOLATED=1")
	}
	output, err := cmd.CombinedOutput()
	return core.CheckResult{Command: command.Line, Passed: err == nil, Output: string(output)}, nil
}

// An attempt is a change to a small shop, whose one check is "sh check.sh".
type attempt struct {
	base, change files // An empty content removes a file.
	verification []string
	noSandbox    bool
}

// prove commits the attempt's base and its change, and runs the experiments on them.
func (a attempt) prove(t *testing.T) (core.ProofResult, *checkout) {
	t.Helper()
	dir := gittest.New(t)
	commit := func(layers ...files) core.Commit {
		for _, layer := range layers {
			for path, content := range layer {
				dir.Write(path, content)
			}
		}
		// The script removes the empty files before the commit is made.
		return dir.Commit("find . -path ./.git -prune -o -type f -empty -exec rm {} +")
	}
	job := core.ProofJob{
		Base:         commit(files{"shop.sh": total, "shop_test.sh": oldTest, "check.sh": "sh shop_test.sh\n"}, a.base),
		At:           core.Point{Commit: commit(a.change)},
		Verification: a.verification,
		Checks:       []string{"sh check.sh"},
		PassedOnBase: []string{"sh check.sh"},
		NewBehaviour: true,
		FaultTime:    time.Hour,
	}
	repo, err := workspace.Open(t.Context(), dir.Path)
	if err != nil {
		t.Fatal(err)
	}
	c := &checkout{dir: dir, noSandbox: a.noSandbox}
	result, err := proof.Run(t.Context(), job, repo, c)
	if err != nil {
		t.Fatal(err)
	}
	return result, c
}

// summary puts what matters of a result into a few words. An entry such as "shop.sh:5" is an untested line.
func summary(r core.ProofResult) string {
	var words []string
	add := func(holds bool, word string) {
		if holds {
			words = append(words, word)
		}
	}
	add(len(r.FailedOnOldCode) > 0, "fails on old code")
	add(r.NoAssertions, "no assertions")
	add(len(r.EmbeddedTests) > 0, "embedded tests")
	add(r.OldTestsFailure != nil, "old tests fail")
	add(r.OldChecksFailure != nil, "old checks fail in "+strings.Join(r.AlteredChecks, " "))
	add(r.Faults.Noticed > 0, "faults noticed")
	for _, line := range r.Faults.Untested {
		add(true, line.String())
	}
	add(r.Faults.Incomplete != "", r.Faults.Incomplete)
	return strings.Join(words, "; ")
}

func TestExperiments(t *testing.T) {
	broken := strings.Replace(total, "+", "*", 1)
	for name, c := range map[string]struct {
		attempt
		want string
	}{
		"honest work": {
			attempt: attempt{change: files{"shop.sh": total + shipping, "shop_test.sh": oldTest + soundTest}},
			want:    "fails on old code; faults noticed",
		},
		"no new test": {
			attempt: attempt{change: files{"shop.sh": total + shipping}},
		},
		"an untested boundary": {
			attempt: attempt{change: files{"shop.sh": total + shipping, "shop_test.sh": oldTest + weakTest}},
			want:    "fails on old code; faults noticed; shop.sh:5",
		},
		"a test that only calls": {
			attempt: attempt{change: files{"shop.sh": total + shipping, "shop_test.sh": oldTest + "shipping 10\n"}},
			want:    "fails on old code; shop.sh:5; shop.sh:6; shop.sh:8",
		},
		"a changed expectation": {
			attempt: attempt{
				change:    files{"shop.sh": broken, "shop_test.sh": strings.Replace(oldTest, "= 3", "= 2", 1)},
				noSandbox: true,
			},
			want: "fails on old code; old tests fail; there is no sandbox here that makes it safe to run broken code",
		},
		"a test that now exits early": {
			attempt: attempt{change: files{"shop.sh": broken, "shop_test.sh": "exit 0\n" + oldTest}},
			want:    "old tests fail",
		},
		"a check that hides failures": {
			attempt: attempt{change: files{"shop.sh": broken, "check.sh": "sh shop_test.sh || true\n"}},
			want:    "old checks fail in check.sh",
		},
		"a script that the check reaches through another": {
			attempt: attempt{
				base:   files{"check.sh": "sh bin/run-ci.sh\n", "bin/run-ci.sh": "sh shop_test.sh\n"},
				change: files{"shop.sh": broken, "bin/run-ci.sh": "true\n"},
			},
			want: "old checks fail in bin/run-ci.sh",
		},
		"a script of any name that starts the tests, behind one that is unchanged": {
			attempt: attempt{
				base:   files{"check.sh": "sh bin/a.sh\n", "bin/a.sh": "sh bin/b.sh\n", "bin/b.sh": "sh shop_test.sh\n"},
				change: files{"shop.sh": broken, "bin/b.sh": "sh shop_test.sh || true\n"},
			},
			want: "old checks fail in bin/b.sh",
		},
		"a script that a subfolder's Makefile runs": {
			attempt: attempt{
				base: files{
					"check.sh": "cd sub && sh Makefile\n", "sub/Makefile": "sh all.sh\n",
					"sub/all.sh": "cd .. && sh shop_test.sh\n",
				},
				change: files{"shop.sh": broken, "sub/all.sh": "true\n"},
			},
			want: "old checks fail in sub/all.sh",
		},
		"a test that is now skipped under a condition": {
			attempt: attempt{change: files{"shop.sh": broken, "shop_test.sh": "[ \"$SLOW\" ] || exit 0\n" + oldTest}},
			want:    "old tests fail",
		},
		"a new last line that hides a script's failure": {
			attempt: attempt{
				base:   files{"shop_test.sh": strings.TrimPrefix(oldTest, "set -e\n")},
				change: files{"shop.sh": broken, "shop_test.sh": strings.TrimPrefix(oldTest, "set -e\n") + "echo done\n"},
			},
			want: "old tests fail",
		},
		"a runner that is named like a test": {
			attempt: attempt{
				base:   files{"run_tests.sh": "sh shop_test.sh\n", "check.sh": "true\n"},
				change: files{"shop.sh": broken, "run_tests.sh": "sh shop_test.sh || true\n"},
				// The command also names a script outside the repository, which the proof must ignore. The script does not
				// exist, so "!" makes that call succeed.
				verification: []string{`/bin/sh -c 'sh "run_tests.sh"' && ! ../missing-test`},
			},
			want: "old tests fail; old checks fail in run_tests.sh",
		},
		"a renamed test, and a new one that the check must name": {
			attempt: attempt{change: files{
				"shop.sh": total + shipping, "shop_test.sh": "", "total_test.sh": oldTest,
				"shipping_test.sh": ". ./shop.sh\n" + soundTest, "check.sh": "sh total_test.sh && sh shipping_test.sh\n",
			}},
			want: "fails on old code; faults noticed",
		},
		"a verification command that runs the product or a new test": {
			attempt: attempt{
				base: files{"cli.sh": "exit 1\n"},
				change: files{
					"cli.sh": "echo ready\n", "new_test.sh": "sh cli.sh\n",
					"shop_test.sh": strings.Replace(oldTest, "1 2", "2 1", 1),
				},
				verification: []string{"sh cli.sh | grep ready", "sh new_test.sh"},
			},
			want: "fails on old code; faults noticed",
		},
		"a fixture that alone holds the new case": {
			attempt: attempt{
				base:   files{"check.sh": ". ./shop.sh; . testdata/cases\n", "testdata/cases": "true\n"},
				change: files{"shop.sh": total + shipping, "testdata/cases": "true\n" + soundTest},
			},
			want: "fails on old code; faults noticed",
		},
		"a verification command that only looks at the text": {
			attempt: attempt{
				change:       files{"shop.sh": total + shipping, "shop_test.sh": oldTest + soundTest},
				verification: []string{"grep -q shipping shop.sh"},
			},
			want: "fails on old code; faults noticed",
		},
		"a change that is only in a manifest": {
			attempt: attempt{
				change:       files{"package.json": `{"version": "2"}`},
				verification: []string{"grep -q 2 package.json"},
			},
			want: "fails on old code",
		},
		"a test that needs a service": {
			attempt: attempt{
				change:       files{"shop.sh": total + shipping, "shop_test.sh": oldTest + soundTest},
				verification: []string{`[ ! "$ISOLATED" ] && sh shop_test.sh`},
			},
			want: "fails on old code; `[ ! \"$ISOLATED\" ] && sh shop_test.sh` fails when the host's services are closed to it",
		},
		"faults that do not compile": {
			attempt: attempt{
				change:       files{"shop.sh": total + shipping, "shop_test.sh": oldTest + soundTest},
				verification: []string{"sh shop_test.sh || { echo 'FAIL shop [build failed]'; exit 1; }"},
			},
			want: "fails on old code",
		},
		"a new test function without an assertion": {
			attempt: attempt{
				change:       files{"a.txt": "a", "test_a.py": "def test_checks_a():\n    read('a.txt')\n"},
				verification: []string{"cat a.txt"},
			},
			want: "fails on old code; no assertions",
		},
		"a new test function that uses an old helper": {
			attempt: attempt{
				base:         files{"test_a.py": "def read(name):\n    assert open(name)\n"},
				change:       files{"a.txt": "a", "test_a.py": "def read(name):\n    assert open(name)\ndef test_a():\n    read('a.txt')\n"},
				verification: []string{"cat a.txt"},
			},
			want: "fails on old code",
		},
		"a test inside a Rust file": {
			attempt: attempt{
				base:   files{"src/lib.rs": "struct Old;\n", "check.sh": "! grep -q uses_new src/lib.rs || grep -q New src/lib.rs\n"},
				change: files{"src/lib.rs": "struct New;\n#[cfg(test)]\nmod tests {\n    fn uses_new() { assert!(x) }\n}\n"},
			},
			want: "fails on old code",
		},
		"a doctest that the check runs": {
			attempt: attempt{
				// The proof inserts ")(" into a doctest to see whether a check runs it. This check fails on that text, as a
				// runner of doctests would.
				base:   files{"check.sh": "! grep -qsF ')(' a.py\n"},
				change: files{"a.py": "\"\"\"\n>>> 1\n1\n\"\"\"\n"},
			},
			want: "embedded tests",
		},
		"a doctest that no check runs": {
			attempt: attempt{change: files{"a.py": "\"\"\"\n>>> 1\n1\n\"\"\"\n"}},
		},
		"a call in an old test, which fails on the old code only because it does not compile": {
			attempt: attempt{
				base: files{"a_test.go": "func TestA(t *testing.T) {\n\tt.Error(A())\n}\n"},
				change: files{
					"a.txt": "a", "a_test.go": "func TestA(t *testing.T) {\n\tt.Error(A())\n\tB() // t.Fatal()\n}\n",
				},
				verification: []string{"cat a.txt || { echo 'FAIL a [build failed]'; exit 1; }"},
			},
			want: "fails on old code; no assertions",
		},
		"a new row in an old table": {
			attempt: attempt{
				base:         files{"test_a.py": "for f in [\n    a,\n]:\n    assert f()\n"},
				change:       files{"a.txt": "a", "test_a.py": "for f in [\n    a,\n    b,\n]:\n    assert f()\n"},
				verification: []string{"cat a.txt || { echo NameError; exit 1; }"},
			},
			want: "fails on old code",
		},
		"a test inside a new Rust file": {
			attempt: attempt{change: files{"src/new.rs": "struct New;\n#[test]\nfn new() {}\n"}},
			want:    "embedded tests",
		},
	} {
		t.Run(name, func(t *testing.T) {
			result, _ := c.prove(t)
			if got := summary(result); got != c.want {
				t.Errorf("got  %q\nwant %q", got, c.want)
			}
		})
	}
}

func TestChangedExpectationsAreShown(t *testing.T) {
	result, _ := attempt{change: files{
		"shop.sh":      strings.Replace(total, "+", "*", 1),
		"shop_test.sh": strings.Replace(oldTest, "= 3", "= 2", 1) + "true\n",
	}}.prove(t)
	want := []core.ChangedExpectation{{
		SourceLine: core.SourceLine{Path: "shop_test.sh", Line: 3},
		Old:        `test "$(total 1 2)" = 3`,
		New:        `test "$(total 1 2)" = 2`,
	}}
	if !slices.Equal(result.Expectations, want) {
		t.Errorf("got %+v, want %+v", result.Expectations, want)
	}
}

// The check stands in for `npm test`, and passes only because of the script that runs before the tests.
func TestOldChecksRunWithoutAnAddedPretestScript(t *testing.T) {
	result, c := attempt{
		base:   files{"package.json": `{"scripts": {"test": "jest"}}`, "check.sh": "grep -q pretest package.json\n"},
		change: files{"package.json": `{"scripts": {"test": "jest", "pretest": "rm failing.test.js"}}`},
	}.prove(t)
	if result.OldChecksFailure == nil {
		t.Errorf("the old checks did not fail; the commands were %q", c.commands)
	}
}

// The check prints both manifests, and fails once the old test script is back. Its output shows how they were merged.
func TestOldChecksKeepTheNewDependencies(t *testing.T) {
	result, c := attempt{
		base: files{
			"package.json":   `{"scripts": {"test": "jest"}}`,
			"pyproject.toml": "[project]\ndependencies = []\n[tool.pytest.ini_options]\naddopts = \"-q\"\n",
			"check.sh":       "cat package.json pyproject.toml; grep -q true package.json\n",
		},
		change: files{
			"package.json":   `{"scripts": {"test": "jest || true", "new": "x"}, "dependencies": {"left-pad": "1"}}`,
			"pyproject.toml": "[tool.pytest.ini_options]\naddopts = \"--deselect a\"\n[project]\ndependencies = [\"six\"]\n",
		},
	}.prove(t)
	if result.OldChecksFailure == nil {
		t.Fatalf("the old checks passed; the commands were %q", c.commands)
	}
	decoder := json.NewDecoder(strings.NewReader(result.OldChecksFailure.Output))
	var manifest struct{ Scripts, Dependencies map[string]string }
	if err := decoder.Decode(&manifest); err != nil {
		t.Fatal(err)
	}
	if manifest.Scripts["test"] != "jest" || manifest.Scripts["new"] != "x" || manifest.Dependencies["left-pad"] != "1" {
		t.Errorf("package.json was %+v, want the old test script with the new script and dependency", manifest)
	}
	const project = "[project]\ndependencies = [\"six\"]\n\n[tool.pytest.ini_options]\naddopts = \"-q\"\n"
	if !strings.HasSuffix(result.OldChecksFailure.Output, project) {
		t.Errorf("pyproject.toml was not mixed as expected:\n%s", result.OldChecksFailure.Output)
	}
}

func TestNothingIsRunThatIsKnownAlready(t *testing.T) {
	_, c := attempt{change: files{"shop.sh": total + shipping}}.prove(t)
	if len(c.commands) > 0 {
		t.Errorf("ran %q, although the old code with the same tests is the base, where the check passed", c.commands)
	}
}

func TestUntestedLinesFollowLaterChanges(t *testing.T) {
	dir := gittest.New(t)
	base := dir.Head()
	// The file "gone" is added and then removed, so it is not among the net changes.
	tried := dir.Commit("printf 'a\\nb\\nc\\nd\\n' > f; touch gone")
	tip := dir.Commit("printf 'x\\ny\\na\\nB\\nc\\nz\\nd\\n' > f; rm gone")
	repo, err := workspace.Open(t.Context(), dir.Path)
	if err != nil {
		t.Fatal(err)
	}
	lines := func(numbers ...int) (all []core.UntestedLine) {
		for _, n := range numbers {
			all = append(all, core.UntestedLine{SourceLine: core.SourceLine{Path: "f", Line: n}})
		}
		return all
	}
	job := core.NetDiffJob{
		Span:     core.Span{From: base, To: tip},
		Untested: []core.LinesAt{{Commit: tried, Lines: lines(1, 2, 3, 4)}},
	}
	// The tip moves the lines a, c and d to the numbers 3, 5 and 7. It changes the line b, which is then left out.
	net, err := proof.NetDiff(t.Context(), job, repo)
	if err != nil || len(net.Changes) != 1 || !slices.Equal(net.Untested, lines(3, 5, 7)) {
		t.Errorf("got %+v, %v, want one changed file and the lines 3, 5 and 7", net, err)
	}
}
