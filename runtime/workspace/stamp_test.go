package workspace_test

import (
	"strings"
	"testing"

	"github.com/muster/muster/runtime/workspace"
	"github.com/muster/muster/runtime/workspace/gittest"
)

const ignoring = `printf '.env\ndeps\n*.o\n' > .gitignore; git add .; git commit -qm Ignore; echo A=1 > .env` + "\n"

// prepare readies a slot as a worker would, and says whether setup ran.
func (w *world) prepare(kind workspace.Kind, stamp string) (gittest.Dir, bool) {
	ctx := w.t.Context()
	slot, dir := w.slot(kind, w.Head())
	check(slot.Copy(ctx, []string{".env"}))
	needed := must(slot.NeedsSetup(ctx, stamp))
	if needed {
		dir.Sh("mkdir -p deps; echo lib > deps/" + stamp + "; echo B=2 >> .env")
		check(slot.SetStamp(ctx, stamp))
	}
	return dir, needed
}

func TestACheckSeesOnlyWhatSetupMade(t *testing.T) {
	w := newWorld(t, ignoring)
	const listing = "find . -path ./.git -prune -o -print | sort; cat README.md .env deps/*"
	dir, _ := w.prepare(workspace.ForCheck, "one")
	fresh := dir.Sh(listing)
	for _, c := range []struct {
		check      string
		setupAgain bool
	}{
		{"touch a.o stray deps/extra; mkdir -p empty deps/cache/a; echo HELLO > README.md; chmod a-w deps/cache", false},
		{"echo patched > deps/one", true},
		{"rm deps/one", true},
		{"echo C=3 >> .env", true},
	} {
		dir.Sh(c.check)
		_, ran := w.prepare(workspace.ForCheck, "one")
		equal(t, ran, c.setupAgain)
		equal(t, dir.Sh(listing), fresh)
	}
	w.prepare(workspace.ForCheck, "two")
	equal(t, dir.Sh(listing), strings.ReplaceAll(fresh, "one", "two"))
}

func TestAnAgentKeepsItsDependencies(t *testing.T) {
	w := newWorld(t, ignoring)
	dir, _ := w.prepare(workspace.ForAgent, "one")
	setupRuns := func() bool { _, ran := w.prepare(workspace.ForAgent, "one"); return ran }
	dir.Sh("touch a.o deps/extra")
	equal(t, setupRuns(), false)
	equal(t, dir.Sh("ls a.o deps/*; cat .env"), "a.o\ndeps/extra\ndeps/one\nA=1\nB=2")

	dir.Sh("rm -r deps")
	equal(t, setupRuns(), true)
	w.Write(".env", "A=changed\n")
	equal(t, setupRuns(), true)
	equal(t, dir.Read(".env"), "A=changed\nB=2\n")
	equal(t, setupRuns(), false)
	check(must(w.pool.Acquire(workspace.ForAgent, "owner")).ClearStamp())
	equal(t, setupRuns(), true)
}

func TestCopy(t *testing.T) {
	w, ctx := newWorld(t, ignoring+twoFolders+`echo mine > in/f; echo local > in/local; mkdir -p deps/bin a/b
		echo x > deps/x; ln -s ../x deps/bin/x; echo B > a/b/.env; echo key > ../key; ln -s ../key key`), t.Context()
	slot, dir := w.slot(workspace.ForAgent, w.Head())
	check(slot.Copy(ctx, []string{"**/.env", "./in/", "dep*", "key", "missing"}))
	equal(t, dir.Sh("test -L deps/bin/x; cat .env a/b/.env in/f in/local deps/bin/x key"), "A=1\nB\nin\nlocal\nx\nkey")
	dir.Sh("rm .gitignore")
	equal(t, w.changed(w.Head(), must(slot.Snapshot(ctx, w.Head(), "Work")).Commit), "[d:.gitignore]")
	equal(t, strings.Contains(slot.Copy(ctx, []string{"../key"}).Error(), "outside the repository"), true)
}

func TestWhatSetupMadeIsNotTheAgentsWork(t *testing.T) {
	w := newWorld(t, "")
	slot, dir := w.slot(workspace.ForAgent, w.Head())
	setup := func(stamp, script string) {
		must(slot.NeedsSetup(t.Context(), stamp))
		dir.Sh(script)
		check(slot.SetStamp(t.Context(), stamp))
	}
	setup("one", "echo 1 > lock; echo 1 > adopted")
	dir.Sh("touch mine; echo more >> adopted")
	setup("two", "echo 22 > lock; mkdir venv; touch venv/python")
	equal(t, w.changed(w.Head(), must(slot.Snapshot(t.Context(), w.Head(), "Work")).Commit), "[a:adopted a:mine]")
}
