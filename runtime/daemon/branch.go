package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/proof"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/runtime/workspace"
)

// branchHandlers keep a run in step with its branch, which the user may rename or move at any time.
type branchHandlers struct{ *daemon }

func (h branchHandlers) register(mux *http.ServeMux) { api.Rename.Serve(mux, h.rename) }

func (h branchHandlers) rename(ctx context.Context, _ api.Caller, req api.RenameRequest) (core.Status, error) {
	run, err := h.syncBranch(ctx, req.Run, "")
	if err != nil || run.Branch == req.Name {
		return run, err
	}
	_, err = h.repo.Branches().Head(ctx, run.Branch)
	if errors.Is(err, workspace.ErrUnknownRevision) {
		// The user has deleted the old branch.
		err = h.repo.Branches().CreateNamed(ctx, req.Name, run.Tip)
	} else {
		err = h.repo.Branches().Rename(ctx, run.Branch, req.Name)
	}
	if err != nil {
		return run, err
	}
	return h.reportBranch(run.Trace, core.BranchSeen{BranchState: core.BranchState{Name: req.Name}})
}

// syncBranch tells a run what the user has done to its branch, and returns the run's status. prefix names the run, as
// for resolve. checked is a commit on which the run's checks have just passed, or is empty.
func (h branchHandlers) syncBranch(ctx context.Context, prefix string, checked core.Commit) (core.Status, error) {
	run, err := h.statusOf(prefix)
	if err != nil || run.Fault != "" || h.repo.Branches().IsAt(run.Branch, run.Tip) {
		return run, err
	}
	seen := core.BranchSeen{Tip: run.Tip}
	seen.Name, err = h.repo.Branches().CurrentName(ctx, run.Branch)
	if err == nil {
		seen.Head, err = h.repo.Branches().Head(ctx, seen.Name)
	}
	// An error is not passed on, because the branch may have been deleted. The run then keeps its commits, and can still
	// be applied.
	if err != nil || (seen.Name == run.Branch && seen.Head.Commit == run.Tip) {
		return run, ctx.Err()
	}
	seen.Checked = seen.Head.Commit == checked
	seen.Dropped, err = h.repo.Branches().Dropped(ctx, run.Tip, seen.Head)
	if err != nil {
		return run, err
	}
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

// netDiffTo describes how to bring a run's evidence up to date with a commit that the user has moved its branch to.
func netDiffTo(head core.Commit, run core.Status) core.NetDiffJob {
	job := core.NetDiffJob{Span: core.Span{From: run.Base, To: head}}
	if len(run.Evidence.Untested) > 0 {
		job.Untested = []core.LinesAt{{Commit: run.Tip, Lines: run.Evidence.Untested}}
	}
	return job
}

func (h branchHandlers) reportBranch(trace core.TraceID, seen core.BranchSeen) (core.Status, error) {
	if _, err := h.engine.Do(trace, core.Input{Command: seen}, nil); err != nil {
		return core.Status{}, err
	}
	return h.statusOf(string(trace))
}

// runOn returns the newest run whose branch has the given name, or "" if there is none.
func (h branchHandlers) runOn(branch string) core.TraceID {
	stored, _ := h.store.Runs(0) // A run that cannot be listed is not found.
	for _, run := range stored {
		var summary core.Status
		if run.Open {
			summary, _ = h.statusOf(run.Trace)
		} else if json.Unmarshal(run.Data, &summary) != nil {
			continue
		}
		if summary.Branch == branch {
			return core.TraceID(run.Trace)
		}
	}
	return ""
}

// These bound the commit messages that agents are shown as examples.
const (
	exampleMessages = 8   // This many messages are shown.
	exampleBodies   = 2   // This many keep their body. The others are cut to their subject.
	exampleBytes    = 300 // Each message is cut to this length.
)

// describeCheckout gathers what a new run needs to know of the user's checkout.
func describeCheckout(ctx context.Context, repo *workspace.Repo, start core.RunStarted) (core.Checkout, error) {
	repo, err := repo.As(ctx, nil) // This reads git's configuration afresh.
	if err != nil {
		return core.Checkout{}, err
	}
	checkout := core.Checkout{Sparse: repo.Sparse(), Partial: repo.Partial()}
	if filepath.IsLocal(start.Checkout.Folder) {
		checkout.Folder = start.Checkout.Folder
	}
	if !start.Settings.NoHooks {
		checkout.Hooks, err = repo.Hooks(ctx, core.PreCommitHook, core.CommitMsgHook)
		if err != nil {
			return checkout, err
		}
	}
	latest := start.Base.Commit
	if start.Base.Dirty {
		latest += "^" // The base is muster's commit of the uncommitted work, so its message is no example.
	}
	messages, err := repo.RecentMessages(ctx, latest, exampleMessages)
	for i, message := range messages {
		if i >= exampleBodies {
			message, _, _ = strings.Cut(message, "\n")
		}
		message, _, _ = strings.Cut(message, "\n\nMuster-") // Agents must not copy muster's trailers.
		checkout.Messages = append(checkout.Messages, text.Head(text.Clean(message), exampleBytes))
	}
	return checkout, err
}
