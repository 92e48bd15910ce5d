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
	state string
	epoch int
}

// newFixture runs script in a fresh repository and opens the folder in which the script ends.
func newFixture(t testing.TB, script string) *fixture {
	t.Helper()
	dir := gittest.New(t).Sh("{\n:\n" + script + "\n} >&2; pwd -P")
	w := &fixture{t: t, repo: must(workspace.Open(t.Context(), dir)), state: gittest.Folder(t).Path}
	w.Dir = gittest.At(t, w.repo.Root())
	w.pool = must(workspace.OpenPool(w.repo, w.state))
	return w
}

// slot returns the slot of a kind, freshly filled.
func (w *fixture) slot(kind workspace.Kind, at core.Commit) (*workspace.Slot, gittest.Dir) {
	check(must(w.pool.Acquire(kind, "owner")).Release())
	slot := must(w.pool.Acquire(kind, "owner"))
	w.epoch++
	check(slot.Sync(w.t.Context(), at, at, fmt.Sprint(w.epoch)))
	return slot, gittest.At(w.t, slot.Dir)
}

// attempt returns the commit that an agent makes by running script on top of parent.
func (w *fixture) attempt(parent core.Commit, script string) core.Commit {
	w.t.Helper()
	slot, dir := w.slot(workspace.ForAgent, parent)
	dir.Sh(script)
	return must(slot.Snapshot(w.t.Context(), parent, "Work")).Commit
}

func (w *fixture) show(commit core.Commit, path string) string {
	return string(must(w.repo.ReadFile(w.t.Context(), commit, path)))
}

func (w *fixture) changed(from, to core.Commit) string {
	var names []string
	for line := range strings.Lines(w.Sh(fmt.Sprintf("git -C '%s' diff-tree -r --name-status %s %s", w.repo.CommonDir(), from, to))) {
		status, path, _ := strings.Cut(strings.TrimSpace(line), "\t")
		names = append(names, strings.ToLower(status)+":"+path)
	}
	return fmt.Sprint(names)
}
