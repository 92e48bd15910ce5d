package cluster

import (
	"context"

	"github.com/muster/muster/runtime/core"
)

// mustRunLocally reports whether an effect of a run that has a pool is performed on this machine all the same.
func (d *Dispatcher) mustRunLocally(ctx context.Context, e core.Effect) bool {
	switch {
	case e.Process != nil:
		// An A2A agent is remote already, and its token is on this machine.
		return e.Process.Provider.A2A != "" || d.workersCannotUseRepo(ctx, e)
	case e.Job.Check != nil:
		// A check may need what is never sent to workers: untracked files, git hooks, submodules or Git LFS objects.
		check := e.Job.Check
		if len(e.Environment.Copy) > 0 || check.Hooks != nil || d.workersCannotUseRepo(ctx, e) {
			return true
		}
		return !d.local.Repo.Bundles().SelfContained(ctx, check.At.Commit)
	}
	// Of the other jobs, only a snapshot goes to the pool, and only if its workspace is not here.
	return e.Job.Snapshot == nil || d.hasLocalWorkspace(e)
}

// workersCannotUseRepo reports whether the repository is one that workers cannot handle. The answer holds until the run
// next becomes idle, so that all effects of one process go to the same place. On an agent's first turn, it also says in
// the pane why the agent runs here.
func (d *Dispatcher) workersCannotUseRepo(ctx context.Context, e core.Effect) bool {
	d.whyLocalMu.Lock()
	defer d.whyLocalMu.Unlock()
	why, decided := d.whyLocal[e.Trace]
	if !decided {
		repo := d.local.Repo
		switch {
		case repo.Incomplete():
			why = "the repository is a sparse or partial clone"
		case repo.UsesFilters(context.WithoutCancel(ctx), workspaceOf(e).Head):
			why = "the repository uses a git filter, which workers do not have"
		}
		d.whyLocal[e.Trace] = why
	}
	if why != "" && e.Prompt != nil && e.Prompt.Turn == 1 {
		d.local.Notice(e, "This agent runs on the coordinator, because "+why+".")
	}
	return why != ""
}

func (d *Dispatcher) forgetLocality(trace core.TraceID) {
	d.whyLocalMu.Lock()
	defer d.whyLocalMu.Unlock()
	delete(d.whyLocal, trace)
}
