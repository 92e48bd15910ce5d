package workspace_test

import (
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
	"github.com/muster/muster/runtime/workspace/gittest"
)

// addIgnoreRules commits a .gitignore for .env, deps and *.o. It also gives the user a .env file.
const addIgnoreRules = `printf '.env\ndeps\n*.o\n' > .gitignore; git add .; git commit -qm Ignore; ` +
	"echo A=1 > .env\n"

// prepare makes a slot ready as a worker would, and says whether setup ran.
func (f *fixture) prepare(kind workspace.Kind, stamp string) (gittest.Dir, bool) {
	slot, dir := f.slot(kind, f.Head())
	check(slot.Copy(f.t.Context(), []string{".env"}))
	needed := slot.Steps().Result(workspace.SetupStep).Stamp != stamp
	if needed {
		f.step(slot, workspace.SetupStep, stamp, "mkdir -p deps; echo lib > deps/"+stamp+"; echo B=2 >> .env")
	}
	return dir, needed
}

// step runs a script as one of a slot's steps.
func (f *fixture) step(slot *workspace.Slot, step workspace.Step, stamp, script string) workspace.StepResult {
	check(slot.Steps().Begin(f.t.Context(), step))
	gittest.At(f.t, slot.Dir).Sh(script)
	return must(slot.Steps().Finish(f.t.Context(), step, workspace.StepResult{Stamp: stamp}))
}

func TestACheckSeesOnlyWhatSetupMade(t *testing.T) {
	f := newFixture(t, addIgnoreRules)
	const listing = "find . -path ./.git -prune -o -print | sort; cat README.md .env deps/*"
	dir, _ := f.prepare(workspace.ForCheck, "one")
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
		_, ran := f.prepare(workspace.ForCheck, "one")
		equal(t, ran, c.setupAgain)
		equal(t, dir.Sh(listing), fresh)
	}
	f.prepare(workspace.ForCheck, "two")
	equal(t, dir.Sh(listing), strings.ReplaceAll(fresh, "one", "two"))
}

func TestAChangedCopyRunsSetupAgain(t *testing.T) {
	f := newFixture(t, addIgnoreRules)
	dir, _ := f.prepare(workspace.ForAgent, "one")
	f.Write(".env", "A=changed\n")
	_, ran := f.prepare(workspace.ForAgent, "one")
	equal(t, ran, true)
	equal(t, dir.Read(".env"), "A=changed\nB=2\n")
}

func TestIgnoredFilesLastAsLongAsTheirOwner(t *testing.T) {
	f := newFixture(t, addIgnoreRules)
	slot, dir := f.slot(workspace.ForAgent, f.Head())
	slot.MarkUsed()
	dir.Sh("touch a.o stray")
	f.step(slot, workspace.SetupStep, "one", "mkdir deps; touch deps/lib")
	check(slot.Sync(t.Context(), f.Head(), f.Head(), "rebased"))
	equal(t, dir.Sh("ls"), "README.md\na.o\ndeps")
	slot, _ = f.slot(workspace.ForAgent, f.Head())
	equal(t, dir.Sh("ls"), "README.md")
	equal(t, slot.Steps().Result(workspace.SetupStep).Stamp, "")
}

func TestSetupsTemporaryFilesAreKeptAndLosingOneInvalidatesSetup(t *testing.T) {
	f := newFixture(t, "")
	slot, dir := f.slot(workspace.ForCheck, f.Head())
	f.step(slot, workspace.SetupStep, "one", "touch ../tmp/socket")
	dir.Sh("touch ../tmp/junk")
	slot, _ = f.slot(workspace.ForCheck, f.Head())
	equal(t, dir.Sh("ls "+slot.ShortTmp()+"/"), "socket")
	equal(t, slot.Steps().Result(workspace.SetupStep).Stamp, "one")
	dir.Sh("rm ../tmp/socket")
	equal(t, slot.Steps().Result(workspace.SetupStep).Stamp, "")
}

func TestCopy(t *testing.T) {
	f := newFixture(t, addIgnoreRules+twoFolders+`echo mine > in/f; echo local > in/local; mkdir -p deps/bin a/b
		echo x > deps/x; ln -s ../x deps/bin/x; echo B > a/b/.env; echo key > ../key; ln -s ../key key`)
	ctx := t.Context()
	slot, dir := f.slot(workspace.ForAgent, f.Head())
	check(slot.Copy(ctx, []string{"**/.env", "./in/", "dep*", "key", "missing"}))
	equal(t, dir.Sh("test -L deps/bin/x; cat .env a/b/.env in/f in/local deps/bin/x key"), "A=1\nB\nin\nlocal\nx\nkey")
	dir.Sh("rm .gitignore")
	equal(t, f.changed(f.Head(), must(slot.Snapshot(ctx, f.Head(), "Work")).Commit), "[d:.gitignore]")
	equal(t, strings.Contains(slot.Copy(ctx, []string{"../key"}).Error(), "outside the repository"), true)
}

func TestWhatSetupDidIsNotTheAgentsWork(t *testing.T) {
	f := newFixture(t, addIgnoreRules+twoFolders)
	ctx := t.Context()
	slot, dir := f.slot(workspace.ForAgent, f.Head())
	first := f.step(
		slot,
		workspace.SetupStep,
		"one",
		"echo 1 > lock; echo 1 > adopted; echo built >> README.md; touch a.o",
	)
	equal(t, first.Edits.Changes, []core.Change{{Path: "README.md", Added: 1}})
	slot.MarkUsed()
	dir.Sh("echo mine > mine; echo more >> adopted; echo mine >> in/f; rm .gitignore")
	f.step(
		slot,
		workspace.SetupStep,
		"two",
		"echo 22 > lock; mkdir venv; touch venv/python; rm -r out; echo x | tee mine in/f",
	)

	// This setup is cut short by a crash.
	check(slot.Steps().Begin(ctx, workspace.SetupStep))
	dir.Sh("echo half >> README.md; touch half")
	// The fixture filled the slot with the epoch "1", so this Sync keeps the files, as it does after a restart.
	check(slot.Sync(ctx, f.Head(), f.Head(), "1"))

	work := must(slot.Snapshot(ctx, f.Head(), "Work")).Commit
	equal(t, f.changed(f.Head(), work), "[d:.gitignore a:adopted m:in/f a:mine]")
	equal(t, f.show(work, "in/f")+f.show(work, "mine"), "in\nmine\nmine\n")
}
