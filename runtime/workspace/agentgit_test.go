package workspace_test

import (
	"strings"
	"testing"

	"github.com/muster/muster/runtime/workspace"
)

func TestOnlyTheAgentsOwnChangesAreTakenFromAnotherCommit(t *testing.T) {
	f := newFixture(t, `git switch -qc run; echo guide > GUIDE.md; git add .; git commit -qm Guide
		git switch -qc ahead; touch unreleased; git add .; git commit -qm Ahead
		git switch -qc diverged trunk; touch other; git add .; git commit -qm Other; git switch -q run`)
	start := f.Head()
	const commitA = "touch a; git add a; git commit -qm A; "
	for script, want := range map[string]string{
		"git checkout -q trunk; touch a":                                                  "[a:a]",
		"git checkout -q ahead; touch a":                                                  "[a:a]",
		"git checkout -q diverged; rm README.md":                                          "[d:README.md]",
		"git reset -q --hard trunk; touch a":                                              "[a:a]",
		"git reset -q --soft HEAD~1; touch a":                                             "[a:a]",
		"git switch -qc mine trunk; " + commitA + "git gc -q":                             "[a:a]",
		"git switch -qc mine trunk; " + commitA + "git switch -q run; git switch -q mine": "[a:a]",
		"git checkout -q trunk; " + commitA + "git merge -q run; rm GUIDE.md":             "[d:GUIDE.md a:a]",
		"git switch -qc mine ahead; " + commitA + "git rebase -q --onto run ahead":        "[a:a]",
		"git checkout -q trunk; git checkout -q -; rm GUIDE.md":                           "[d:GUIDE.md]",
		"git checkout -q trunk; git checkout -q -; git merge -q ahead":                    "[a:unreleased]",
		"echo more >> GUIDE.md; git commit -qa --amend -m More":                           "[m:GUIDE.md]",
		commitA + "git reset -q --hard HEAD~1; rm GUIDE.md":                               "[d:GUIDE.md]",
		"git checkout -q --orphan new; touch a":                                           "[a:a]",
	} {
		slot, dir := f.slot(workspace.ForAgent, start)
		dir.Sh(script)
		snapshot := must(slot.Snapshot(t.Context(), start, "Work"))
		if got := f.changed(start, snapshot.Commit); got != want || len(snapshot.Conflicts) > 0 {
			t.Errorf("%s: got %s and %v, want %s", script, got, snapshot.Conflicts, want)
		}
	}
}

func TestWorkOnAnotherCommitThatConflictsLosesNeitherSide(t *testing.T) {
	f := newFixture(t, "git switch -qc run; echo earlier > README.md; git commit -qam Earlier")
	slot, dir := f.slot(workspace.ForAgent, f.Head())
	dir.Sh("git checkout -q trunk; echo later > README.md")
	snapshot := must(slot.Snapshot(t.Context(), f.Head(), "Work"))
	readme := f.show(snapshot.Commit, "README.md")
	equal(t, strings.Contains(readme, "earlier") && strings.Contains(readme, "later"), true)

	// The conflict's text gives the agent a command between backticks.
	advisedCommand := strings.Split(snapshot.Conflicts[0].Detail, "`")[1]
	const resolve = "{ echo both > README.md; git add .; GIT_EDITOR=: git rebase --continue; }"
	dir.Sh("git commit -qam Later; " + advisedCommand + " || " + resolve)
	snapshot = must(slot.Snapshot(t.Context(), f.Head(), "Work"))
	equal(t, len(snapshot.Conflicts), 0)
	equal(t, f.show(snapshot.Commit, "README.md"), "both\n")
}

func TestWorkInTheStashOrOnAnotherBranchOutlivesTheWorkspace(t *testing.T) {
	f := newFixture(t, "git branch old")
	slot, dir := f.slot(workspace.ForAgent, f.Head())
	dir.Sh(`echo left > left; git add left; git commit -qm Left; git checkout -q --detach trunk
		echo stashed > new; git stash -qu
		git switch -qc side; echo aside > other; git add other; git commit -qm Aside; git checkout -q -
		git branch -f old; git switch -qc mine; git commit -q --allow-empty -m One; git branch behind
		git commit -q --allow-empty -m Two`)
	snapshot := must(slot.Snapshot(t.Context(), f.Head(), "Work"))
	dir.Sh("rm -rf .git")

	equal(t, len(snapshot.SideCommits), 3)
	stash := snapshot.SideCommits[0]
	side := snapshot.SideCommits[1]
	leftBehind := snapshot.SideCommits[2]
	// The third parent of a stash holds its untracked files.
	equal(t, f.show(stash.Commit+"^3", "new"), "stashed\n")
	equal(t, f.show(side.Commit, "other"), "aside\n")
	equal(t, f.show(leftBehind.Commit, "left"), "left\n")
	const noteStart = `The agent left work on its branch "side"`
	sideNote := snapshot.Notes()[1] // The notes are in the order of SideCommits.
	equal(t, sideNote[:len(noteStart)], noteStart)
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
