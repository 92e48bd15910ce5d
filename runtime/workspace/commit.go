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

// timeless dates the commits that stand for a tree and nothing more, so that their ids repeat.
var timeless = time.Unix(0, 0)

// Resolve returns the commit that rev names, with its tree.
func (r *Repo) Resolve(ctx context.Context, rev string) (core.Point, error) {
	out, err := r.git.input(nulTerminated([]string{rev + "^{commit}", rev + "^{commit}^{tree}"})).
		text(ctx, "cat-file", "-z", "--batch-check=%(objectname)")
	if err != nil {
		return core.Point{}, err
	}
	if strings.Contains(out, " ") { // "<rev> missing" or "<rev> ambiguous"
		return core.Point{}, fmt.Errorf("%q: %w", rev, ErrUnknownRevision)
	}
	commit, tree, _ := strings.Cut(out, "\n")
	return core.Point{Commit: core.Commit(commit), Tree: core.Tree(tree)}, nil
}

// IsAncestor reports whether ancestor is commit or in its history.
func (r *Repo) IsAncestor(ctx context.Context, ancestor, commit core.Commit) (bool, error) {
	err := r.git.run(ctx, "merge-base", "--is-ancestor", string(ancestor), string(commit))
	if saidNo(err) {
		return false, nil
	}
	return err == nil, err
}

// commit records tree under the user's name. Empty parents are skipped.
func (r *Repo) commit(
	ctx context.Context,
	tree core.Tree,
	message string,
	when time.Time,
	parents ...core.Commit,
) (core.Point, error) {
	return r.commitAs(ctx, r.name, r.email, tree, message, when, parents...)
}

func (r *Repo) commitAs(
	ctx context.Context,
	name, email string,
	tree core.Tree,
	message string,
	when time.Time,
	parents ...core.Commit,
) (core.Point, error) {
	args := []string{"commit-tree", "--no-gpg-sign", string(tree)}
	for _, parent := range parents {
		if parent != "" {
			args = append(args, "-p", string(parent))
		}
	}
	// A commit can hold any text but NUL and broken UTF-8.
	message = strings.ReplaceAll(strings.ToValidUTF8(message, "\uFFFD"), "\x00", "\uFFFD")
	g := r.git.input(strings.TrimRight(message, "\n") + "\n")
	date := fmt.Sprintf("@%d +0000", max(when.Unix(), 0))
	g.env = []string{
		"GIT_AUTHOR_NAME=" + name, "GIT_AUTHOR_EMAIL=" + email, "GIT_AUTHOR_DATE=" + date,
		"GIT_COMMITTER_NAME=" + r.name, "GIT_COMMITTER_EMAIL=" + r.email, "GIT_COMMITTER_DATE=" + date,
	}
	id, err := g.text(ctx, args...)
	return core.Point{Commit: core.Commit(id), Tree: tree}, err
}

func (r *Repo) emptyTree(ctx context.Context) (core.Tree, error) {
	id, err := r.git.text(ctx, "hash-object", "-w", "-t", "tree", "--stdin")
	return core.Tree(id), err
}
