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

	"github.com/muster/muster/runtime/agenthome"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/worker"
	"github.com/muster/muster/runtime/workspace"
)

// fetchedPins is the name under which the most recently fetched commits are pinned, in place of a run's id. The worker
// tells the coordinator that it has those commits, so that the next bundle is small.
const fetchedPins core.TraceID = "arrived"

const maxFetchedPins = 32

// repoCache is a worker's copy of one repository, with the workspaces made from it.
type repoCache struct {
	node   *workerNode
	worker *worker.Worker

	fetching chan struct{}          // fetching is a lock that guards fetched and nextPin.
	fetched  map[string]core.Commit // fetched holds the commits under fetchedPins, by the name of their pin.
	nextPin  int                    // nextPin counts the pins that were set. Their names repeat after maxFetchedPins.

	cleaning sync.RWMutex // cleaning is held during clean-up, so that no lease starts meanwhile.

	mu       sync.Mutex
	leases   map[string]*workerLease // The key is the workspace's owner.
	routes   map[route]*workerLease
	kept     map[string]*keptWorkspace  // The key is the workspace's owner.
	lastUsed map[core.TraceID]time.Time // lastUsed says when a lease of each run last ended.
}

// cacheFor returns the worker's copy of the offer's repository. It opens or creates the copy on first use.
func (w *workerNode) cacheFor(o offer) (*repoCache, error) {
	w.cachesMu.Lock()
	defer w.cachesMu.Unlock()
	name := hashName(o.Repo, o.ObjectFormat)
	if c := w.caches[name]; c != nil {
		return c, nil
	}
	repo, err := workspace.InitBare(w.ctx, filepath.Join(w.Dir, name, "cache.git"), o.ObjectFormat)
	if err != nil {
		return nil, err
	}
	pool, err := workspace.OpenPool(repo, filepath.Join(w.Dir, name, "workspaces"))
	if err != nil {
		return nil, err
	}
	c := &repoCache{
		node:     w,
		fetching: make(chan struct{}, 1),
		leases:   map[string]*workerLease{},
		routes:   map[route]*workerLease{},
		kept:     map[string]*keptWorkspace{},
		lastUsed: map[core.TraceID]time.Time{},
	}
	c.worker = worker.New(
		worker.Config{
			Name:      w.Name,
			Repo:      repo,
			Pool:      pool,
			Host:      remoteHost{c},
			Homes:     agenthome.NewStore(filepath.Join(w.Dir, name, "agents")),
			PortLock:  filepath.Join(w.Dir, "ports.lock"),
			Protected: append([]string{w.Dir}, w.Protected...),
		},
	)
	c.fetched, err = repo.Pins().List(w.ctx, fetchedPins)
	if err != nil {
		return nil, err
	}
	// Workspaces that an earlier process left are freed, because their tasks may have continued on another worker.
	keepNone := func(string) bool { return false }
	if err := c.worker.Sweep(keepNone); err != nil {
		return nil, err
	}
	w.caches[name] = c
	return c, nil
}

// fetch gets from the coordinator those of the commits that this worker lacks. It overwrites the slice commits.
func (c *repoCache) fetch(ctx context.Context, from *channel, commits []core.Commit) error {
	select {
	case c.fetching <- struct{}{}:
		defer func() { <-c.fetching }()
	case <-ctx.Done():
		return ctx.Err()
	}
	repo := c.worker.Repo
	have := slices.Collect(maps.Values(c.fetched))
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
	bundle, err := bundleCall.call(ctx, from, bundleRequest{Tips: lacking, Have: have})
	if err == nil {
		err = from.conn.readBlob(ctx, bundle, func(r io.Reader) error {
			// This is not cancelled, because git leaves a ref locked if it is killed half-way.
			return c.importBundle(context.WithoutCancel(ctx), r)
		})
	}
	if err != nil {
		return fmt.Errorf("fetching commits from the coordinator: %w", err)
	}
	return nil
}

// importBundle adds a bundle's objects to the repository, and pins its tips. The caller holds the lock fetching.
func (c *repoCache) importBundle(ctx context.Context, bundle io.Reader) error {
	tips, err := c.worker.Repo.Bundles().Read(ctx, bundle)
	for _, tip := range tips {
		name := strconv.Itoa(c.nextPin % maxFetchedPins)
		if err := c.worker.Repo.Pins().Set(ctx, fetchedPins, name, tip); err != nil {
			return err
		}
		c.fetched[name] = tip
		c.nextPin++
	}
	return err
}
