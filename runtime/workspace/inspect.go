package workspace

import (
	"context"
	"path"
	"strconv"
	"strings"

	"github.com/muster/muster/runtime/core"
)

// This file answers questions about commits. Nothing in it changes a checkout or a ref.

// MergeBase returns the newest commit that two commits share. It is empty if they share none.
func (r *Repo) MergeBase(ctx context.Context, a, b core.Commit) (core.Commit, error) {
	id, err := r.git.text(ctx, "merge-base", string(a), string(b))
	if answeredNo(err) {
		return "", nil
	}
	return core.Commit(id), err
}

// CountCommits returns how many commits of to are not in the history of from.
func (r *Repo) CountCommits(ctx context.Context, from, to core.Commit) (int, error) {
	count, err := r.git.text(ctx, "rev-list", "--count", string(from)+".."+string(to), "--")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(count)
}

// Conflicts returns the files that would conflict if two commits were merged.
func (m Merger) Conflicts(ctx context.Context, ours, theirs core.Commit) ([]string, error) {
	_, conflicts, err := m.mergeCommits(ctx, ours, theirs)
	return conflicts, err
}

// ReadFirst tries the paths in order, and returns the text of the first that is a regular file in a commit. It ignores
// letter case in the file's name. The text is empty if none of the paths is such a file.
func (r *Repo) ReadFirst(ctx context.Context, commit core.Commit, paths []string) (string, error) {
	args := []string{"ls-tree", "-z", "--full-tree", string(commit), "--"}
	for _, file := range paths {
		// The file's whole folder is listed, so that a name in another case is found too.
		folder, _ := path.Split(file)
		args = append(args, "./"+folder)
	}
	lines, err := r.git.list(ctx, args...)
	for _, file := range paths {
		for _, line := range lines {
			entry := parseTreeEntry(line)
			isRegular := entry.mode == gitModeFile || entry.mode == gitModeExecutable
			if isRegular && strings.EqualFold(entry.path, file) {
				return r.git.text(ctx, "cat-file", "blob", entry.id)
			}
		}
	}
	return "", err
}
