package cluster

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/muster/muster/runtime/core"
)

// keptWorkspace is a task's workspace on a worker. It is kept after its lease ends, because after a crash of the
// coordinator it has the only copy of the last turn's edits. It is valid while the task's files are those that its
// last turn started or ended with. Any other files were made elsewhere, and then it is stale.
type keptWorkspace struct {
	discard core.Effect                   // discard is the effect that frees the workspace.
	keys    map[string]*nats.Subscription // Each answers a coordinator that looks for that workspaceKey.
	used    time.Time                     // used is when a lease on the workspace last ended.
}

// acquire makes a lease the only user of its workspace. It discards the workspace if that is stale for first,
// the lease's first effect.
func (c *repoCache) acquire(l *workerLease, first core.Effect) {
	c.cleaning.RLock()
	c.mu.Lock()
	earlier := c.leases[l.WorkspaceOwner]
	c.leases[l.WorkspaceOwner] = l
	c.mu.Unlock()
	c.cleaning.RUnlock()
	if earlier != nil {
		earlier.end(errClosed)
		<-earlier.stopped
	}
	c.mu.Lock()
	k := c.kept[l.WorkspaceOwner]
	stale := k != nil && k.keys[workspaceKey(workspaceOf(first))] == nil
	c.mu.Unlock()
	if stale {
		c.discard(l.WorkspaceOwner, k)
	}
}

func (c *repoCache) release(l *workerLease) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.leases[l.WorkspaceOwner] == l {
		delete(c.leases, l.WorkspaceOwner)
	}
	maps.DeleteFunc(c.routes, func(_ route, to *workerLease) bool { return to == l })
	c.used[l.Trace] = time.Now()
	if c.kept[l.WorkspaceOwner] != nil {
		c.kept[l.WorkspaceOwner].used = time.Now()
	}
}

// recordFiles records which files an effect started with in a task's workspace, and which it ended with, if it has
// ended. From then on, the worker answers a coordinator that looks for the workspace with either set of files.
func (c *repoCache) recordFiles(e core.Effect, ended *core.Snapshot) {
	spec := workspaceOf(e)
	if !spec.Kept {
		return
	}
	keys := []string{workspaceKey(spec)}
	if ended != nil {
		spec.Files = ended.Commit
		keys = append(keys, workspaceKey(spec))
	}
	w := c.node
	k := &keptWorkspace{discard: discardEffect(e), keys: map[string]*nats.Subscription{}}
	for _, key := range slices.Compact(keys) {
		// This fails only once the connection is closed permanently.
		k.keys[key], _ = respond(w.conn, workspacePrefix+key, func(r requirements) (string, bool) {
			if w.ctx.Err() != nil || !w.meets(r) {
				return "", true // The empty id says that this worker cannot take the work.
			}
			return w.id, true
		})
	}
	c.replace(spec.Owner, k)
}

func (c *repoCache) forget(owner string) { c.replace(owner, nil) }

func (c *repoCache) replace(owner string, k *keptWorkspace) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.kept[owner]; old != nil {
		for _, sub := range old.keys {
			_ = sub.Unsubscribe()
		}
	}
	if k == nil {
		delete(c.kept, owner)
	} else {
		c.kept[owner] = k
	}
}

func (c *repoCache) discard(owner string, k *keptWorkspace) {
	c.forget(owner)
	if end, ok := c.worker.Perform(context.Background(), c.node.Env, k.discard).(core.JobEnded); ok && end.Error != "" {
		slog.Error("freeing a workspace", "owner", owner, "err", end.Error)
	}
}

// cleanUp stops the services and drops the pins of each run that has had no lease for runIdle. It frees each workspace
// that has had none for workspaceIdle.
func (c *repoCache) cleanUp(runIdle, workspaceIdle time.Duration) {
	c.cleaning.Lock()
	defer c.cleaning.Unlock()
	c.mu.Lock()
	idleWorkspaces, idleRuns := maps.Clone(c.kept), maps.Clone(c.used)
	maps.DeleteFunc(
		idleWorkspaces,
		func(owner string, k *keptWorkspace) bool {
			return c.leases[owner] != nil || time.Since(k.used) < workspaceIdle
		},
	)
	maps.DeleteFunc(idleRuns, func(_ core.TraceID, used time.Time) bool { return time.Since(used) < runIdle })
	for _, l := range c.leases {
		delete(idleRuns, l.Trace)
	}
	for trace := range idleRuns {
		delete(c.used, trace)
	}
	c.mu.Unlock()
	for owner, k := range idleWorkspaces {
		c.discard(owner, k)
	}
	for trace := range idleRuns {
		c.worker.StopServices(trace)
		if err := c.worker.Repo.Pins().Drop(context.Background(), trace); err != nil {
			slog.Error("forgetting a run", "run", trace.Short(), "err", err)
		}
	}
}
