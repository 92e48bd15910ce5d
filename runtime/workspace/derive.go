package workspace

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
)

// Derive makes a commit for an experiment. It has the files of the commit start, with two kinds of change:
//   - Each path in restored is as the commit source has it, or is left out if source lacks it.
//   - Each path in contents gets the content that the map gives.
//
// The new commit's parent is source, and no ref points to the new commit.
func (r *Repo) Derive(
	ctx context.Context,
	start, source core.Commit,
	restored []string,
	contents map[string]string,
) (core.Point, error) {
	// Removals come first, because a path may be a file in one commit and a folder in the other.
	var entries []string
	for _, path := range restored {
		entries = append(entries, removalEntry(string(start), path))
	}
	for batch := range slices.Chunk(restored, pathsPerCommand) {
		found, err := r.git.list(ctx, withPaths("literal", batch, "ls-tree", "-r", "-z", string(source))...)
		if err != nil {
			return core.Point{}, err
		}
		entries = append(entries, found...)
	}
	for _, path := range slices.Sorted(maps.Keys(contents)) {
		entry, err := entryWithContent(ctx, r.git, start, path, contents[path])
		if err != nil {
			return core.Point{}, err
		}
		entries = append(entries, entry)
	}
	var tree core.Tree
	err := withTempIndex(ctx, r.git, start, func(g git) (err error) {
		if err := g.setEntries(ctx, entries); err != nil {
			return err
		}
		tree, err = g.writeTree(ctx)
		return err
	})
	if err != nil {
		return core.Point{}, err
	}
	return r.commit(ctx, tree, "Files for an experiment", fixedDate, source)
}

// entryWithContent stores content, and returns an index entry for it at a path. The entry is executable if that path is
// executable in the commit.
func entryWithContent(ctx context.Context, g git, commit core.Commit, path, content string) (string, error) {
	listed, err := g.text(ctx, withPaths("literal", []string{path}, "ls-tree", string(commit))...)
	if err != nil {
		return "", err
	}
	mode := gitModeFile
	if strings.HasPrefix(listed, gitModeExecutable+" ") {
		mode = gitModeExecutable
	}
	blob, err := g.withStdin(content).text(ctx, "hash-object", "-w", "--stdin")
	return mode + " " + blob + "\t" + path, err
}
