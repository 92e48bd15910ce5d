package worker

import (
	"cmp"
	"context"
	"log/slog"
	"strconv"
	"sync"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
)

// activeWorkspace is a workspace while effects are using it. Several may at once: an
// agent that is stopping, its successor, and the job that frees it.
type activeWorkspace struct {
	w     *Worker
	owner string
	slot  *workspace.Slot

	// Guarded by w.mu.
	request request // the latest to occupy it with the run's environment
	users   int
	agents  int           // those users that are sessions
	keep    bool          // it holds a task's work, so it outlasts its users
	left    chan struct{} // closed when a user leaves
	freeing bool

	mu    sync.Mutex // held for each change to its files
	epoch int
	used  bool // setup may have made something that teardown must remove
}

// acquire takes the workspace of a place's owner, until vacate.
func (w *Worker) acquire(e request, kind workspace.Kind, place core.WorkspaceSpec) (*activeWorkspace, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	b := w.workspaces[place.Owner]
	for ; b != nil && b.freeing; b = w.workspaces[place.Owner] {
		left := b.left
		w.mu.Unlock()
		<-left
		w.mu.Lock()
	}
	if b == nil {
		slot, err := w.Pool.Acquire(kind, place.Owner)
		if err != nil {
			return nil, err
		}
		b = &activeWorkspace{w: w, owner: place.Owner, slot: slot, request: e, left: make(chan struct{})}
		w.workspaces[place.Owner] = b
	}
	if e.env != nil {
		b.request = e
	}
	if e.Process != nil {
		b.agents++
	}
	b.users++
	b.keep = b.keep || holdsWork(place)
	return b, nil
}

func holdsWork(place core.WorkspaceSpec) bool { return place.Kept && place.Epoch > 0 }

// release ends one use. The last frees the workspace, unless it holds a task's work.
func (b *activeWorkspace) release() {
	w := b.w
	w.mu.Lock()
	defer w.mu.Unlock()
	b.users--
	if b.users == 0 {
		b.freeing = !b.keep
		if b.freeing {
			w.mu.Unlock()
			b.free()
			w.mu.Lock()
		}
		delete(w.workspaces, b.owner)
	}
	close(b.left)
	b.left = make(chan struct{})
}

// releaseForAgent is vacate for a session, once its process has gone.
func (b *activeWorkspace) releaseForAgent() {
	b.w.mu.Lock()
	b.agents--
	b.w.mu.Unlock()
	b.release()
}

// freeOnRelease has a task's workspace freed when it is vacated.
func (b *activeWorkspace) freeOnRelease() {
	b.mu.Lock()
	b.used = true
	b.mu.Unlock()
	b.w.mu.Lock()
	defer b.w.mu.Unlock()
	b.keep = false
}

// awaitAgents waits until no agent has a process here.
func (b *activeWorkspace) awaitAgents(ctx context.Context) error {
	for {
		b.w.mu.Lock()
		agents, left := b.agents, b.left
		b.w.mu.Unlock()
		if agents == 0 {
			return nil
		}
		select {
		case <-left:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (b *activeWorkspace) free() {
	if b.used {
		b.teardown()
	}
	if err := b.slot.Release(); err != nil {
		slog.Error("freeing a workspace", "dir", b.slot.Dir, "err", err)
	}
}

// fill puts a place's files on disk, unless this epoch or a later one is there already.
func (b *activeWorkspace) fill(ctx context.Context, place core.WorkspaceSpec) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if place.Epoch < b.epoch {
		return nil
	}
	if place.Epoch > b.epoch && holdsWork(place) { // an agent that started early occupied it before it did
		b.w.mu.Lock()
		b.keep = true
		b.w.mu.Unlock()
	}
	if err := b.slot.Sync(ctx, place.Head, place.Files, strconv.Itoa(place.Epoch)); err != nil {
		return cmp.Or(b.full(), err) // git says only that it is unable to write
	}
	b.epoch = place.Epoch
	return b.slot.Copy(ctx, b.currentRequest().Environment.Copy)
}

func (b *activeWorkspace) currentRequest() request {
	b.w.mu.Lock()
	defer b.w.mu.Unlock()
	return b.request
}

// Sweep frees the workspaces that an earlier process left, unless they are
// kept. It is called before any effect is performed.
func (w *Worker) Sweep(kept func(owner string) bool) error {
	for _, info := range w.Pool.List() {
		if info.Owner == "" || kept(info.Owner) {
			continue
		}
		slot, err := w.Pool.Acquire(info.Kind, info.Owner)
		if err == nil {
			err = slot.Release()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
