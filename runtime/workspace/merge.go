package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
)

// Merged is a commit whose only parent is the commit that was merged onto.
// If there are Conflicts, its files have them marked.
type Merged struct {
	core.Point
	Conflicts []string
}

// Merge makes one commit on top of onto with what work changed from its own parent. Conflicted paths
// for which keepOurs (which may be nil) is true stay as onto has them, and are still reported.
// The same arguments give the same commit.
func (r *Repo) Merge(ctx context.Context, onto, work core.Commit, message string, when time.Time, keepOurs func(path string) bool) (Merged, error) {
	out, err := r.git.text(ctx, "rev-parse", string(work)+"^", string(work)+"^{tree}", string(onto)+"^{tree}")
	if err != nil {
		return Merged{}, fmt.Errorf("merge %.12s onto %.12s: %w", work, onto, err)
	}
	ids := strings.Fields(out)
	base, tree, ours := core.Commit(ids[0]), core.Tree(ids[1]), core.Tree(ids[2])
	var conflicts []string
	if base != onto {
		if tree, conflicts, err = r.mergeFrom(ctx, base, ours, work); err != nil {
			return Merged{}, err
		}
	}
	if keepOurs != nil {
		kept := slices.DeleteFunc(slices.Clone(conflicts), func(path string) bool { return !keepOurs(path) })
		if tree, err = r.restore(ctx, tree, ours, kept); err != nil {
			return Merged{}, err
		}
	}
	point, err := r.commit(ctx, tree, message, when, onto)
	return Merged{Point: point, Conflicts: conflicts}, err
}

// mergeFrom adds to ours what changed between base and its descendant theirs. Before git 2.40
// merge-tree cannot be told the base, so ours is given a history in which there is no other.
func (r *Repo) mergeFrom(ctx context.Context, base core.Commit, ours core.Tree, theirs core.Commit) (core.Tree, []string, error) {
	standIn, err := r.commit(ctx, ours, "Our side of a merge", timeless, base)
	if err != nil {
		return "", nil, err
	}
	return r.mergeCommits(ctx, standIn.Commit, theirs)
}

// mergeCommits returns the merged tree and the paths that conflict in it.
func (r *Repo) mergeCommits(ctx context.Context, ours, theirs core.Commit) (core.Tree, []string, error) {
	out, err := r.git.list(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages",
		"--allow-unrelated-histories", string(ours), string(theirs))
	if conflicted := saidNo(err) && len(out) > 1; err != nil && !conflicted {
		return "", nil, err
	}
	return core.Tree(out[0]), slices.Sorted(slices.Values(out[1:])), nil
}

// restore returns tree with the given paths as source has them, or lacks them.
func (r *Repo) restore(ctx context.Context, tree, source core.Tree, paths []string) (core.Tree, error) {
	if len(paths) == 0 {
		return tree, nil
	}
	kept, err := r.git.list(ctx, withPaths("literal", paths, "ls-tree", "-r", "-z", string(source))...)
	if err != nil {
		return "", err
	}
	var entries []string
	for _, path := range paths {
		entries = append(entries, "0 "+string(tree)+"\t"+path)
	}
	g, done, err := r.git.with(ownIndexSettings...).onCopyOf("")
	if err != nil {
		return "", err
	}
	defer done()
	if err := g.run(ctx, "read-tree", string(tree)); err != nil {
		return "", err
	}
	if err := g.setEntries(ctx, append(entries, kept...)); err != nil {
		return "", err
	}
	return g.writeTree(ctx)
}
