package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/muster/muster/runtime/core"
)

// ownIndexSettings are for the indexes that muster keeps. With them, an index is one complete file, and git notices
// every change to a tracked file.
var ownIndexSettings = []string{
	"core.sparseCheckout=false", "index.sparse=false", "core.splitIndex=false", "core.untrackedCache=false",
	"core.ignoreStat=false", "core.trustctime=true", "core.checkStat=default",
}

// withEmptyIndex returns a git that uses a new temporary index, which lasts until done is called.
func (g git) withEmptyIndex() (_ git, done func(), err error) { return g.withIndexCopy("") }

// withIndexCopy returns a git that uses a temporary copy of an index file, which lasts until done is called. If there
// is no such file, the copy is an empty index.
func (g git) withIndexCopy(index string) (_ git, done func(), err error) {
	dir, err := os.MkdirTemp("", "muster-index-")
	if err != nil {
		return g, nil, err
	}
	done = func() { _ = os.RemoveAll(dir) }
	g.index = filepath.Join(dir, "index")
	if err := copyIndex(index, g.index); err != nil && !errors.Is(err, fs.ErrNotExist) {
		done()
		return g, nil, err
	}
	return g.withSettings("core.splitIndex=false"), done, nil
}

// copyIndex copies an index with its modification time. Git reads the content of every file that is not older than
// the index. That is how it notices an edit made in the same second as the checkout.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(to, data, 0o644); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

// untracked lists what is on disk and not in the index. A nested repository is one entry, with a final slash.
func (g git) untracked(ctx context.Context, args ...string) ([]string, error) {
	return g.list(ctx, append([]string{"ls-files", "-z", "--others"}, args...)...)
}

// splitFolders separates the results of [git.untracked] into the files and the folders, which end with a slash.
func splitFolders(entries []string) (files, folders []string) {
	for _, entry := range entries {
		if strings.HasSuffix(entry, "/") {
			folders = append(folders, entry)
		} else {
			files = append(files, entry)
		}
	}
	return files, folders
}

// writeTreeWith brings the given paths of the index up to date with the disk, and writes its tree.
func (g git) writeTreeWith(ctx context.Context, paths []string) (core.Tree, error) {
	if len(paths) > 0 {
		err := g.withStdin(nulTerminated(paths)).run(ctx, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
		if err != nil {
			return "", err
		}
	}
	return g.writeTree(ctx)
}

func (g git) writeTree(ctx context.Context) (core.Tree, error) {
	// Without --missing-ok, a partial clone would fetch every blob that it lacks.
	id, err := g.text(ctx, "write-tree", "--missing-ok")
	return core.Tree(id), err
}

// setEntries sets entries of the index, each given as "mode id\tpath". The mode 0 removes the path.
func (g git) setEntries(ctx context.Context, entries []string) error {
	if len(entries) == 0 {
		return nil
	}
	return g.withStdin(nulTerminated(entries)).run(ctx, "update-index", "-z", "--index-info")
}

// removeEntries removes paths from the index. Git wants an object id with each, which has idLength digits.
func (g git) removeEntries(ctx context.Context, paths []string, idLength int) error {
	var entries []string
	for _, path := range paths {
		entries = append(entries, removalEntry(strings.Repeat("0", idLength), path))
	}
	return g.setEntries(ctx, entries)
}

// removalEntry returns the entry for [git.setEntries] that removes a path. Git requires an object id of the right
// length, but ignores its value.
func removalEntry(anyID, path string) string { return "0 " + anyID + "\t" + path }
