package workspace_test

import (
	"fmt"
	"testing"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
)

// largeFixture returns a repository of 5,000 files, and its head.
func largeFixture(b *testing.B) (*fixture, core.Commit) {
	f := newFixture(b, "echo deps > .gitignore")
	for i := range 5000 {
		f.Write(fmt.Sprintf("d%d/f%d", i/50, i), fmt.Sprintln(i))
	}
	head := f.Commit(":") // The script does nothing, because the files are already written.
	f.Sh("git gc -q")
	return f, head
}

func BenchmarkCreate(b *testing.B) {
	f, head := largeFixture(b)
	for i := 0; b.Loop(); i++ {
		slot := must(f.pool.Acquire(workspace.ForAgent, fmt.Sprint(i)))
		check(slot.Sync(b.Context(), head, head, "1"))
	}
}

func BenchmarkRecycle(b *testing.B) {
	f, head := largeFixture(b)
	commits := []core.Commit{head, f.attempt(head, "echo x > d1/f50")}
	for i := 0; b.Loop(); i++ {
		slot, _ := f.slot(workspace.ForAgent, commits[i%2])
		check(slot.Release())
	}
}

func BenchmarkSyncSmall(b *testing.B) {
	for _, refs := range []int{0, 20000} {
		b.Run(fmt.Sprint(refs, " tags"), func(b *testing.B) {
			f := newFixture(b, "")
			head := f.Head()
			var packed []byte
			for i := range refs {
				packed = fmt.Appendf(packed, "%s refs/tags/t%d\n", head, i)
			}
			f.Write(".git/packed-refs", string(packed))
			f.slot(workspace.ForAgent, head)
			for b.Loop() {
				f.slot(workspace.ForAgent, head)
			}
		})
	}
}

func BenchmarkSyncCheckWith50000Dependencies(b *testing.B) {
	f := newFixture(b, addIgnoreRules)
	head := f.Head()
	slot, dir := f.slot(workspace.ForCheck, head)
	check(slot.Steps().Begin(b.Context(), workspace.SetupStep))
	for i := range 50000 {
		dir.Write(fmt.Sprintf("deps/d%d/f%d", i/10, i), "")
	}
	must(slot.Steps().Finish(b.Context(), workspace.SetupStep, workspace.StepResult{Stamp: "one"}))
	for b.Loop() {
		f.slot(workspace.ForCheck, head)
	}
	equal(b, slot.Steps().Result(workspace.SetupStep).Stamp, "one")
}

func BenchmarkSnapshot(b *testing.B) {
	f, head := largeFixture(b)
	slot, dir := f.slot(workspace.ForAgent, head)
	for i := 0; b.Loop(); i++ {
		dir.Write("d1/new", fmt.Sprint(i))
		must(slot.Snapshot(b.Context(), head, "Work"))
	}
}

func BenchmarkMerge(b *testing.B) {
	f, head := largeFixture(b)
	onto := f.attempt(head, "echo x > d1/f50")
	work := f.attempt(head, "echo x > d2/f100")
	for i := 0; b.Loop(); i++ {
		must(f.repo.Merger().Merge(b.Context(), onto, work, fmt.Sprint(i), noon, nil))
	}
}
