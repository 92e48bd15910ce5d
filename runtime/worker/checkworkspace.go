package worker

import (
	"context"
	"crypto/rand"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
)

// checkWorkspace is the clean workspace of one job. No agent has ever worked in it.
type checkWorkspace struct {
	*activeWorkspace
	rec  *recorder          // rec records the job's output.
	spec core.WorkspaceSpec // spec names the commit that is on disk.
}

// openCheckWorkspace takes a workspace for a job. The caller fills it with prepare, and releases it afterwards.
func (w *Worker) openCheckWorkspace(ctx context.Context, e request) (*checkWorkspace, error) {
	spec := core.WorkspaceSpec{Owner: string(e.Trace) + " " + rand.Text()}
	ws, err := w.acquire(ctx, e, workspace.ForCheck, spec)
	if err != nil {
		return nil, err
	}
	if !e.Environment.Unconfined {
		ws.sandbox().OpenAhead() // The sandbox is set up in the background, while the caller fills the workspace.
	}
	rec := w.newRecorder(e.Trace, string(e.Job.ID))
	rec.open()
	return &checkWorkspace{activeWorkspace: ws, rec: rec, spec: spec}, nil
}

// prepare puts a commit's files on disk, and makes sure that install and setup have run. A step has a result only if it
// failed or edited tracked files.
func (c *checkWorkspace) prepare(ctx context.Context, at core.Commit) ([]core.CheckResult, error) {
	if err := c.switchTo(ctx, at); err != nil {
		return nil, err
	}
	defer c.slot.MarkUsed()
	p := preparation{Environment: c.currentRequest().Environment, at: at, rec: c.rec, stopAgent: noAgentToStop}
	return c.activeWorkspace.prepare(ctx, p)
}

// switchTo puts another commit's files on disk, without running install or setup. The files that git ignores stay.
func (c *checkWorkspace) switchTo(ctx context.Context, at core.Commit) error {
	c.spec.Head = at
	c.spec.Files = at
	c.spec.Epoch++ // The files are replaced only for a new epoch.
	done := c.w.fills.beginUrgent()
	defer done()
	return c.fill(ctx, c.spec)
}
