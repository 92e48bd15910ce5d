package daemon

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/internal/wait"
	"github.com/muster/muster/runtime/workspace"
	"github.com/muster/muster/storage"
)

// CollectRemoved frees the state of the checkouts that no longer exist. home is the folder that holds the state of
// every checkout. No daemon can do this job, because a daemon needs its checkout.
//
// A missing checkout may only have moved, or be on a disk that is not mounted. So its runs, and any workspaces that
// they still use, are deleted only when its store has not changed for req.Age.
func CollectRemoved(ctx context.Context, home string, req api.GCRequest) ([]api.RemovedCheckout, error) {
	var (
		removed  []api.RemovedCheckout
		failures error
	)
	for _, checkout := range api.Checkouts(home) {
		if !checkout.Missing {
			continue
		}
		result, err := collectCheckout(ctx, checkout.Paths, req)
		if err == nil {
			removed = append(removed, result)
		}
		failures = errors.Join(failures, err)
	}
	return removed, failures
}

// collectCheckout deletes the whole state folder of one missing checkout if its store is old enough. Otherwise it
// deletes only the workspaces, and only if none of them is in use.
func collectCheckout(ctx context.Context, paths api.Paths, req api.GCRequest) (api.RemovedCheckout, error) {
	storePath := filepath.Join(paths.State, storeName)
	info, err := os.Stat(storePath)
	deleteAll := err != nil || time.Since(info.ModTime()) >= req.Age // Without a store, there are no runs to keep.
	result := api.RemovedCheckout{Path: paths.Repo, Deleted: deleteAll}
	if !req.DryRun {
		unlock, err := lockStore(ctx, paths)
		if err != nil {
			return result, err
		}
		defer unlock()
	}
	folder := paths.State
	if !deleteAll {
		folder = filepath.Join(paths.State, poolName)
		if workspace.PoolInUse(folder) {
			return result, nil
		}
	}
	result.Bytes = workspace.FolderSize(folder)
	if req.DryRun {
		return result, nil
	}
	return result, workspace.RemoveFolder(folder)
}

// lockStore stops the daemon of a state folder, if it has one, and keeps any other from starting until unlock is
// called.
func lockStore(ctx context.Context, paths api.Paths) (unlock func(), err error) {
	const pollInterval = 20 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, 2*stopTimeout) // The daemon's agents alone may take stopTimeout to stop.
	defer cancel()
	_, _ = api.Stop.Do(ctx, api.NewClient(paths, ""), api.None{}) // Usually there is no daemon.
	for {
		unlock, err = storage.Lock(filepath.Join(paths.State, storeName))
		if !errors.Is(err, storage.ErrLocked) {
			return unlock, err
		}
		if waitErr := wait.For(ctx, pollInterval); waitErr != nil {
			return unlock, err
		}
	}
}
