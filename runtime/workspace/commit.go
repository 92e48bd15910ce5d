package workspace

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
)

// ErrUnknownRevision means that a name or id stands for no commit in the repository.
var ErrUnknownRevision = errors.New("no such commit, branch or tag")

// fixedDate is the date of the commits that only stand for a tree. With it, a commit's id does not depend on
// when the commit is made.
var fixedDate = time.Unix(0, 0)

// Resolve returns the commit that rev names, with its tree.
func (r *Repo) Resolve(ctx context.Context, rev string) (core.Point, error) {
	queries := nulTerminated([]string{rev + "^{commit}", rev + "^{commit}^{tree}"})
	out, err := r.git.withStdin(queries).text(ctx, "cat-file", "-z", "--batch-check=%(objectname)")
	if err != nil {
		return core.Point{}, err
	}
	if strings.Contains(out, " ") {
		// git has printed "<rev> missing" or "<rev> ambiguous".
		return core.Point{}, fmt.Errorf("%q: %w", rev, ErrUnknownRevision)
	}
	commit, tree, _ := strings.Cut(out, "\n")
	return core.Point{Commit: core.Commit(commit), Tree: core.Tree(tree)}, nil
}

// IsAncestor reports whether ancestor is commit or in its history.
func (r *Repo) IsAncestor(ctx context.Context, ancestor, commit core.Commit) (bool, error) {
	err := r.git.run(ctx, "merge-base", "--is-ancestor", string(ancestor), string(commit))
	if answeredNo(err) {
		return false, nil
	}
	return err == nil, err
}

// commit makes an unsigned commit of a tree, with the user as its author. It moves no ref. Empty parents are skipped.
func (r *Repo) commit(
	ctx context.Context,
	tree core.Tree,
	message string,
	when time.Time,
	parents ...core.Commit,
) (core.Point, error) {
	return r.writeCommit(ctx, newCommit{tree: tree, message: message, when: when, parents: parents, author: r.author()})
}

// newCommit is a commit that is about to be written.
type newCommit struct {
	tree    core.Tree
	parents []core.Commit
	message string
	author  identity
	when    time.Time
	signed  bool
}

func (r *Repo) writeCommit(ctx context.Context, c newCommit) (core.Point, error) {
	// A commit can hold any text but NUL and broken UTF-8.
	const replacementCharacter = "\uFFFD"
	message := strings.ToValidUTF8(c.message, replacementCharacter)
	message = strings.ReplaceAll(message, "\x00", replacementCharacter)
	g := r.git.withStdin(strings.TrimRight(message, "\n") + "\n")
	signOption := "--no-gpg-sign"
	if c.signed {
		signOption = "--gpg-sign"
		// The signing program finds its agent and its terminal through the caller's environment.
		g.env = withoutGitVariables(r.callerEnv)
	}
	args := []string{"commit-tree", signOption, string(c.tree)}
	for _, parent := range c.parents {
		if parent != "" {
			args = append(args, "-p", string(parent))
		}
	}
	date := fmt.Sprintf("@%d +0000", max(c.when.Unix(), 0)) // Git accepts no date before 1970.
	committer := r.committer()
	g.env = append(g.env,
		"GIT_AUTHOR_NAME="+c.author.name, "GIT_AUTHOR_EMAIL="+c.author.email, "GIT_AUTHOR_DATE="+date,
		"GIT_COMMITTER_NAME="+committer.name, "GIT_COMMITTER_EMAIL="+committer.email, "GIT_COMMITTER_DATE="+date,
	)
	id, err := g.text(ctx, args...)
	if err == nil {
		r.recentCommits.putFirst(recentAnswer[core.Commit, newCommit]{key: core.Commit(id), value: c})
	}
	return core.Point{Commit: core.Commit(id), Tree: c.tree}, err
}

func (r *Repo) emptyTree(ctx context.Context) (core.Tree, error) {
	id, err := r.git.text(ctx, "hash-object", "-w", "-t", "tree", "--stdin")
	return core.Tree(id), err
}
