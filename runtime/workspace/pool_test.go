package workspace_test

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/muster/muster/runtime/workspace"
	"github.com/muster/muster/runtime/workspace/gittest"
)

func TestWorkOutlivesTheProcess(t *testing.T) {
	f := newFixture(t, "")
	ctx := t.Context()
	slot, dir := f.slot(workspace.ForAgent, f.Head())
	// A crash leaves unfinished work, and a damaged index that is still locked.
	dir.Sh("touch half; echo torn > ../index; touch ../index.lock")

	reopened := must(workspace.OpenPool(f.repo, f.state))
	again := must(reopened.Acquire(workspace.ForAgent, "owner"))
	equal(t, again.Dir, slot.Dir)
	// The fixture filled the slot with the epoch "1". That epoch keeps the files, and another one replaces them.
	check(again.Sync(ctx, f.Head(), f.Head(), "1"))
	equal(t, f.changed(f.Head(), must(again.Snapshot(ctx, f.Head(), "Half")).Commit), "[a:half]")
	check(again.Sync(ctx, f.Head(), f.Head(), "2"))
	equal(t, dir.Sh("ls"), "README.md")
}

func TestSlotsInParallel(t *testing.T) {
	f := newFixture(t, "")
	head := f.Head()
	var group sync.WaitGroup
	for i := range 16 {
		group.Go(func() {
			slot := must(f.pool.Acquire(workspace.ForAgent, fmt.Sprint(i/2)))
			check(slot.Sync(t.Context(), head, head, "1"))
			must(slot.Snapshot(t.Context(), head, "Nothing"))
		})
	}
	group.Wait()
	slots := f.pool.List()
	// Each owner was used by two goroutines, which must have shared a slot.
	equal(t, len(slots), 8)
	equal(t, slots[7].Number, 8)
}

func TestReleaseAndRemove(t *testing.T) {
	f := newFixture(t, "")
	ctx := t.Context()
	slot, dir := f.slot(workspace.ForAgent, f.Head())
	folder := must(os.Stat(slot.Dir))
	dir.Sh("for d in . " + slot.Tmp + "; do mkdir -p $d/mod/a; touch $d/mod/a/f; chmod -R a-w $d/mod; done")
	check(slot.Release())
	equal(t, len(must(os.ReadDir(slot.Tmp))), 0)
	// Slot 1 is free, but an agent has used it, so a check gets a new one.
	equal(t, must(f.pool.Acquire(workspace.ForCheck, "check")).Number, 2)

	// The next agent gets slot 1. The old handle must not release it again, or change it.
	next := must(f.pool.Acquire(workspace.ForAgent, "next"))
	check(slot.Release())
	equal(t, errors.Is(slot.FinishTeardown(), workspace.ErrReleased), true)
	_, err := next.Snapshot(ctx, f.Head(), "Another's work")
	equal(t, errors.Is(err, workspace.ErrNotSynced), true)
	check(next.Sync(ctx, f.Head(), f.Head(), "1"))
	equal(t, dir.Sh("ls"), "README.md")
	equal(t, os.SameFile(folder, must(os.Stat(next.Dir))), true)

	dir.Sh("mkdir -p mod/a; touch mod/a/f; chmod -R a-w mod")
	check(next.Release())
	size := f.pool.List()[0].Size()
	slots, freed, err := f.pool.RemoveFree()
	check(err)
	equal(t, slots, 1)
	equal(t, freed, size)
	// The check's slot remains, and so does the pool's folder of links to object stores.
	equal(t, gittest.At(t, f.state).Sh("ls -A"), "2\nborrowed")
}

func TestForeignPathsAreLeftAlone(t *testing.T) {
	f := newFixture(t, "touch precious")
	state := gittest.At(t, f.state)
	state.Sh("ln -s " + f.Path + " 1; mkdir 2; touch 2/theirs")
	f.pool = must(workspace.OpenPool(f.repo, f.state))
	slot, _ := f.slot(workspace.ForAgent, f.Head())
	equal(t, slot.Number, 3) // The names 1 and 2 are taken by paths that the pool did not make.

	state.Sh("for d in work tmp; do rm -rf 3/$d; ln -s " + f.Path + " 3/$d; done")
	equal(t, slot.Sync(t.Context(), f.Head(), f.Head(), "next") != nil, true)
	check(slot.Release())
	equal(t, must(f.pool.Acquire(workspace.ForAgent, "next")).Number, 4)
	_, _, err := f.pool.RemoveFree()
	check(err)
	equal(t, f.Sh("git status --porcelain"), "?? precious")
	equal(t, state.Sh("ls -A; ls 2"), "1\n2\n4\nborrowed\ntheirs")
}

func TestOpenRootStaysInside(t *testing.T) {
	f := newFixture(t, "")
	slot, dir := f.slot(workspace.ForAgent, f.Head())
	dir.Sh("ln -s " + f.Path + " out")
	root := must(slot.OpenRoot())
	defer root.Close()
	equal(t, string(must(root.ReadFile("README.md"))), "hello\n")
	_, err := root.ReadFile("out/README.md")
	equal(t, err != nil, true)
}
