package cluster

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/worker"
	"github.com/muster/muster/runtime/workspace"
)

// The latest commits to arrive are pinned as if for a run, and tell the coordinator what it need not send.
const arrivals core.TraceID = "arrived"

const maxArrivals = 32

// cache is a worker's copy of one repository, with the workspaces made from it.
type cache struct {
	lender *lender
	worker *worker.Worker

	fetching chan struct{} // held for the next two
	arrived  map[string]core.Commit
	next     int

	tidying sync.RWMutex // keeps new leases out

	mu      sync.Mutex
	tenants map[string]*tenancy // by owner
	routes  map[route]*tenancy
	kept    map[string]*keeping        // by owner
	used    map[core.TraceID]time.Time // when a lease of the run last ended
}

func (w *lender) cacheFor(o offer) (*cache, error) {
	w.opening.Lock()
	defer w.opening.Unlock()
	name := token(o.Repo, o.Format)
	if c := w.caches[name]; c != nil {
		return c, nil
	}
	repo, err := workspace.InitBare(w.ctx, filepath.Join(w.Dir, name, "cache.git"), o.Format)
	if err != nil {
		return nil, err
	}
	pool, err := workspace.OpenPool(repo, filepath.Join(w.Dir, name, "workspaces"))
	if err != nil {
		return nil, err
	}
	c := &cache{lender: w, fetching: make(chan struct{}, 1), tenants: map[string]*tenancy{}, routes: map[route]*tenancy{},
		kept: map[string]*keeping{}, used: map[core.TraceID]time.Time{}}
	c.worker = worker.New(
		worker.Config{
			Name:      w.Name,
			Repo:      repo,
			Pool:      pool,
			Host:      host{c},
			Protected: append([]string{w.Dir}, w.Protected...),
		},
	)
	c.arrived, err = repo.Pins(w.ctx, arrivals)
	if err != nil {
		return nil, err
	}
	// What an earlier process left may have been overtaken on another worker since.
	if err := c.worker.Sweep(func(string) bool { return false }); err != nil {
		return nil, err
	}
	w.caches[name] = c
	return c, nil
}

// fetch brings in those of some commits that are not here.
func (c *cache) fetch(ctx context.Context, from *line, commits []core.Commit) error {
	select {
	case c.fetching <- struct{}{}:
		defer func() { <-c.fetching }()
	case <-ctx.Done():
		return ctx.Err()
	}
	repo, have := c.worker.Repo, slices.Collect(maps.Values(c.arrived))
	lacking := slices.DeleteFunc(commits, func(commit core.Commit) bool {
		if slices.Contains(have, commit) {
			return true
		}
		_, err := repo.Resolve(ctx, string(commit))
		return err == nil
	})
	if len(lacking) == 0 {
		return nil
	}
	bundle, err := bundleCall.call(ctx, from, wanted{lacking, have})
	if err == nil {
		err = from.conn.unpack(ctx, bundle, func(r io.Reader) error { return c.takeIn(context.WithoutCancel(ctx), r) })
	}
	if err != nil {
		return fmt.Errorf("fetching commits from the coordinator: %w", err)
	}
	return nil
}

func (c *cache) takeIn(ctx context.Context, bundle io.Reader) error {
	tips, err := c.worker.Repo.ReadBundle(ctx, bundle)
	for _, tip := range tips {
		name := strconv.Itoa(c.next % maxArrivals)
		if err := c.worker.Repo.Pin(ctx, arrivals, name, tip); err != nil {
			return err
		}
		c.arrived[name] = tip
		c.next++
	}
	return err
}
