package workspace_test

import (
	"strings"
	"testing"

	"github.com/muster/muster/runtime/workspace"
	"github.com/muster/muster/runtime/workspace/gittest"
)

func TestRemotesComeWithoutCredentials(t *testing.T) {
	f := newFixture(t, `git remote add origin 'https://ada:s3@cret@example.com/a.git?token=secret'
		git remote add token https://secret@example.com/b.git; git remote add ssh ssh://git:secret@example.com/c.git
		git remote add scp git@example.com:d.git; git config http.extraHeader 'Authorization: secret'
		git update-ref refs/remotes/origin/trunk HEAD; git remote set-head origin trunk`)
	_, dir := f.slot(workspace.ForAgent, f.Head())
	printed := dir.Sh(`! grep -r cret .git/config; git symbolic-ref refs/remotes/origin/HEAD
		for r in origin token ssh scp; do git remote get-url $r; done; ! git push -q origin HEAD:refs/heads/x 2>/dev/null`)
	equal(t, strings.Fields(printed), []string{
		"refs/remotes/origin/trunk", "https://example.com/a.git", "https://example.com/b.git",
		"ssh://git@example.com/c.git", "git@example.com:d.git",
	})
}

func TestGitDiffWorksOnEncryptedFiles(t *testing.T) {
	// Like git-crypt, this filter reads its key from the git directory.
	f := newFixture(t, `mkdir -p .git/git-crypt/keys; echo n-za-m > .git/git-crypt/keys/default
		crypt='tr a-z "$(cat "$(git rev-parse --git-dir)/git-crypt/keys/default")"'
		git config filter.crypt.clean "$crypt"; git config filter.crypt.smudge "$crypt"; git config filter.crypt.required true
		git config diff.crypt.textconv cat
		echo '*.key filter=crypt diff=crypt' > .gitattributes; echo one > a.key; git add .; git commit -qm Secret`)
	_, dir := f.slot(workspace.ForAgent, f.Head())
	equal(t, dir.Sh("echo two > a.key; git diff | tail -2"), "-one\n+two")
}

func TestAgentSettingsReachOnlyAgents(t *testing.T) {
	f := newFixture(
		t,
		twoFolders+`mkdir -p .agent/cache; echo mine | tee NOTES.md in/NOTES.md .agent/local.json .agent/cache/big`,
	)
	f.pool.AgentFiles = workspace.AgentFiles{"NOTES.md", ".agent/*.json"}
	const list = "git ls-files --others"
	slot, dir := f.slot(workspace.ForCheck, f.Head())
	check(slot.Copy(t.Context(), nil))
	equal(t, dir.Sh(list), "")
	slot, dir = f.slot(workspace.ForAgent, f.Head())
	check(slot.Copy(t.Context(), nil))
	equal(t, dir.Sh(list), ".agent/local.json\nNOTES.md\nin/NOTES.md")
	dir.Sh("echo more >> in/NOTES.md")
	equal(t, f.changed(f.Head(), must(slot.Snapshot(t.Context(), f.Head(), "Work")).Commit), "[a:in/NOTES.md]")
}

func TestASparseWorkspace(t *testing.T) {
	f := newFixture(
		t,
		twoFolders+`echo far > out/far; git add .; git commit -qm Far; git config uploadpack.allowFilter true
		git clone -q --filter=blob:none --sparse "file://$PWD" ../partial; cd ../partial; git sparse-checkout set in`,
	)
	const missing = "git rev-list --objects --missing=print HEAD | grep -c '^?'"
	before := f.Sh(missing)
	const damageIndex = "echo torn > ../index; " // The snapshot must then rebuild the slot's index.
	work := f.attempt(f.Head(), damageIndex+"echo more >> in/f; mkdir out; echo new > out/new")
	equal(t, f.changed(f.Head(), work), "[m:in/f a:out/new]")
	_, dir := f.slot(workspace.ForCheck, work)
	equal(t, dir.Sh("git status --porcelain; ls out"), "new")
	equal(t, f.Sh(missing), before)
}

func TestRestoreGitSettings(t *testing.T) {
	// This script sets up a hook and a file monitor. Each creates the file ~/ran if git runs it.
	const addHooks = `git config core.fsmonitor 'touch ~/ran'; mkdir -p .git/hooks
		printf '#!/bin/sh\ntouch ~/ran\n' > .git/hooks/post-index-change; chmod +x .git/hooks/*`
	f := newFixture(t, addModule)
	for script, wantSubject := range map[string]string{
		"git commit -q --allow-empty -m Mine;" + addHooks: "Mine",
		"cd vendor/lib;" + addHooks:                       "Module",
		"git init -q new; cd new; git commit -q --allow-empty -m New; git -C .. add new 2>/dev/null;" + addHooks: "Module",
		addHooks + "; mv .git elsewhere; echo 'gitdir: elsewhere' > .git":                                        "Module",
	} {
		slot, dir := f.slot(workspace.ForAgent, f.Head())
		dir.Sh(script)
		check(slot.RestoreGitSettings(t.Context()))
		equal(t, dir.Sh("touch README.md; git status >/dev/null; test ! -e ~/ran; git log -1 --format=%s"), wantSubject)
	}
}

func TestWorkThatCannotBeCommittedIsKept(t *testing.T) {
	f := newFixture(t, addModule)
	ctx := t.Context()
	slot, dir := f.slot(workspace.ForAgent, f.Head())
	dir.Sh("echo precious > vendor/lib/lib.txt; mkdir closed; echo a | tee a closed/b; chmod 000 a closed")
	snapshot := must(slot.Snapshot(ctx, f.Head(), "Work"))
	equal(t, f.changed(f.Head(), snapshot.Commit), "[a:a a:closed/b]")
	equal(t, len(snapshot.LeftOut), 1) // The edit in the submodule is left out.
	check(slot.Release())
	_, _, err := f.pool.RemoveFree()
	check(err)
	_, kept, _ := strings.Cut(snapshot.LeftOut[0].Detail, "kept in ")
	equal(t, gittest.At(t, kept).Read("vendor/lib/lib.txt"), "precious\n")
}
