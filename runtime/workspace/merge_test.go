package workspace_test

import (
	"strings"
	"testing"

	"github.com/muster/muster/runtime/workspace"
)

func TestMergeRepeatsAndKeepsItsMessage(t *testing.T) {
	f := newFixture(t, "")
	ctx := t.Context()
	onto := f.attempt(f.Head(), "touch a")
	work := f.attempt(f.Head(), "touch b")
	// The message is kept as it is, except that the NUL and the invalid byte each become U+FFFD.
	const message = "-n $(x) {{\n\n# kept \x00\xff"
	merged := must(f.repo.Merger().Merge(ctx, onto, work, message, noon, nil))
	equal(t, must(f.repo.Merger().Merge(ctx, onto, work, message, noon, nil)), merged)
	equal(t, f.Sh("git log -1 --format=%P "+string(merged.Commit)), string(onto))
	equal(
		t,
		f.Sh("git log -1 --format='%T %an: %B' "+string(merged.Commit)),
		string(merged.Tree)+" Ada: -n $(x) {{\n\n# kept \uFFFD\uFFFD",
	)
}

func TestMergeConflicts(t *testing.T) {
	f := newFixture(t, "echo 0 | tee a.lock gone.lock; git add .; git commit -qm Locks")
	ctx := t.Context()
	onto := f.attempt(f.Head(), "echo ours | tee README.md a.lock; rm gone.lock")
	work := f.attempt(f.Head(), "echo theirs | tee README.md a.lock gone.lock new")
	isLockfile := func(path string) bool { return strings.HasSuffix(path, ".lock") }
	merged := must(f.repo.Merger().Merge(ctx, onto, work, "Work", noon, isLockfile))
	equal(t, merged.Conflicts, []string{"README.md", "a.lock", "gone.lock"})
	// The lockfiles are reported as conflicts, but stay as onto has them.
	equal(t, f.changed(onto, merged.Commit), "[m:README.md a:new]")

	slot, dir := f.slot(workspace.ForAgent, onto)
	check(slot.Sync(ctx, onto, merged.Commit, "conflict"))
	equal(t, strings.HasPrefix(dir.Read("README.md"), "<<<<<<<"), true)
	equal(t, dir.Sh("git status --porcelain"), " M README.md\n?? new")
	equal(t, must(slot.Snapshot(ctx, onto, "Same")).Tree, merged.Tree)
}

func TestMergeOntoARewrittenBranch(t *testing.T) {
	f := newFixture(t, "")
	dropped := f.attempt(f.Head(), "touch dropped")
	work := f.attempt(dropped, "touch work")
	onto := f.attempt(f.Head(), "touch mine")
	merged := must(f.repo.Merger().Merge(t.Context(), onto, work, "Work", noon, nil))
	equal(t, f.changed(onto, merged.Commit), "[a:work]")
}
