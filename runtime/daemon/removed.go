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

// CollectRemoved frees what checkouts that no longer exist have left in the state folder home. No daemon can do that,
// because a daemon needs its checkout.
//
// A missing checkout may only have moved, or be on a disk that is not mounted. So its runs, and any workspaces that
// they still use, are deleted only when its store has not changed for req.Age.
func CollectRemoved(ctx context.Context, home string, req api.GCRequest) ([]api.RemovedCheckout, error) {
	var (
		removed []api.RemovedCheckout
		failed  error
	)
	for _, checkout := range api.Checkouts(home) {
		if !checkout.Missing {
			continue
		}
		result, err := collectRemoved(ctx, checkout.Paths, req)
		if err == nil {
			removed = append(removed, result)
		}
		failed = errors.Join(failed, err)
	}
	return removed, failed
}

// collectRemoved deletes the whole state folder of one missing checkout if its store is old enough. Otherwise it
// deletes only the workspaces, and only if none of them is in use.
func collectRemoved(ctx context.Context, paths api.Paths, req api.GCRequest) (api.RemovedCheckout, error) {
	storePath := filepath.Join(paths.State, storeName)
	info, err := os.Stat(storePath)
	result := api.RemovedCheckout{Path: paths.Repo, Deleted: err != nil || time.Since(info.ModTime()) >= req.Age}
	if !req.DryRun {
		unlock, err := takeStore(ctx, paths)
		if err != nil {
			return result, err
		}
		defer unlock()
	}
	folder := paths.State
	if !result.Deleted {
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

// takeStore stops the daemon of a state folder, if it has one, and keeps any other from starting.
func takeStore(ctx context.Context, paths api.Paths) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*stopTimeout)
	defer cancel()
	_, _ = api.Stop.Do(ctx, api.NewClient(paths, ""), api.None{}) // Usually there is no daemon.
	for {
		unlock, err = storage.Lock(filepath.Join(paths.State, storeName))
		if !errors.Is(err, storage.ErrLocked) || wait.For(ctx, 20*time.Millisecond) != nil {
			return unlock, err
		}
	}
}
