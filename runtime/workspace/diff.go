package workspace

import (
	"context"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/runtime/core"
)

// diffTree returns the arguments of a `git diff-tree` whose output does not depend on the user's settings.
func diffTree(args ...string) []string {
	return append([]string{"diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color",
		"--ignore-submodules=none"}, args...)
}

// Changes lists the files that differ between two commits, by path. A rename is a
// deletion and an addition, and a binary file has no lines.
func (r *Repo) Changes(ctx context.Context, from, to core.Commit) ([]core.Change, error) {
	ask := func() ([]core.Change, error) { return r.changes(ctx, string(from), string(to)) }
	if !isObjectID(from) || !isObjectID(to) { // A name such as HEAD can move, so the result is not cached.
		return ask()
	}
	changes, err := cachedList(&r.recentChanges, core.Span{From: from, To: to}, ask)
	return slices.Clone(changes), err
}

func (r *Repo) changes(ctx context.Context, from, to string) ([]core.Change, error) {
	entries, err := r.git.list(ctx, diffTree("-z", "--numstat", from, to, "--")...)
	if err != nil {
		return nil, err
	}
	changes := make([]core.Change, len(entries))
	for i, entry := range entries {
		// An entry has the lines added, the lines removed and the path. For a binary file, each number is "-".
		fields := strings.SplitN(entry, "\t", 3)
		changes[i].Added, _ = strconv.Atoi(fields[0])
		changes[i].Removed, _ = strconv.Atoi(fields[1])
		changes[i].Path = fields[2]
	}
	return changes, nil
}

// Diff writes the unified diff between two commits.
// If paths are given it covers those files and folders only; they are not patterns.
func (r *Repo) Diff(ctx context.Context, w io.Writer, from, to core.Commit, paths ...string) error {
	args := diffTree(unifiedOption, string(from), string(to))
	return r.git.stream(ctx, w, withPaths("literal", paths, args...)...)
}

// unifiedOption asks for a diff with three unchanged lines around each change.
const unifiedOption = "--unified=3"

// FunctionDiff is like [Repo.Diff], but shows the whole of each function that has a change.
func (r *Repo) FunctionDiff(ctx context.Context, w io.Writer, from, to core.Commit, paths ...string) error {
	args := diffTree(unifiedOption, "--function-context", string(from), string(to))
	return r.git.stream(ctx, w, withPaths("literal", paths, args...)...)
}

// Patch is [Repo.Diff] for git apply: it has binary files too.
func (r *Repo) Patch(ctx context.Context, w io.Writer, from, to core.Commit, paths ...string) error {
	return r.git.stream(ctx, w, withPaths("literal", paths, diffTree("--binary", string(from), string(to))...)...)
}

// Edits writes only the changed lines, for a program to read. It follows renames, and it treats every file as text,
// whatever its attributes say.
func (r *Repo) Edits(ctx context.Context, w io.Writer, from, to core.Commit) error {
	return r.git.stream(ctx, w, append(diffTree(editsOnlyOptions...), string(from), string(to), "--")...)
}

var editsOnlyOptions = []string{"--unified=0", "--find-renames", "--text"}

// differingPaths lists the paths at which two trees differ, without reading any file.
func differingPaths(ctx context.Context, g git, from, to core.Tree) ([]string, error) {
	return g.list(ctx, diffTree("-z", "--name-only", string(from), string(to), "--")...)
}
