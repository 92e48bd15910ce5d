package workspace

import (
	"context"
	"strconv"
	"strings"

	"github.com/muster/muster/runtime/core"
)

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

// ReadFirst returns the text of the first of some paths that is a regular file in a commit, without regard to the case
// of the file's name. It is empty if there is none.
func (r *Repo) ReadFirst(ctx context.Context, commit core.Commit, paths []string) (string, error) {
	args := []string{"ls-tree", "-z", "--full-tree", string(commit), "--"}
	for _, file := range paths {
		// The file's whole folder is listed, so that a name in another case is found too.
		args = append(args, "./"+file[:strings.LastIndex(file, "/")+1])
	}
	entries, err := r.git.list(ctx, args...)
	for _, file := range paths {
		for _, entry := range entries {
			about, name, _ := strings.Cut(entry, "\t")   // The first part is the mode, the type and the id.
			isRegular := strings.HasPrefix(about, "100") // The mode is 100644 or 100755.
			if strings.EqualFold(name, file) && isRegular {
				return r.git.text(ctx, "cat-file", "blob", strings.Fields(about)[2])
			}
		}
	}
	return "", err
}
