package daemon

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
	"github.com/muster/muster/storage"
)

// runs writes the statuses of the runs as a JSON array, newest first. The store has a summary of each run, which is its
// status in JSON. That is sent as it is, because decoding and encoding a thousand of them would double the time that
// `muster runs` takes.
func (h queryHandlers) runs(ctx context.Context, _ api.Caller, req api.RunsRequest, w *bufio.Writer) error {
	runs, err := h.currentSummaries(ctx, req.Limit)
	if err != nil {
		return err
	}
	// A bufio.Writer remembers its first error, and Flush returns it.
	_ = w.WriteByte('[')
	for i, run := range runs {
		if i > 0 {
			_ = w.WriteByte(',')
		}
		_, _ = w.Write(run.Data)
	}
	_ = w.WriteByte(']')
	return w.Flush()
}

// allStatuses returns the status of every run, newest first.
func (h queryHandlers) allStatuses(ctx context.Context) ([]core.Status, error) {
	runs, err := h.currentSummaries(ctx, allRuns)
	if err != nil {
		return nil, err
	}
	statuses := make([]core.Status, len(runs))
	for i, run := range runs {
		if err := json.Unmarshal(run.Data, &statuses[i]); err != nil {
			return nil, fmt.Errorf("reading the summary of run %s: %w", run.Trace, err)
		}
	}
	return statuses, nil
}

// currentSummaries lists runs as [storage.Store.Runs] does, but replaces each summary that is out of date. That is the
// summary of an open run, and of a run whose branch the user has moved.
func (h queryHandlers) currentSummaries(ctx context.Context, limit int) ([]storage.Run, error) {
	runs, err := h.store.Runs(limit)
	if err != nil {
		return nil, err
	}
	for i := range runs {
		if runs[i].Open {
			h.refreshSummary(&runs[i])
		}
	}
	h.followMovedBranches(ctx, runs)
	return runs, nil
}

// refreshSummary replaces a run's summary with its current status. A run that cannot be read keeps its summary, so that
// one damaged run does not prevent the listing.
func (h queryHandlers) refreshSummary(run *storage.Run) {
	status, err := h.statusOf(run.Trace)
	if err != nil {
		return
	}
	if data, err := json.Marshal(status); err == nil {
		run.Data = data
	}
}

// followMovedBranches brings up to date those runs whose branch the user has moved. The newest run must come first.
func (h queryHandlers) followMovedBranches(ctx context.Context, runs []storage.Run) {
	tips := workspace.BranchTips{}
	owners := map[string]*storage.Run{}
	// The oldest run is visited first, so a branch name that was used again ends up with the newest run.
	for i, run := range slices.Backward(runs) {
		branch := gjson.GetBytes(run.Data, "branch").String()
		tips[branch] = core.Commit(gjson.GetBytes(run.Data, "tip").String())
		owners[branch] = &runs[i]
	}
	for branch := range tips.Moved(ctx, h.paths.Repo) {
		run := owners[branch]
		if _, err := branchHandlers(h).syncBranch(ctx, run.Trace, noCheckedCommit); err == nil {
			h.refreshSummary(run)
		}
	}
}
