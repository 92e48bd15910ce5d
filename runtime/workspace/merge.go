package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
)

// Merged is the commit that a merge has made. Its first parent is the commit that was merged onto. Conflicts are the
// paths that conflicted. Those files have conflict markers, unless the caller chose to keep its own side of them.
type Merged struct {
	core.Point
	Conflicts []string
}

// Merger merges commits. It only adds objects, and changes no checkout and no ref.
type Merger struct{ repo *Repo }

// Merger returns the operations that merge commits.
func (r *Repo) Merger() Merger { return Merger{repo: r} }

// Merge applies the change of the commit work to the commit onto, as `git cherry-pick` would, and commits the result.
// The same arguments give the same commit.
//
// If keepOurs returns true for a conflicting path, that path stays as onto has it, and is still reported as a conflict.
// keepOurs may be nil.
func (m Merger) Merge(
	ctx context.Context,
	onto, work core.Commit,
	message string,
	when time.Time,
	keepOurs func(path string) bool,
) (Merged, error) {
	// If work was just committed directly on top of onto, its tree is already the result.
	written, found := m.repo.recentCommits.find(work)
	if found && slices.Equal(written.parents, []core.Commit{onto}) {
		point, err := m.repo.commit(ctx, written.tree, message, when, onto)
		return Merged{Point: point}, err
	}
	// Git prints the parent of work, the tree of work and the tree of onto. For the last argument it prints the two
	// commits, and then their merge bases, each after a "^".
	out, err := m.repo.git.text(ctx, "rev-parse", string(work)+"^", string(work)+"^{tree}", string(onto)+"^{tree}",
		string(onto)+"..."+string(work))
	if err != nil {
		return Merged{}, fmt.Errorf("merge %.12s onto %.12s: %w", work, onto, err)
	}
	ids := strings.Fields(out)
	workParent := core.Commit(ids[0])
	workTree := core.Tree(ids[1])
	ontoTree := core.Tree(ids[2])
	mergeBases := ids[5:]
	var tree core.Tree
	var conflicts []string
	switch {
	case workParent == onto:
		tree = workTree
	case slices.Equal(mergeBases, []string{"^" + string(workParent)}):
		// The only merge base is the parent of work, so git's own merge takes just that commit's change.
		tree, conflicts, err = m.mergeCommits(ctx, onto, work)
	default:
		tree, conflicts, err = m.mergeFrom(ctx, workParent, ontoTree, work)
	}
	if err != nil {
		return Merged{}, err
	}
	merged := Merged{Point: core.Point{Tree: tree}, Conflicts: conflicts}
	return m.commitMerged(ctx, merged, ontoTree, message, when, keepOurs, onto)
}

// Join merges the histories of onto and work, as git would. The new commit's parents are onto and secondParent, which
// may be work itself. Conflicts are as for [Merger.Merge].
func (m Merger) Join(
	ctx context.Context,
	onto, work, secondParent core.Commit,
	message string,
	when time.Time,
	keepOurs func(path string) bool,
) (Merged, error) {
	ours, err := m.repo.Resolve(ctx, string(onto))
	if err != nil {
		return Merged{}, err
	}
	tree, conflicts, err := m.mergeCommits(ctx, onto, work)
	if err != nil {
		return Merged{}, err
	}
	merged := Merged{Point: core.Point{Tree: tree}, Conflicts: conflicts}
	return m.commitMerged(ctx, merged, ours.Tree, message, when, keepOurs, onto, secondParent)
}

// Mark merges theirs, such as the head of the user's branch, into a run's tip, and leaves conflict markers in the
// files. If theirs has an unrelated history, it is treated as a change of the run's base. Then only what both sides
// changed conflicts. keepOurs is as for [Merger.Merge].
func (m Merger) Mark(
	ctx context.Context,
	base, tip core.Commit,
	theirs core.Point,
	keepOurs func(path string) bool,
) (Merged, error) {
	work := theirs
	err := m.repo.git.run(ctx, "merge-base", string(tip), string(theirs.Commit))
	if historiesAreUnrelated := answeredNo(err); historiesAreUnrelated {
		work, err = m.repo.commit(ctx, theirs.Tree, "Their side of a merge", fixedDate, base)
	}
	if err != nil {
		return Merged{}, err
	}
	return m.Join(ctx, tip, work.Commit, theirs.Commit, "Merge, with conflicts marked", time.Now(), keepOurs)
}

// commitMerged commits a merged tree. The conflicted paths for which keepOurs is true are first taken from ours.
func (m Merger) commitMerged(
	ctx context.Context,
	merged Merged,
	ours core.Tree,
	message string,
	when time.Time,
	keepOurs func(string) bool,
	parents ...core.Commit,
) (_ Merged, err error) {
	if keepOurs != nil {
		fromOurs := slices.DeleteFunc(slices.Clone(merged.Conflicts), func(path string) bool { return !keepOurs(path) })
		merged.Tree, err = m.restore(ctx, merged.Tree, ours, fromOurs)
		if err != nil {
			return Merged{}, err
		}
	}
	merged.Point, err = m.repo.commit(ctx, merged.Tree, message, when, parents...)
	return merged, err
}

// mergeFrom applies the change between the commits base and theirs to the tree ours. It returns the merged tree and the
// paths that conflict in it. The commit theirs must descend from base.
func (m Merger) mergeFrom(
	ctx context.Context,
	base core.Commit,
	ours core.Tree,
	theirs core.Commit,
) (core.Tree, []string, error) {
	// Before git 2.40, merge-tree cannot be told the base. So ours is first committed on top of base, which makes base
	// the only common ancestor.
	oursOnBase, err := m.repo.commit(ctx, ours, "Our side of a merge", fixedDate, base)
	if err != nil {
		return "", nil, err
	}
	return m.mergeCommits(ctx, oursOnBase.Commit, theirs)
}

// mergeCommits returns the merged tree and the paths that conflict in it.
func (m Merger) mergeCommits(ctx context.Context, ours, theirs core.Commit) (core.Tree, []string, error) {
	out, err := m.repo.git.list(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages",
		"--allow-unrelated-histories", string(ours), string(theirs))
	// Git prints the tree and then the conflicting paths. It exits with 1 if there are any.
	conflicted := answeredNo(err) && len(out) > 1
	if err != nil && !conflicted {
		return "", nil, err
	}
	return core.Tree(out[0]), slices.Sorted(slices.Values(out[1:])), nil
}

// restore returns tree with the given paths taken from source. A path that source lacks is removed.
func (m Merger) restore(ctx context.Context, tree, source core.Tree, paths []string) (core.Tree, error) {
	if len(paths) == 0 {
		return tree, nil
	}
	sourceEntries, err := m.repo.git.list(ctx, withPaths("literal", paths, "ls-tree", "-r", "-z", string(source))...)
	if err != nil {
		return "", err
	}
	var removals []string
	for _, path := range paths {
		removals = append(removals, removalEntry(string(tree), path))
	}
	g, done, err := m.repo.git.withSettings(ownIndexSettings...).withEmptyIndex()
	if err != nil {
		return "", err
	}
	defer done()
	if err := g.run(ctx, "read-tree", string(tree)); err != nil {
		return "", err
	}
	if err := g.setEntries(ctx, append(removals, sourceEntries...)); err != nil {
		return "", err
	}
	return g.writeTree(ctx)
}
