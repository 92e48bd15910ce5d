package workspace

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/panics"
	"github.com/muster/muster/runtime/text"
)

// maxEditsDiff is how many bytes of a command's changes are kept as a diff.
const maxEditsDiff = 6000

// Undo makes the files equal to the commit of the last Sync again, after a check has run. It returns the changes that
// the check made to tracked files, or nil if it made none. New files are removed, so that the next check cannot pass on
// a generated file that the commit lacks. Those that git ignores stay, and so do the files of the workspace's setup,
// which [Slot.withoutSetupFiles] describes.
func (s *Slot) Undo(ctx context.Context) (edits *core.Edits, err error) {
	err = s.withLock("restore", func() error {
		last, ok := s.folder.lastSync()
		if !ok {
			return ErrNotSynced
		}
		if s.isUntouched(ctx, last) {
			return nil
		}
		edits, err = s.undoEdits(ctx, s.git(), last)
		if err != nil {
			return err
		}
		added, err := s.git().untracked(ctx, "--exclude-standard")
		for _, name := range s.withoutSetupFiles(added) {
			err = errors.Join(err, removeAll(filepath.Join(s.Dir, name)))
		}
		return err
	})
	return edits, err
}

// undoEdits writes the files of g's index again where the disk differs from it, and returns the difference.
func (s *Slot) undoEdits(ctx context.Context, g git, last syncRecord) (*core.Edits, error) {
	if err := s.undoSubmoduleEdits(ctx, last); err != nil {
		return nil, err
	}
	edited, gone, err := editedFiles(ctx, g, last)
	if err != nil || len(edited)+len(gone) == 0 {
		return nil, err
	}
	// Only muster writes this index, so a lock on it was left by a crash.
	if err := os.RemoveAll(g.index + ".lock"); err != nil {
		return nil, err
	}
	edits, err := s.describeEdits(ctx, g, edited, gone)
	if err != nil {
		return nil, err
	}
	return edits, g.rewrite(ctx, append(edited, gone...))
}

// undoSubmoduleEdits restores the submodules' tracked files, unless the owner may have edited them.
func (s *Slot) undoSubmoduleEdits(ctx context.Context, last syncRecord) error {
	ownerMayHaveEdited := s.pristineLayout == nil && s.owner.Kind != ForCheck
	if ownerMayHaveEdited {
		return nil
	}
	for _, module := range last.Submodules {
		if module.GitDir == "" || !isFolder(filepath.Join(s.Dir, module.Path)) {
			continue
		}
		g := s.gitIn(module.GitDir, module.Path)
		edited, err := g.list(ctx, "diff-files", "-z", "--name-only", "--ignore-submodules=all")
		if err != nil {
			return err
		}
		if len(edited) == 0 {
			continue
		}
		if err := g.rewrite(ctx, edited); err != nil {
			return err
		}
	}
	return nil
}

// rewrite writes files as the index has them.
func (g git) rewrite(ctx context.Context, paths []string) error {
	return g.withStdin(nulTerminated(paths)).run(ctx, "checkout-index", "--force", "--index", "-z", "--stdin")
}

// describeEdits compares g's index with the disk. It returns nil if only the files' times have changed.
func (s *Slot) describeEdits(ctx context.Context, g git, edited, gone []string) (*core.Edits, error) {
	g, done, err := g.withIndexCopy(g.index)
	if err != nil {
		return nil, err
	}
	defer done()
	before, err := g.writeTree(ctx)
	if err != nil {
		return nil, err
	}
	idLength := len(before) // All object ids have the same length.
	if err := g.removeEntries(ctx, gone, idLength); err != nil {
		return nil, err
	}
	readable, _ := makeReadable(s.Dir, edited)
	after, err := g.writeTreeWith(ctx, readable)
	if err != nil || after == before {
		return nil, err
	}
	changes, err := s.pool.repo.changes(ctx, string(before), string(after))
	if err != nil {
		return nil, err
	}
	args := diffTree(unifiedOption, string(before), string(after))
	reader := panics.Pipe(func(out io.Writer) error { return g.stream(ctx, out, args...) })
	defer reader.Close()
	diff, nextOffset, err := text.Page(reader, 0, maxEditsDiff)
	diff = strings.TrimRight(text.Clean(diff), "\n")
	if nextOffset > 0 {
		diff += "\n(The rest of the diff is left out.)"
	}
	return &core.Edits{Changes: changes, Diff: diff}, err
}
