package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/proof"
	"github.com/muster/muster/runtime/workspace"
)

// branchHandlers keep a run in step with its branch, which the user may rename or move at any time.
type branchHandlers struct{ *daemon }

func (h branchHandlers) register(mux *http.ServeMux) { api.Rename.Serve(mux, h.rename) }

func (h branchHandlers) rename(ctx context.Context, _ api.Caller, req api.RenameRequest) (core.Status, error) {
	run, err := h.syncBranch(ctx, req.Run, noCheckedCommit)
	if err != nil || run.Branch == req.Name {
		return run, err
	}
	_, err = h.repo.Branches().Head(ctx, run.Branch)
	if errors.Is(err, workspace.ErrUnknownRevision) {
		// The user has deleted the old branch, so there is nothing to rename.
		err = h.repo.Branches().CreateNamed(ctx, req.Name, run.Tip)
	} else {
		err = h.repo.Branches().Rename(ctx, run.Branch, req.Name)
	}
	if err != nil {
		return run, err
	}
	return h.reportBranch(run.Trace, core.BranchSeen{BranchState: core.BranchState{Name: req.Name}})
}

// noCheckedCommit tells syncBranch that the caller has not run the checks on any commit.
const noCheckedCommit core.Commit = ""

// syncBranch tells a run what the user has done to its branch, and returns the run's status. prefix names the run, as
// for resolve. checked is a commit on which the run's checks have just passed, or is noCheckedCommit.
func (h branchHandlers) syncBranch(ctx context.Context, prefix string, checked core.Commit) (core.Status, error) {
	run, err := h.statusOf(prefix)
	if err != nil {
		return run, err
	}
	cannotStore := run.Fault != ""
	if cannotStore || h.repo.Branches().IsAt(run.Branch, run.Tip) {
		return run, nil
	}
	seen := core.BranchSeen{Tip: run.Tip}
	seen.Name, err = h.repo.Branches().CurrentName(ctx, run.Branch)
	if err == nil {
		seen.Head, err = h.repo.Branches().Head(ctx, seen.Name)
	}
	// Git's error is not passed on, because the branch may have been deleted. The run then keeps its commits, and can
	// still be applied. Only a cancelled request is an error.
	unchanged := seen.Name == run.Branch && seen.Head.Commit == run.Tip
	if err != nil || unchanged {
		return run, ctx.Err()
	}
	seen.Checked = seen.Head.Commit == checked
	seen.Dropped, err = h.repo.Branches().Dropped(ctx, run.Tip, seen.Head)
	if err != nil {
		return run, err
	}
	// The run's log will name this commit, so git must keep it even if the user moves the branch again.
	err = h.repo.Pins().Set(ctx, run.Trace, "moved-to-"+string(seen.Head.Commit), seen.Head.Commit)
	if err != nil {
		return run, err
	}
	seen.NetDiff, err = proof.NetDiff(ctx, netDiffTo(seen.Head.Commit, run), h.repo)
	if err != nil {
		return run, err
	}
	return h.reportBranch(run.Trace, seen)
}

// netDiffTo returns the job that brings a run's evidence up to date after the user has moved the run's branch to head.
// The job compares the run's base with head.
func netDiffTo(head core.Commit, run core.Status) core.NetDiffJob {
	job := core.NetDiffJob{Span: core.Span{From: run.Base, To: head}}
	if len(run.Evidence.Untested) > 0 {
		job.Untested = []core.LinesAt{{Commit: run.Tip, Lines: run.Evidence.Untested}}
	}
	return job
}

// reportBranch gives a run the state of its branch, and returns the run's status after that.
func (h branchHandlers) reportBranch(trace core.TraceID, seen core.BranchSeen) (core.Status, error) {
	if _, err := h.engine.Do(trace, core.Input{Command: seen}, nil); err != nil {
		return core.Status{}, err
	}
	return h.statusOf(string(trace))
}

// runOn returns the newest run whose branch has the given name, or "" if there is none.
func (h branchHandlers) runOn(branch string) core.TraceID {
	stored, _ := h.store.Runs(allRuns) // A run that cannot be listed is not found.
	for _, run := range stored {
		var summary core.Status
		if run.Open { // The stored summary of an open run is out of date.
			summary, _ = h.statusOf(run.Trace)
		} else if err := json.Unmarshal(run.Data, &summary); err != nil {
			continue
		}
		if summary.Branch == branch {
			return core.TraceID(run.Trace)
		}
	}
	return ""
}
