package workspace_test

import (
	"bytes"
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
	"github.com/muster/muster/runtime/workspace/gittest"
)

func TestAnyFileName(t *testing.T) {
	// These settings would break a plain `git diff` or change its output, and must have no effect here.
	f := newFixture(t, `git config diff.external false; git config color.ui always; git config diff.noprefix true
		git config diff.x.textconv false; mkdir -p .git/info; echo '* diff=x' > .git/info/attributes`)
	ctx := t.Context()
	names := []string{"*", "-n", ":(top)x", "a \"b\"\tc\n", "任务"}
	slot, dir := f.slot(workspace.ForAgent, f.Head())
	want := []core.Change{}
	for _, name := range names {
		dir.Write(name, name[:1]+"\n")
		want = append(want, core.Change{Path: name, Added: 1})
	}
	commit := must(slot.Snapshot(ctx, f.Head(), "Names")).Commit
	equal(t, must(f.repo.Changes(ctx, f.Head(), commit)), want)
	equal(t, must(slot.Changes(ctx, f.Head())), want)
	equal(t, len(must(f.repo.Files(ctx, commit))), len(names)+1) // The fixture starts with README.md.
	for _, name := range names {
		equal(t, f.show(commit, name), name[:1]+"\n")
		var diff strings.Builder
		check(f.repo.Diff(ctx, &diff, f.Head(), commit, name))
		equal(t, strings.Count(diff.String(), "diff --git "), 1)
		equal(t, strings.HasSuffix(diff.String(), "\n+"+name[:1]+"\n"), true)
	}
	// Git repeats the name of a missing file, and this name looks like the header of a file that was found.
	_, err := f.repo.ReadFile(ctx, commit, "x blob 1\n")
	equal(t, errors.Is(err, fs.ErrNotExist), true)
}

func TestChanges(t *testing.T) {
	f := newFixture(t, "")
	ctx := t.Context()
	base := f.Commit("seq 5 > n")
	first := f.Commit(`printf '1\na\nb\n4\n5\n' > n; rm README.md; printf '\0' > bin`)
	second := f.Commit("echo 6 >> n")
	equal(t, must(f.repo.Changes(ctx, base, second)), []core.Change{
		{Path: "README.md", Removed: 1},
		{Path: "bin"},
		{Path: "n", Added: 3, Removed: 2},
	})
	var diff strings.Builder
	check(f.repo.Diff(ctx, &diff, first, second))
	equal(t, strings.HasSuffix(diff.String(), "\n b\n 4\n 5\n+6\n"), true)
}

func TestBundlesGoToAWorkerAndBack(t *testing.T) {
	for name, setup := range map[string]string{
		"plain":   twoFolders,
		"shallow": twoFolders + `git clone -q --depth 1 "file://$PWD" ../shallow; cd ../shallow`,
		"SHA-256": "rm -rf .git; git init -q --object-format=sha256; git add .; git commit -qm Start",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, setup)
			ctx := t.Context()
			base := f.Commit("seq 20000 > big")
			cache := must(workspace.InitBare(ctx, gittest.Folder(t).Path+"/cache", f.repo.ObjectFormat()))
			remote := &fixture{t: t, repo: cache, pool: must(workspace.OpenPool(cache, t.TempDir()))}
			// send moves the commit tip between repositories in a bundle, and returns the bundle's size. have lists the
			// commits that the receiver is said to have already.
			send := func(from, to *workspace.Repo, tip core.Commit, have ...core.Commit) (int, error) {
				var bundle bytes.Buffer
				check(from.Bundles().Write(ctx, &bundle, []core.Commit{tip}, have))
				size := bundle.Len()
				tips, err := to.Bundles().Read(ctx, &bundle)
				if err == nil {
					equal(t, tips, []core.Commit{tip})
				}
				return size, err
			}
			_, err := send(f.repo, cache, base, base) // The cache does not have base yet.
			equal(t, errors.Is(err, workspace.ErrUnknownRevision), true)
			unknownCommit := core.Commit(strings.Repeat("1", len(base)))
			must(send(f.repo, cache, base, unknownCommit))
			must(send(f.repo, cache, base, base))

			work := remote.attempt(base, "git log; echo more >> big")
			onto := remote.attempt(base, "echo less >> big; touch x")
			everyFile := func(string) bool { return true }
			merged := must(cache.Merger().Merge(ctx, onto, work, "Work", noon, everyFile))
			equal(t, merged.Conflicts, []string{"big"})
			// The file big has about 100 kB, so a bundle of this size holds only the change to it.
			equal(t, must(send(cache, f.repo, work, base)) < 1000, true)
			equal(t, f.changed(base, work), "[m:big]")
			f.Sh("git fsck --no-dangling")

			_, err = cache.Bundles().Read(ctx, strings.NewReader("nonsense\n"))
			equal(t, strings.Contains(err.Error(), "not a bundle"), true)
		})
	}
}

func TestSelfContained(t *testing.T) {
	for script, want := range map[string]bool{
		"echo '*.txt text' > .gitattributes; echo filter=lfs > notes": true,
		"mkdir -p a/b; echo '*.bin filter=lfs' > a/b/.gitattributes":  false,
		"echo '*.bin filter=lfs' > .gitattributes":                    false,
		`echo '[submodule "lib"]' > .gitmodules`:                      false,
	} {
		f := newFixture(t, "")
		equal(t, f.repo.Bundles().SelfContained(t.Context(), f.Commit(script)), want)
	}
}
