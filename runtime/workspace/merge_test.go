package workspace_test

import (
	"strings"
	"testing"
)

func TestMergeRepeatsAndKeepsItsMessage(t *testing.T) {
	w, ctx := newFixture(t, ""), t.Context()
	onto, work := w.attempt(w.Head(), "touch a"), w.attempt(w.Head(), "touch b")
	const message = "-n $(x) {{\n\n# kept \x00\xff"
	merged := must(w.repo.Merger().Merge(ctx, onto, work, message, noon, nil))
	equal(t, must(w.repo.Merger().Merge(ctx, onto, work, message, noon, nil)), merged)
	equal(t, w.Sh("git log -1 --format=%P "+string(merged.Commit)), string(onto))
	equal(
		t,
		w.Sh("git log -1 --format='%T %an: %B' "+string(merged.Commit)),
		string(merged.Tree)+" Ada: -n $(x) {{\n\n# kept \uFFFD\uFFFD",
	)
}

func TestMergeConflicts(t *testing.T) {
	w, ctx := newFixture(t, "echo 0 | tee a.lock gone.lock; git add .; git commit -qm Locks"), t.Context()
	onto := w.attempt(w.Head(), "echo ours | tee README.md a.lock; rm gone.lock")
	work := w.attempt(w.Head(), "echo theirs | tee README.md a.lock gone.lock new")
	merged := must(
		w.repo.Merger().
			Merge(ctx, onto, work, "Work", noon, func(path string) bool { return strings.HasSuffix(path, ".lock") }),
	)
	equal(t, merged.Conflicts, []string{"README.md", "a.lock", "gone.lock"})
	equal(t, w.changed(onto, merged.Commit), "[m:README.md a:new]")

	slot, dir := w.slot("agent", onto)
	check(slot.Sync(ctx, onto, merged.Commit, "conflict"))
	equal(t, strings.HasPrefix(dir.Read("README.md"), "<<<<<<<"), true)
	equal(t, dir.Sh("git status --porcelain"), " M README.md\n?? new")
	equal(t, must(slot.Snapshot(ctx, onto, "Same")).Tree, merged.Tree)
}

func TestMergeOntoARewrittenBranch(t *testing.T) {
	w := newFixture(t, "")
	dropped := w.attempt(w.Head(), "touch dropped")
	work, onto := w.attempt(dropped, "touch work"), w.attempt(w.Head(), "touch mine")
	equal(t, w.changed(onto, must(w.repo.Merger().Merge(t.Context(), onto, work, "Work", noon, nil)).Commit), "[a:work]")
}
