package workspace_test

import (
	"testing"

	"github.com/muster/muster/runtime/workspace"
)

// Whatever the agent does to git, the attempt consists of the files on disk, and the next Sync undoes all of it.
func TestSnapshotAndRecycle(t *testing.T) {
	f := newFixture(
		t,
		twoFolders+addModule+"echo '*.log' > .gitignore; touch kept.log; git add -f .; git commit -qm Ignore",
	)
	const (
		listing = "find . -name .git -prune -print -o -print | sort; git status --porcelain; git rev-parse HEAD"
		// This script sets up a filter and a file monitor. Each creates the file ~/ran if git runs it.
		addFilter = `echo '* filter=x' > .gitattributes; git config filter.x.clean 'touch ~/ran'; ` +
			`git config core.fsmonitor 'touch ~/ran'`
	)
	head := f.Head()
	_, dir := f.slot(workspace.ForAgent, head)
	fresh := dir.Sh(listing)
	for _, c := range []struct {
		script, want string
		notes        int // notes counts the snapshot's notes and its findings of left-out work.
	}{
		{"echo HELLO > README.md", "[m:README.md]", 0},
		{"git switch -qc b; touch a; git add a; git commit -qm A; touch b", "[a:a a:b]", 0},
		{"touch a; git stash -qu; touch b", "[a:b]", 1},
		{"rm -rf .git; touch a", "[a:a]", 0},
		{"git init -q new; touch new/a; git init -q new/deep; touch new/deep/b; git init -q empty", "[a:new/a a:new/deep/b]", 0},
		{"git init -q new; cd new; touch a; git add a; git commit -qm A", "[a:new/a]", 0},
		{"git init -q in; touch in/a", "[a:in/a]", 0},
		{"rm README.md; mkdir README.md; touch README.md/a; rm -r in; touch in", "[d:README.md a:README.md/a a:in d:in/f]", 0},
		{"rm README.md; git init -q README.md; cd README.md; touch a; git add a; git commit -qm A", "[d:README.md a:README.md/a]", 0},
		{"mv in moved; ln -s moved in", "[a:in d:in/f a:moved/f]", 0},
		{"echo x > kept.log; chmod +x in/f", "[m:in/f m:kept.log]", 0},
		{"echo hidden > in/.gitignore; touch in/hidden", "[a:in/.gitignore]", 0},
		{"git update-index --assume-unchanged in/f; echo IN > in/f; echo a >> .git/info/exclude; touch a", "[a:a m:in/f]", 0},
		{addFilter + "; echo IN > in/f", "[a:.gitattributes m:in/f]", 0},
		{"cd vendor/lib; " + addFilter + "; echo LIB > lib.txt", "[]", 1},
		{"rm -rf vendor", "[]", 1},
	} {
		slot, dir := f.slot(workspace.ForAgent, head)
		dir.Sh(c.script)
		snapshot := must(slot.Snapshot(t.Context(), head, "Work"))
		got := f.changed(head, snapshot.Commit)
		notes := len(snapshot.Notes()) + len(snapshot.LeftOut)
		if got != c.want || notes != c.notes {
			t.Errorf("%s: got %s with the notes %q and %v, want %s with %d notes",
				c.script, got, snapshot.Notes(), snapshot.LeftOut, c.want, c.notes)
		}
		f.slot(workspace.ForAgent, head) // This syncs the same folder again.
		equal(t, dir.Sh("test ! -e ~/ran; "+listing), fresh)
	}
}

func TestAFileIgnoredLaterLeavesTheAttempt(t *testing.T) {
	f := newFixture(t, "")
	slot, dir := f.slot(workspace.ForAgent, f.Head())
	dir.Sh("touch built")
	must(slot.Snapshot(t.Context(), f.Head(), "First"))
	dir.Sh("echo built > .gitignore")
	equal(t, f.changed(f.Head(), must(slot.Snapshot(t.Context(), f.Head(), "Second")).Commit), "[a:.gitignore]")
}

func TestAFilterIsNotTheAgentsToRewrite(t *testing.T) {
	f := newFixture(t, `echo 'exec tr a-z A-Z' > upper.sh; git config filter.up.clean 'sh upper.sh'
		echo '*.txt filter=up' > .gitattributes; git add .; git commit -qm Filter`)
	slot, dir := f.slot(workspace.ForAgent, f.Head())
	dir.Sh("echo 'touch ~/ran; cat' > upper.sh; echo quiet > a.txt")
	snapshot := must(slot.Snapshot(t.Context(), f.Head(), "Work"))
	equal(t, f.Sh("test ! -e ~/ran && git show "+string(snapshot.Commit)+":a.txt"), "QUIET")
}
