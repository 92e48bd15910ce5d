package workspace_test

import (
	"testing"

	"github.com/muster/muster/runtime/workspace"
)

func TestUndoNoticesEveryKindOfChange(t *testing.T) {
	f := newFixture(t, "mkdir a b; echo 1 > a/f; echo 2 > b/f; git add .; git commit -qm Folders")
	slot, _ := f.slot(workspace.ForCheck, f.Head())
	fresh := describeFolder(slot.Dir)
	for script, editsTrackedFiles := range map[string]bool{
		"cat a/f":                    false,
		"touch a/new":                false,
		"echo 3 > a/f":               true,
		"chmod +x a/f":               true,
		"rm a/f":                     true,
		"mv a c; mv b a; mv c b":     true,
		"rm a/f; ln -s ../b/f a/f":   true,
		"rm README.md; touch README": true,
	} {
		slot, dir := f.slot(workspace.ForCheck, f.Head())
		dir.Sh(script)
		if edits := must(slot.Undo(t.Context())); (edits != nil) != editsTrackedFiles {
			t.Errorf("after `%s`, the edits are %+v; want edits: %t", script, edits, editsTrackedFiles)
		}
		equal(t, describeFolder(slot.Dir), fresh)
	}
}
