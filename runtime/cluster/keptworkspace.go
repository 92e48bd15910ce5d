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
	discard core.Effect // discard is the effect that frees the workspace.
	// subscriptions answer a coordinator that looks for the workspace. There is one for each valid workspaceKey.
	subscriptions map[string]*nats.Subscription
	lastUsed      time.Time // lastUsed is when a lease on the workspace last ended.
}

// acquire makes a lease the only user of its workspace, by ending any earlier lease on it. It discards the workspace if
// its files are not those that the lease's first effect asks for.
func (c *repoCache) acquire(l *workerLease, firstEffect core.Effect) {
	c.cleaning.RLock() // This waits for a clean-up that is in progress.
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
	kept := c.kept[l.WorkspaceOwner]
	stale := kept != nil && kept.subscriptions[workspaceKey(workspaceOf(firstEffect))] == nil
	c.mu.Unlock()
	if stale {
		c.discard(l.WorkspaceOwner, kept)
	}
}

// release forgets a lease that has ended, and records when its run and its workspace were last used.
func (c *repoCache) release(l *workerLease) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.leases[l.WorkspaceOwner] == l {
		delete(c.leases, l.WorkspaceOwner)
	}
	maps.DeleteFunc(c.routes, func(_ route, to *workerLease) bool { return to == l })
	c.lastUsed[l.Trace] = time.Now()
	if c.kept[l.WorkspaceOwner] != nil {
		c.kept[l.WorkspaceOwner].lastUsed = time.Now()
	}
}

// recordFiles records which files an effect started with in a task's workspace, and which it ended with. snapshot holds
// the latter, and is nil if there are none yet. From then on, the worker answers a coordinator that looks for the
// workspace with either set of files.
func (c *repoCache) recordFiles(e core.Effect, snapshot *core.Snapshot) {
	spec := workspaceOf(e)
	if !spec.BelongsToTask {
		return
	}
	keys := []string{workspaceKey(spec)}
	if snapshot != nil {
		spec.Files = snapshot.Commit
		keys = append(keys, workspaceKey(spec))
	}
	node := c.node
	kept := &keptWorkspace{discard: discardEffect(e), subscriptions: map[string]*nats.Subscription{}}
	for _, key := range slices.Compact(keys) {
		// This fails only once the connection is closed permanently.
		kept.subscriptions[key], _ = respond(node.conn, workspacePrefix+key, func(r requirements) (string, bool) {
			if node.ctx.Err() != nil || !node.canTake(r) {
				return "", true // The empty id says that this worker cannot take the work.
			}
			return node.id, true
		})
	}
	c.setKept(spec.Owner, kept)
}

func (c *repoCache) forget(owner string) { c.setKept(owner, nil) }

// setKept replaces the record of an owner's workspace. A nil record removes it.
func (c *repoCache) setKept(owner string, kept *keptWorkspace) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.kept[owner]; old != nil {
		for _, sub := range old.subscriptions {
			_ = sub.Unsubscribe()
		}
	}
	if kept == nil {
		delete(c.kept, owner)
	} else {
		c.kept[owner] = kept
	}
}

func (c *repoCache) discard(owner string, kept *keptWorkspace) {
	c.forget(owner)
	outcome := c.worker.Perform(context.Background(), c.node.Env, kept.discard)
	if end, ok := outcome.(core.JobEnded); ok && end.Error != "" {
		slog.Error("freeing a workspace", "owner", owner, "err", end.Error)
	}
}

// cleanUp stops the services and drops the pins of each run that has had no lease for runIdle. It frees each workspace
// that has had none for workspaceIdle.
func (c *repoCache) cleanUp(runIdle, workspaceIdle time.Duration) {
	c.cleaning.Lock()
	defer c.cleaning.Unlock()
	c.mu.Lock()
	idleWorkspaces := maps.Clone(c.kept)
	maps.DeleteFunc(idleWorkspaces, func(owner string, kept *keptWorkspace) bool {
		return c.leases[owner] != nil || time.Since(kept.lastUsed) < workspaceIdle
	})
	idleRuns := maps.Clone(c.lastUsed)
	maps.DeleteFunc(idleRuns, func(_ core.TraceID, used time.Time) bool { return time.Since(used) < runIdle })
	for _, l := range c.leases {
		delete(idleRuns, l.Trace)
	}
	for trace := range idleRuns {
		delete(c.lastUsed, trace)
	}
	c.mu.Unlock()
	for owner, kept := range idleWorkspaces {
		c.discard(owner, kept)
	}
	for trace := range idleRuns {
		c.worker.StopServices(trace)
		if err := c.worker.Repo.Pins().Drop(context.Background(), trace); err != nil {
			slog.Error("forgetting a run", "run", trace.Short(), "err", err)
		}
	}
}
