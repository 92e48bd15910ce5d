package workspace_test

import (
	"strings"
	"testing"
)

func TestMergeRepeatsAndKeepsItsMessage(t *testing.T) {
	f, ctx := newFixture(t, ""), t.Context()
	onto, work := f.attempt(f.Head(), "touch a"), f.attempt(f.Head(), "touch b")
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
	f, ctx := newFixture(t, "echo 0 | tee a.lock gone.lock; git add .; git commit -qm Locks"), t.Context()
	onto := f.attempt(f.Head(), "echo ours | tee README.md a.lock; rm gone.lock")
	work := f.attempt(f.Head(), "echo theirs | tee README.md a.lock gone.lock new")
	merged := must(
		f.repo.Merger().
			Merge(ctx, onto, work, "Work", noon, func(path string) bool { return strings.HasSuffix(path, ".lock") }),
	)
	equal(t, merged.Conflicts, []string{"README.md", "a.lock", "gone.lock"})
	equal(t, f.changed(onto, merged.Commit), "[m:README.md a:new]")

	slot, dir := f.slot("agent", onto)
	check(slot.Sync(ctx, onto, merged.Commit, "conflict"))
	equal(t, strings.HasPrefix(dir.Read("README.md"), "<<<<<<<"), true)
	equal(t, dir.Sh("git status --porcelain"), " M README.md\n?? new")
	equal(t, must(slot.Snapshot(ctx, onto, "Same")).Tree, merged.Tree)
}

func TestMergeOntoARewrittenBranch(t *testing.T) {
	f := newFixture(t, "")
	dropped := f.attempt(f.Head(), "touch dropped")
	work, onto := f.attempt(dropped, "touch work"), f.attempt(f.Head(), "touch mine")
	equal(t, f.changed(onto, must(f.repo.Merger().Merge(t.Context(), onto, work, "Work", noon, nil)).Commit), "[a:work]")
}
