package catalog

import (
	"context"
	"log/slog"
	"slices"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/workspace"
)

// FollowMovedBranches updates the catalog after the user has changed a run's branch, for example by removing a task's
// commit from it. It starts a repository's daemon only if such a branch has moved in that repository.
func FollowMovedBranches(ctx context.Context, stateHome string) {
	all := checkouts(stateHome)
	readAll(all)
	for _, c := range all {
		if !c.hasMovedBranch(ctx) {
			continue
		}
		client := api.NewClient(c.paths, "")
		err := client.Connect(ctx)
		if err == nil {
			// Listing the runs makes the daemon check their branches.
			_, err = api.Runs.Do(ctx, client, api.RunsRequest{})
		}
		if err != nil {
			slog.Debug("following the branches of runs", "repository", c.paths.Repo, "err", err)
		}
	}
}

// hasMovedBranch reports whether the branch of a stopped run with merged work is no longer at the recorded tip.
func (c *checkout) hasMovedBranch(ctx context.Context) bool {
	tips := workspace.BranchTips{}
	const daemonRunning = true // This leaves each run in its recorded state.
	for _, run := range slices.Backward(c.repository(daemonRunning).Runs) {
		// The oldest run comes first, so a branch name that was used again ends up with the newest run. An active run is
		// left out, because its daemon watches its branch.
		delete(tips, run.Branch)
		if run.Merged > 0 && run.Tip != "" && !run.needsDaemon() {
			tips[run.Branch] = run.Tip
		}
	}
	return len(tips.Moved(ctx, c.paths.Repo)) > 0
}
