package workspace

import (
	"context"
	"io"
	"strconv"
	"strings"

	"github.com/muster/muster/runtime/core"
)

// Status says what happened to a file. A rename is a deletion and an addition.
type Status string

// The statuses.
const (
	Added    Status = "added"
	Modified Status = "modified"
	Deleted  Status = "deleted"
)

// Change is one file's difference between two commits.
type Change struct {
	Path    string
	Status  Status
	Added   int // lines
	Removed int // lines
	Binary  bool
}

func diffTree(args ...string) []string {
	return append([]string{"diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color",
		"--ignore-submodules=none"}, args...)
}

// Changes lists the files that differ between two commits, by path.
func (r *Repo) Changes(ctx context.Context, from, to core.Commit) ([]Change, error) {
	return r.changes(ctx, string(from), string(to))
}

func (r *Repo) changes(ctx context.Context, from, to string) ([]Change, error) {
	fields, err := r.git.list(ctx, diffTree("-z", "--raw", "--numstat", from, to, "--")...)
	if err != nil {
		return nil, err
	}
	// First come two fields for each file, its summary and its path; then one for each, its counts.
	changes := make([]Change, len(fields)/3)
	for i := range changes {
		summary, counts := fields[2*i], strings.SplitN(fields[2*len(changes)+i], "\t", 3)
		change := Change{Path: fields[2*i+1], Status: Modified, Binary: counts[0] == "-"}
		switch summary[len(summary)-1] {
		case 'A':
			change.Status = Added
		case 'D':
			change.Status = Deleted
		}
		change.Added, _ = strconv.Atoi(counts[0])
		change.Removed, _ = strconv.Atoi(counts[1])
		changes[i] = change
	}
	return changes, nil
}

// Diff writes the unified diff between two commits, with so many lines of context (3 is usual).
// If paths are given it covers those files and folders only; they are not patterns.
func (r *Repo) Diff(ctx context.Context, w io.Writer, from, to core.Commit, contextLines int, paths ...string) error {
	args := diffTree(unified(contextLines), string(from), string(to))
	return r.git.stream(ctx, w, withPaths("literal", paths, args...)...)
}

func unified(contextLines int) string { return "--unified=" + strconv.Itoa(contextLines) }

// Patch is [Repo.Diff] for git apply: it has binary files too.
func (r *Repo) Patch(ctx context.Context, w io.Writer, from, to core.Commit, paths ...string) error {
	return r.git.stream(ctx, w, withPaths("literal", paths, diffTree("--binary", string(from), string(to))...)...)
}

// Edits writes the changed lines alone, for a program to read. Renames are
// followed, and no attribute can pass a file off as binary.
func (r *Repo) Edits(ctx context.Context, w io.Writer, from, to core.Commit) error {
	return r.git.stream(ctx, w, append(diffTree(editsOnly...), string(from), string(to), "--")...)
}

var editsOnly = []string{"--unified=0", "--find-renames", "--text"}

// differing lists the paths at which two trees differ, without reading any file.
func (r *Repo) differing(ctx context.Context, from, to core.Tree) ([]string, error) {
	return r.git.list(ctx, diffTree("-z", "--name-only", string(from), string(to), "--")...)
}
