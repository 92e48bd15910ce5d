package workspace

import (
	"context"
	"fmt"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
)

// An agent sometimes leaves the commit that its workspace started at, as with `git checkout main`. Its files then lack
// the run's earlier tasks and the person's uncommitted work, and may hold commits that the run should not have. None of
// that is the agent's work. So a snapshot takes only what the agent changed since the commit that it went to.

// headMove is an entry of the workspace's reflog in which a checkout or a reset moved HEAD to another commit.
type headMove struct {
	from, to   core.Commit
	isCheckout bool
}

// headMoves returns the checkouts and the resets, oldest first.
func (a agentGit) headMoves() (moves []headMove) {
	for line := range strings.Lines(a.read("logs/HEAD")) {
		// A line of the reflog starts with the old commit and the new one. After a tab comes "action: details".
		commits, message, _ := strings.Cut(line, "\t")
		fields := strings.Fields(commits)
		action, _, _ := strings.Cut(message, ":")
		if len(fields) < 2 || (action != "checkout" && action != "reset") {
			continue
		}
		move := headMove{from: core.Commit(fields[0]), to: core.Commit(fields[1]), isCheckout: action == "checkout"}
		if move.from != move.to && isObjectID(move.from) && isObjectID(move.to) {
			moves = append(moves, move)
		}
	}
	return moves
}

// otherBase returns the commit that the agent has switched to and is working on, which is one that the agent did not
// make. It is empty if the agent is working on start, which is the commit that the workspace began with. It is also
// empty if the agent's base cannot be found out.
func (a agentGit) otherBase(ctx context.Context, start core.Commit) core.Commit {
	moves, head := a.headMoves(), a.head()
	if len(moves) == 0 || head == "" || head == start {
		return ""
	}
	g, ok := a.withObjects()
	if !ok {
		return ""
	}
	lastMove := moves[len(moves)-1]
	base := newestKnownCommit(ctx, g, lastMove.to, start)
	if base == "" || base == start {
		return ""
	}
	contains := func(commit, ancestor core.Commit) bool {
		return g.run(ctx, "merge-base", "--is-ancestor", string(ancestor), string(commit)) == nil
	}
	hasLeftBase := !contains(head, base)
	hasMergedStart := contains(head, start) && !contains(base, start)
	if hasLeftBase || hasMergedStart {
		return ""
	}
	return base
}

// newestKnownCommit skips the agent's own commits in the history of tip, and returns the commit that they build on. It
// is empty if they build on several commits or on none, or if git cannot read them.
func newestKnownCommit(ctx context.Context, g git, tip, start core.Commit) core.Commit {
	args := append([]string{"rev-list", "--boundary", string(tip), "--not"}, knownCommits(start)...)
	history, err := g.text(ctx, args...)
	if err != nil {
		return ""
	}
	if history == "" { // The agent did not make tip.
		return tip
	}
	// Git puts a hyphen before each known commit at which it stopped.
	if strings.Count(history, "-") != 1 {
		return ""
	}
	_, known, _ := strings.Cut(history, "-")
	known, _, _ = strings.Cut(known, "\n")
	return core.Commit(known)
}

// knownCommits returns the arguments of rev-list for all commits that the agent has not made.
func knownCommits(start core.Commit) []string {
	return []string{"--branches", "--remotes", "--tags", string(start)}
}

// moveWork takes the changes between the commit base and a tree, and applies them to the commit start. If they
// conflict, the result has conflict markers, and a finding tells the agent how to resolve them.
func (r *Repo) moveWork(
	ctx context.Context,
	tree core.Tree,
	base, start core.Commit,
) (core.Tree, []policy.Finding, error) {
	work, err := r.commit(ctx, tree, "Work on another commit", fixedDate, base)
	if err != nil {
		return "", nil, err
	}
	onto, err := r.Resolve(ctx, string(start))
	if err != nil {
		return "", nil, err
	}
	moved, conflicts, err := r.Merger().mergeFrom(ctx, base, onto.Tree, work.Commit)
	if err != nil || len(conflicts) == 0 {
		return moved, nil, err
	}
	detail := fmt.Sprintf("was changed on the commit %.12[1]s, but the task began at %.12[2]s, where that change "+
		"conflicts. Commit your work, run `git rebase --onto %.12[2]s %.12[1]s`, and resolve the conflicts in %[3]s",
		base, start, quoted(conflicts))
	return moved, []policy.Finding{{Rule: policy.WrongBase, Path: conflicts[0], Detail: detail}}, nil
}
