package workspace

import (
	"context"
	"slices"
	"strings"
)

const maxRecentBranches = 30

// TrackedFiles lists the paths in HEAD.
func (r *Repo) TrackedFiles(ctx context.Context) ([]string, error) {
	return r.git.list(ctx, "ls-tree", "-r", "-z", "--name-only", "--full-tree", "HEAD")
}

// RecentBranches lists the branches with the newest commits, newest first, up to maxRecentBranches. It leaves out those
// that start with "muster/", which belong to runs.
func (r *Repo) RecentBranches(ctx context.Context) ([]string, error) {
	names, err := r.git.text(ctx, "for-each-ref", "--sort=-committerdate", "--format=%(refname:lstrip=2)", "refs/heads")
	belongsToRun := func(name string) bool { return strings.HasPrefix(name, "muster/") }
	branches := slices.DeleteFunc(strings.Fields(names), belongsToRun)
	return branches[:min(len(branches), maxRecentBranches)], err
}
