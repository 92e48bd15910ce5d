package workspace_test

import (
	"strings"
	"testing"

	"github.com/muster/muster/runtime/workspace"
)

func TestCheckingOutAnOlderCommitIsFoundToUndoWork(t *testing.T) {
	f := newFixture(t, "git switch -qc run; echo guide > GUIDE.md; git add .; git commit -qm Guide")
	start := f.Head()
	for script, undone := range map[string]bool{
		"git checkout -q trunk; touch a":                                                  true,
		"git switch -qc mine trunk; touch a; git add a; git commit -qm A":                 true,
		"git switch -qc mine trunk; touch a; git add a; git commit -qm A; git gc -q":      true,
		"git reset -q --hard HEAD~1":                                                      true,
		"git checkout -q trunk; git reset -q --soft run":                                  false,
		"git checkout -q trunk; touch a; git add a; git commit -qm A; git merge -q run":   false,
		"git checkout -q trunk; git checkout -q -; rm GUIDE.md":                           false,
		"touch a; git add a; git commit -q --amend -m More":                               false,
		"git switch -qc mine; git rm -q GUIDE.md; git commit -qm 'Remove the guide'":      false,
		"git checkout -q --orphan new":                                                    false,
		"rm -rf .git; git init -q; touch a; git add .; git commit -qm 'Start over again'": false,
	} {
		slot, dir := f.slot(workspace.ForAgent, start)
		dir.Sh(script)
		found := must(slot.Snapshot(t.Context(), start, "Work")).Undone
		if undone != (len(found) == 1 && found[0].Path == "GUIDE.md") {
			t.Errorf("%s: found %v", script, found)
		}
	}
}

func TestWorkInTheStashOrOnAnotherBranchOutlivesTheWorkspace(t *testing.T) {
	f := newFixture(t, "git branch old")
	slot, dir := f.slot(workspace.ForAgent, f.Head())
	dir.Sh(`echo stashed > new; git stash -qu
		git switch -qc side; echo aside > other; git add other; git commit -qm Aside; git checkout -q -
		git branch -f old; git switch -qc mine; git commit -q --allow-empty -m One; git branch behind
		git commit -q --allow-empty -m Two`)
	snapshot := must(slot.Snapshot(t.Context(), f.Head(), "Work"))
	dir.Sh("rm -rf .git")

	equal(t, len(snapshot.SideCommits), 2)
	stash, side := snapshot.SideCommits[0], snapshot.SideCommits[1]
	equal(t, f.show(stash.Commit+"^3", "new"), "stashed\n")
	equal(t, f.show(side.Commit, "other"), "aside\n")
	equal(t, side.Branch, "side")
}

func TestObjectsThatAWorkspaceBorrowsFromElsewhereAreNotCopied(t *testing.T) {
	f := newFixture(t, "git init -q ~/other; git -C ~/other commit -q --allow-empty -m Private")
	for _, borrow := range []string{
		"echo ~/other/.git/objects >> .git/objects/info/alternates",
		"ln -s ~/other/.git/objects/?? .git/objects/",
	} {
		slot, dir := f.slot(workspace.ForAgent, f.Head())
		dir.Sh(borrow + "; mkdir -p .git/refs/heads; git -C ~/other rev-parse HEAD > .git/refs/heads/side")
		equal(t, len(must(slot.Snapshot(t.Context(), f.Head(), "Work")).SideCommits), 0)
	}
}

func TestAnIgnoredFileThatWasAddedByForceIsNamed(t *testing.T) {
	f := newFixture(t, "echo '*.sh' > .gitignore; touch old.sh; git add -f .; git commit -qm Ignore")
	slot, dir := f.slot(workspace.ForAgent, f.Head())
	dir.Sh("touch release.sh scratch.sh; git add -f release.sh")
	snapshot := must(slot.Snapshot(t.Context(), f.Head(), "Work"))
	equal(t, snapshot.ForceAdded, []string{"release.sh"})
	equal(t, strings.Contains(snapshot.Notes()[0], "release.sh"), true)
}
