package workspace_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
	"github.com/muster/muster/runtime/workspace/gittest"
)

func TestNoRepository(t *testing.T) {
	gittest.Isolate(t)
	dir := gittest.Folder(t).Path
	_, openErr := workspace.Open(t.Context(), dir)
	_, rootErr := workspace.Root(dir)
	for _, err := range []error{openErr, rootErr} {
		equal(t, errors.Is(err, workspace.ErrNotRepository) && strings.Contains(err.Error(), "git init"), true)
	}
}

func TestOldGit(t *testing.T) {
	bin := gittest.Folder(t)
	bin.Sh(`printf '#!/bin/sh\necho git version 2.34.1\n' > git; chmod +x git`)
	t.Setenv("PATH", bin.Path)
	_, err := workspace.Open(t.Context(), bin.Path)
	equal(t, err.Error(), `muster needs git 2.38 or newer and found "git version 2.34.1": upgrade git`)
}

func TestInheritedVariablesAndAHeldIndex(t *testing.T) {
	dir := gittest.New(t)
	dir.Sh("echo edited > README.md; touch .git/index.lock")
	index := dir.Read(".git/index")
	for _, name := range []string{"GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_OBJECT_DIRECTORY", "GIT_EXTERNAL_DIFF"} {
		t.Setenv(name, "/nonexistent")
	}
	repo := must(workspace.Open(t.Context(), dir.Path))
	start := must(repo.Start(t.Context(), "", dirtyStart))
	equal(t, string(must(repo.ReadFile(t.Context(), start.Commit, "README.md"))), "edited\n")
	equal(t, dir.Read(".git/index"), index)
}

func TestStart(t *testing.T) {
	f := newFixture(
		t,
		"git tag -am One v1; git branch old; echo log > .gitignore; git add .; git commit -qm Ignore",
	)
	ctx := t.Context()
	head := must(f.repo.Resolve(ctx, "HEAD"))
	equal(t, must(f.repo.Start(ctx, "", dirtyStart)), workspace.Start{Point: head, Branch: "trunk"})
	old := must(f.repo.Start(ctx, "old", cleanStart))
	equal(t, old.Branch, "old")
	equal(t, must(f.repo.Start(ctx, "v1", cleanStart)), workspace.Start{Point: old.Point})
	for _, ref := range []string{"ghost", "--all", "a b"} {
		_, err := f.repo.Start(ctx, ref, cleanStart)
		equal(t, errors.Is(err, workspace.ErrUnknownRevision), true)
	}

	f.Write("muster.yaml", "project: shop\n")
	equal(t, must(f.repo.Start(ctx, "", cleanStart)).LeftOut, false)
	f.Sh("rm muster.yaml README.md; touch log new staged; git add staged")
	equal(t, must(f.repo.Start(ctx, "", cleanStart)), workspace.Start{Point: head, Branch: "trunk", LeftOut: true})
	equal(t, f.changed(head.Commit, must(f.repo.Start(ctx, "", dirtyStart)).Commit), "[d:README.md a:new a:staged]")
	_, err := f.repo.Start(ctx, "old", dirtyStart)
	equal(t, strings.Contains(err.Error(), "--dirty"), true)
}

func TestADirtyStartSaysWhatItCannotHold(t *testing.T) {
	for _, script := range []string{addModule + "echo mine > vendor/lib/lib.txt", "git init -q nested; touch nested/a"} {
		start := must(newFixture(t, script).repo.Start(t.Context(), "", dirtyStart))
		equal(t, start.Dirty, false)
		equal(t, start.LeftOut, true)
	}
}

func TestPins(t *testing.T) {
	f := newFixture(t, "")
	ctx := t.Context()
	const otherTrace = trace + "0" // It starts with trace, but its pins must be neither listed nor dropped.
	check(f.repo.Pins().Set(ctx, trace, "attempts/1", f.Head()))
	check(f.repo.Pins().Set(ctx, otherTrace, "base", f.Head()))
	equal(t, must(f.repo.Pins().List(ctx, trace)), map[string]core.Commit{"attempts/1": f.Head()})
	check(f.repo.Pins().Drop(ctx, trace))
	check(f.repo.Pins().Drop(ctx, trace))
	equal(t, f.Sh("git for-each-ref --format='%(refname)' refs/muster"), workspace.PinRef(otherTrace, "base"))
}

func TestAdvance(t *testing.T) {
	f := newFixture(t, "")
	ctx := t.Context()
	a := f.Head()
	b := f.Commit("touch b")
	c := f.Commit("touch c")
	branch := must(f.repo.Branches().Create(ctx, trace, a))
	equal(t, must(f.repo.Branches().Create(ctx, trace, a)), trace.Branch())

	check(f.repo.Branches().Advance(ctx, branch, a, b))
	check(f.repo.Branches().Advance(ctx, branch, a, b))
	equal[error](t, f.repo.Branches().Advance(ctx, branch, a, c), &workspace.MovedError{Branch: branch, At: b})

	linked := f.Sh("git worktree add -q ../linked " + branch + "; cd ../linked; pwd -P")
	busy := &workspace.CheckedOutError{Branch: branch, Dir: linked}
	equal[error](t, f.repo.Branches().Advance(ctx, branch, b, c), busy)
	f.Sh("cd ../linked; ! git rebase -q --exec false HEAD^") // The rebase stops halfway, with HEAD detached.
	equal[error](t, f.repo.Branches().Advance(ctx, branch, b, c), busy)

	f.Sh("git worktree remove -f ../linked; git branch -qD " + branch)
	check(f.repo.Branches().Advance(ctx, branch, b, c)) // This brings the deleted branch back.
	equal(t, must(f.repo.Branches().Head(ctx, branch)).Commit, c)
}
