package workspace_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/workspace"
)

const (
	// twoFolders commits the files in/f and out/f.
	twoFolders = "mkdir in out; echo in > in/f; echo out > out/f; git add .; git commit -qm Folders\n"
	// addModule commits a submodule at vendor/lib.
	addModule = `git init -q ../lib; (cd ../lib; echo lib > lib.txt; git add .; git commit -qm Lib)
		git -c protocol.file.allow=always submodule -q add ../lib vendor/lib; git commit -qm Module` + "\n"
)

// dirtyShapes are also tried with uncommitted work, because they change how the user's index or files are read.
var dirtyShapes = []string{"no commits", "linked worktree", "sparse index", "split index", "submodule", "filter"}

// Each kind of repository goes through a whole run: start, fill, edit, snapshot, merge, advance and apply. Of a case's
// scripts, setup makes the repository, inSlot runs in a workspace, and afterwards runs in the checkout at the end.
func TestRepositoryShapes(t *testing.T) {
	for name, shape := range map[string]struct{ setup, inSlot, afterwards string }{
		"plain":      {inSlot: "git rev-parse trunk"},
		"no commits": {setup: "rm -rf .git README.md; git init -q"},
		"detached":   {setup: "git switch -q --detach", afterwards: "! git symbolic-ref -q HEAD"},
		"subfolder":  {setup: twoFolders + "cd in"},
		"tags":       {setup: "git tag -am One v1", inSlot: `test "$(git describe --abbrev=0)" = v1`},
		"odd path":   {setup: `git clone -q . '../a "b" é'; cd '../a "b" é'`},
		"linked worktree": {setup: "git worktree add -q ../linked; cd ../linked",
			afterwards: "git diff --quiet trunk HEAD -- README.md; ! git cat-file -e trunk:new/a.txt"},
		// The run's branch is named after the first eight digits of the constant trace.
		"branch named muster": {setup: "git branch muster", afterwards: "git rev-parse muster muster-01234567"},
		"shallow": {setup: twoFolders + `git clone -q --depth 1 "file://$PWD" ../shallow; cd ../shallow`,
			inSlot: "git log"},
		"partial and sparse": {
			setup: twoFolders + `git config uploadpack.allowFilter true
				git clone -q --filter=blob:none --sparse "file://$PWD" ../partial; cd ../partial`,
			inSlot: "test ! -e out/f; git log -p", afterwards: "test ! -e out -a ! -e new"},
		"sparse index": {setup: twoFolders + "git sparse-checkout set --sparse-index in",
			inSlot: "test -f in/f -a ! -e out/f", afterwards: "test -f in/f -a ! -e out -a ! -e new"},
		"split index": {setup: "git config core.splitIndex true; git update-index --split-index"},
		"SHA-256":     {setup: "rm -rf .git; git init -q --object-format=sha256; git add .; git commit -qm Start"},
		"submodule":   {setup: addModule, inSlot: "test -f vendor/lib/lib.txt; git -C vendor/lib log"},
		"submodule of the main worktree": {setup: addModule + "git worktree add -q ../linked; cd ../linked",
			inSlot: "test -f vendor/lib/lib.txt"},
		"submodule with no copy": {setup: addModule + "git clone -q . ../clone; cd ../clone", inSlot: "test -d vendor/lib"},
		// The filter is ROT13, so a file that holds "a" is committed as "n".
		"filter": {
			setup: `git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z "n-za-m"'
				echo '*.txt filter=rot' > .gitattributes; echo abc > s.txt; git add .; git commit -qm Filter`,
			inSlot: "grep abc s.txt", afterwards: "git show HEAD:new/a.txt | grep n; grep a new/a.txt"},
		// README.md has 7 bytes if it holds "hello\r\n".
		"CRLF": {setup: "git config core.autocrlf true; git config core.safecrlf true", inSlot: "test $(wc -c < README.md) = 7"},
		"LFS": {
			setup:  "git lfs install --local; git lfs track '*.txt'; echo big > b.txt; git add .; git commit -qm LFS",
			inSlot: "grep big b.txt", afterwards: "git show HEAD:new/a.txt | grep sha256; grep -x a new/a.txt"},
		"hooks and no identity": {
			setup: `rm ~/.gitconfig; git config user.useConfigOnly true; mkdir -p .git/hooks
				for hook in reference-transaction post-index-change post-checkout post-merge; do
					printf '#!/bin/sh\ntouch ~/hook-ran; exit 1\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook
				done`,
			inSlot: "git commit -q --allow-empty -m Mine", afterwards: "test ! -e ~/hook-ran"},
	} {
		for _, dirty := range []bool{false, true} {
			if dirty && !slices.Contains(dirtyShapes, name) {
				continue
			}
			t.Run(subtestName(name, dirty), func(t *testing.T) {
				if _, err := exec.LookPath("git-lfs"); err != nil && name == "LFS" {
					t.Skip("git-lfs is not installed")
				}
				f := newFixture(t, shape.setup)
				ctx := t.Context()
				status := ""
				if dirty {
					f.Write("mine.md", "mine\n")
					status = "?? mine.md"
				}
				start := must(f.repo.Start(ctx, "", dirty))
				equal(t, start.Dirty, dirty)
				equal(t, start.LeftOut, false)
				branch := must(f.repo.Branches().Create(ctx, trace, start.Commit))
				work := f.attempt(start.Commit, `changes=$(git status --porcelain); test -z "$changes"
					`+shape.inSlot+"\nmkdir new; echo a > new/a.txt")
				other := f.attempt(start.Commit, "echo b > b.md")
				merged := must(f.repo.Merger().Merge(ctx, other, work, "Add a", noon, nil))
				equal(t, f.changed(start.Commit, merged.Commit), "[a:b.md a:new/a.txt]")
				check(f.repo.Branches().Advance(ctx, branch, start.Commit, merged.Commit))

				request := workspace.ApplyRequest{Base: start.Commit, Tip: merged.Commit, Dirty: dirty}
				prepared := must(f.repo.Applier().Prepare(ctx, request))
				check(f.repo.Applier().Apply(ctx, prepared))
				equal(t, strings.TrimSpace(f.Read("b.md")), "b")
				f.Sh("git cat-file -e HEAD:new/a.txt\n" + shape.afterwards)
				equal(t, f.Sh("git status --porcelain"), status)
				preparedAgain := must(f.repo.Applier().Prepare(ctx, request))
				equal(t, preparedAgain.Applied, true)
				f.slot(workspace.ForCheck, merged.Commit) // A check's workspace can be filled with the result.
			})
		}
	}
}
