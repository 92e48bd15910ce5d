// Package gittest makes scratch git repositories for tests.
package gittest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
)

// Isolate gives the test process a scratch HOME, and returns its path. The git configuration there sets an identity,
// makes "trunk" the default branch, and turns off git's background work. Isolate uses t.Setenv, so the test cannot be
// parallel.
func Isolate(t testing.TB) string {
	t.Helper()
	home := Folder(t)
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "GIT_") || strings.HasPrefix(name, "XDG_") {
			t.Setenv(name, "") // This restores the variable when the test ends.
			_ = os.Unsetenv(name)
		}
	}
	t.Setenv("HOME", home.Path)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	home.Write(".gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = trunk\n"+
		"[gc]\nauto = 0\n[maintenance]\nauto = false\n")
	return home.Path
}

// Dir is a folder whose methods end the test if they fail.
type Dir struct {
	Path string
	t    testing.TB
}

// New isolates the test and returns a repository with one commit, in which README.md says "hello\n".
func New(t testing.TB) Dir {
	t.Helper()
	Isolate(t)
	dir := Folder(t)
	dir.Sh("git init -q && echo hello > README.md && git add . && git commit -qm Start")
	return dir
}

// Folder returns an empty temporary folder, with links in its path resolved.
func Folder(t testing.TB) Dir {
	t.Helper()
	path, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return At(t, path)
}

// At wraps an existing folder.
func At(t testing.TB, path string) Dir { return Dir{Path: path, t: t} }

// Sh runs a script with `sh -e` and returns its standard output, without the last newlines.
func (d Dir) Sh(script string) string {
	d.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Stderr = d.Path, &stderr
	out, err := cmd.Output()
	if err != nil {
		d.t.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimRight(string(out), "\n")
}

// Write writes a file, making its folders.
func (d Dir) Write(name, content string) {
	d.t.Helper()
	path := filepath.Join(d.Path, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		d.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		d.t.Fatal(err)
	}
}

// Read returns a file's content.
func (d Dir) Read(name string) string {
	d.t.Helper()
	data, err := os.ReadFile(filepath.Join(d.Path, name))
	if err != nil {
		d.t.Fatal(err)
	}
	return string(data)
}

// Head returns HEAD's commit.
func (d Dir) Head() core.Commit {
	d.t.Helper()
	return core.Commit(d.Sh("git rev-parse HEAD"))
}

// Commit runs a script, commits all the files and returns the commit.
func (d Dir) Commit(script string) core.Commit {
	d.t.Helper()
	// The script's output goes to standard error, so that standard output holds only the commit's id.
	id := d.Sh("(\n" + script + "\n) >&2\ngit add -A\ngit commit -q --allow-empty -m Change\ngit rev-parse HEAD")
	return core.Commit(id)
}
