package workspace_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
	"github.com/muster/muster/runtime/workspace/gittest"
)

const trace core.TraceID = "0123456789abcdef0123456789abcdef"

// These are the values of the last argument of Repo.Start. A dirty start includes the user's uncommitted work.
const (
	cleanStart = false
	dirtyStart = true
)

// subtestName returns the name of a case that is run with both a clean and a dirty start.
func subtestName(name string, dirty bool) string {
	if dirty {
		return name + ", dirty"
	}
	return name
}

// noon is the time of the commits that the tests merge.
var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// must and check panic, which fails the test with the line of the call.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %#v\nwant %#v", got, want)
	}
}

// fixture is a user's checkout with a pool.
type fixture struct {
	gittest.Dir
	t     testing.TB
	repo  *workspace.Repo
	pool  *workspace.Pool
	state string // state is the pool's folder.
	epoch int    // epoch counts the calls of slot, so that each one replaces the slot's files.
}

// newFixture runs script in a fresh repository and opens the folder in which the script ends.
func newFixture(t testing.TB, script string) *fixture {
	t.Helper()
	// The command ":" keeps the braces valid if script is empty. Only pwd prints to standard output.
	dir := gittest.New(t).Sh("{\n:\n" + script + "\n} >&2; pwd -P")
	f := &fixture{t: t, repo: must(workspace.Open(t.Context(), dir)), state: gittest.Folder(t).Path}
	f.Dir = gittest.At(t, f.repo.Root())
	f.pool = must(workspace.OpenPool(f.repo, f.state))
	return f
}

// slot releases the fixture's slot of a kind, acquires it again, and fills it with the files of a commit.
func (f *fixture) slot(kind workspace.Kind, at core.Commit) (*workspace.Slot, gittest.Dir) {
	check(must(f.pool.Acquire(kind, "owner")).Release())
	slot := must(f.pool.Acquire(kind, "owner"))
	f.epoch++
	check(slot.Sync(f.t.Context(), at, at, fmt.Sprint(f.epoch)))
	return slot, gittest.At(f.t, slot.Dir)
}

// attempt returns the commit that an agent makes by running script on top of parent.
func (f *fixture) attempt(parent core.Commit, script string) core.Commit {
	f.t.Helper()
	slot, dir := f.slot(workspace.ForAgent, parent)
	dir.Sh(script)
	return must(slot.Snapshot(f.t.Context(), parent, "Work")).Commit
}

// show returns the content of a file at a commit.
func (f *fixture) show(commit core.Commit, path string) string {
	return string(must(f.repo.ReadFile(f.t.Context(), commit, path)))
}

// changed lists the files that differ between two commits, in the form "[a:added d:deleted m:modified]".
func (f *fixture) changed(from, to core.Commit) string {
	var names []string
	command := fmt.Sprintf("git -C '%s' diff-tree -r --name-status %s %s", f.repo.CommonDir(), from, to)
	for line := range strings.Lines(f.Sh(command)) {
		status, path, _ := strings.Cut(strings.TrimSpace(line), "\t")
		names = append(names, strings.ToLower(status)+":"+path)
	}
	return fmt.Sprint(names)
}
