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

// keeping is a task's workspace on a worker. It outlasts its lease, since after
// a crash of the coordinator it has the only copy of the last turn's edits. It
// is good for as long as the run's files are those it began that turn with, or
// ended it with: any other files were made elsewhere, and it is stale.
type keeping struct {
	discard core.Effect
	marks   map[string]*nats.Subscription // each answers a coordinator that looks for those files
	used    time.Time
}

// occupy makes a lease the only one to use its workspace, and empties that if it is stale.
func (c *cache) occupy(t *tenancy, first core.Effect) {
	c.tidying.RLock()
	c.mu.Lock()
	earlier := c.tenants[t.Owner]
	c.tenants[t.Owner] = t
	c.mu.Unlock()
	c.tidying.RUnlock()
	if earlier != nil {
		earlier.end(errClosed)
		<-earlier.over
	}
	c.mu.Lock()
	k := c.kept[t.Owner]
	stale := k != nil && k.marks[mark(placeOf(first))] == nil
	c.mu.Unlock()
	if stale {
		c.discard(t.Owner, k)
	}
}

func (c *cache) vacate(t *tenancy) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tenants[t.Owner] == t {
		delete(c.tenants, t.Owner)
	}
	maps.DeleteFunc(c.routes, func(_ route, to *tenancy) bool { return to == t })
	c.used[t.Trace] = time.Now()
	if c.kept[t.Owner] != nil {
		c.kept[t.Owner].used = time.Now()
	}
}

// remember records the files that an effect began with in a task's workspace, and any that it ended with.
func (c *cache) remember(e core.Effect, ended *core.Snapshot) {
	place := placeOf(e)
	if !place.Kept {
		return
	}
	marks := []string{mark(place)}
	if ended != nil {
		place.Files = ended.Commit
		marks = append(marks, mark(place))
	}
	k, w := &keeping{discard: discarding(e), marks: map[string]*nats.Subscription{}}, c.lender
	for _, mark := range slices.Compact(marks) {
		// This fails only once the connection is closed for good.
		k.marks[mark], _ = answer(w.conn, keepsPrefix+mark, func(n need) (string, bool) {
			if w.ctx.Err() != nil || !w.meets(n) {
				return "", true
			}
			return w.id, true
		})
	}
	c.replace(place.Owner, k)
}

func (c *cache) forget(owner string) { c.replace(owner, nil) }

func (c *cache) replace(owner string, k *keeping) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.kept[owner]; old != nil {
		for _, sub := range old.marks {
			_ = sub.Unsubscribe()
		}
	}
	c.kept[owner] = k
	if k == nil {
		delete(c.kept, owner)
	}
}

func (c *cache) discard(owner string, k *keeping) {
	c.forget(owner)
	if end, ok := c.worker.Perform(context.Background(), c.lender.Env, k.discard).(core.JobEnded); ok && end.Error != "" {
		slog.Error("freeing a workspace", "owner", owner, "err", end.Error)
	}
}

// tidy ends the setups of runs, and frees the workspaces, that no lease has used for so long.
func (c *cache) tidy(setups, workspaces time.Duration) {
	c.tidying.Lock()
	defer c.tidying.Unlock()
	c.mu.Lock()
	kept, runs := maps.Clone(c.kept), maps.Clone(c.used)
	maps.DeleteFunc(
		kept,
		func(owner string, k *keeping) bool { return c.tenants[owner] != nil || time.Since(k.used) < workspaces },
	)
	maps.DeleteFunc(runs, func(_ core.TraceID, used time.Time) bool { return time.Since(used) < setups })
	for _, t := range c.tenants {
		delete(runs, t.Trace)
	}
	for trace := range runs {
		delete(c.used, trace)
	}
	c.mu.Unlock()
	for owner, k := range kept {
		c.discard(owner, k)
	}
	for trace := range runs {
		c.worker.StopServices(trace)
		if err := c.worker.Repo.DropPins(context.Background(), trace); err != nil {
			slog.Error("forgetting a run", "run", trace.Short(), "err", err)
		}
	}
}
