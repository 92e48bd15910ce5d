package workspace_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/workspace"
	"github.com/muster/muster/runtime/workspace/gittest"
)

func TestAChangeTravelsAsAPatchAndReplacesAnother(t *testing.T) {
	dir := gittest.New(t)
	ctx := t.Context()
	base := dir.Commit("mkdir folder; echo x > folder/x; echo y > file")
	// There are more numbered files than pathsPerCommand, so they take several git commands.
	dir.Sh("rm -r folder file; ln -s README.md folder; mkdir file; echo z > 'file/*'; echo hush > .env; " +
		"for i in $(seq 150); do echo $i > $i; done")
	work := workspace.Work{Base: base, Changed: []string{"folder", "folder/x", "file", "file/*"}}
	for i := range 150 {
		work.Changed = append(work.Changed, strconv.Itoa(i+1))
	}
	repo := must(workspace.Open(ctx, dir.Path))
	patch := must(repo.Patches().SoFar(ctx, work, 1<<20))
	equal(t, strings.Contains(string(patch), "hush"), false)
	_, err := repo.Patches().SoFar(ctx, work, len(patch)-1)
	equal(t, errors.Is(err, workspace.ErrTooLarge), true)

	patched := must(repo.Patches().Build(ctx, base, []workspace.Document{{Data: patch}}, nil))
	// Besides README.md, the tree has the 150 numbered files, the link folder and the file file/*.
	equal(t, dir.Sh("git ls-tree -r --name-only "+string(patched)+" | grep -cv README"), "152")
	newFiles := []workspace.Document{{Name: "new", Data: []byte("n")}}
	replacement := must(repo.Patches().Build(ctx, base, nil, newFiles))
	check(repo.Patches().Replace(ctx, work, replacement))
	equal(t, dir.Sh("git status --porcelain"), "?? .env\n?? new")
}
