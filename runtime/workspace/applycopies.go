package workspace

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
)

// copyTrailer names the original of a copied commit. It tells a later apply where to go on from.
const copyTrailer = "Muster-Commit: "

// copyCommits copies the pending commits onto HEAD, and returns the last copy. The last copy has finalTree, and is made
// even if it changes nothing. An earlier copy that would change nothing is left out.
func (a *applyPlanner) copyCommits(ctx context.Context, finalTree core.Tree) (newest core.Point, err error) {
	commits := a.pending
	if a.request.Squash && len(commits) > 0 {
		commits = []logEntry{a.squashed()}
	}
	newest = core.Point{Commit: a.Head, Tree: a.headTree}
	for i, entry := range commits {
		tree := finalTree
		if isLast := i == len(commits)-1; !isLast {
			tree, _, err = a.repo.mergeKeepingOurs(ctx, a.lastApplied.Commit, a.headTree, entry.Commit)
			if err != nil {
				return newest, err
			}
			if tree == newest.Tree {
				continue
			}
		}
		newest, err = a.repo.writeCommit(ctx, newCommit{
			tree:    tree,
			parents: []core.Commit{newest.Commit},
			message: withTrailer(entry.Message, copyTrailer+string(entry.Commit)),
			author:  entry.Author,
			when:    time.Now(),
			signed:  a.signsCommits(),
		})
		if err != nil && a.signsCommits() {
			return newest, fmt.Errorf("the commits could not be signed, so nothing was changed: %w", err)
		}
		if err != nil {
			return newest, err
		}
	}
	return newest, nil
}

var (
	// musterTrailer matches a line of a commit's message that names its run or its task.
	musterTrailer = regexp.MustCompile(`(?m)^Muster-(Run|Task): .*\n?`)
	// endsWithTrailer matches a message whose last paragraph consists of lines of the form "Key: value".
	endsWithTrailer = regexp.MustCompile(`\n\n([\w-]+: .*\n)*[\w-]+: .*$`)
)

func withTrailer(message, trailer string) string {
	if endsWithTrailer.MatchString(message) {
		return message + "\n" + trailer
	}
	return message + "\n\n" + trailer
}

// squashed returns one commit that stands for all the pending ones. Unless the request gives a message, the new message
// is made of their messages. Merge commits are left out of it if there are any others.
func (a *applyPlanner) squashed() logEntry {
	entry := logEntry{Point: a.tip, Author: a.repo.author(), Message: strings.TrimSpace(a.request.Message)}
	if entry.Message != "" {
		return entry
	}
	parts := slices.DeleteFunc(slices.Clone(a.pending), logEntry.isMerge)
	if len(parts) == 0 {
		parts = a.pending
	}
	if len(parts) == 1 {
		entry.Message = parts[0].Message
		return entry
	}
	subject, _, _ := strings.Cut(parts[0].Message, "\n")
	entry.Message = fmt.Sprintf("%s, and %d more", subject, len(parts)-1)
	for _, part := range parts {
		entry.Message += "\n\n* " + strings.TrimSpace(musterTrailer.ReplaceAllString(part.Message, ""))
	}
	return entry
}

// mergeKeepingOurs merges as [Merger.mergeFrom] does, but leaves each conflicting path as it is in ours. It returns the
// merged tree and the conflicting paths.
func (r *Repo) mergeKeepingOurs(
	ctx context.Context,
	base core.Commit,
	ours core.Tree,
	theirs core.Commit,
) (core.Tree, []string, error) {
	tree, conflicts, err := r.Merger().mergeFrom(ctx, base, ours, theirs)
	if err != nil {
		return "", nil, err
	}
	tree, err = r.Merger().restore(ctx, tree, ours, conflicts)
	return tree, conflicts, err
}
