package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/core"
)

// toolWorkspace is an agent's workspace, as muster's tools reach it.
type toolWorkspace struct {
	*session
	conn atomic.Pointer[acp.Conn]
}

// Open opens a file of the workspace, and nothing that is outside it or could block.
func (d *toolWorkspace) Open(_ context.Context, path string) (io.ReadCloser, error) {
	slot := d.workspace.slot
	if filepath.IsAbs(path) {
		path = d.policy.Load().Outside(path)
	}
	if rel, err := filepath.Rel(resolve(slot.Dir), resolve(path)); err == nil && filepath.IsAbs(path) {
		path = rel
	}
	root, err := slot.OpenRoot()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	f, err := root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf("%w: give a file inside your workspace", err)
	}
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("%s is not a plain file", path), f.Close())
	}
	return f, nil
}

// Changes lists how the files differ from the task's base.
func (d *toolWorkspace) Changes(ctx context.Context) ([]core.Change, error) {
	t := d.current.Load()
	if t == nil {
		return nil, errors.New("no turn is in progress")
	}
	changes, err := d.workspace.slot.Changes(ctx, t.place.Head)
	if err != nil {
		return nil, err
	}
	return d.w.withManifests(ctx, t.place.Head, t.place.Head, changes)
}

// Called stores what the agent said before a tool call, which is usually followed by the turn's end.
func (d *toolWorkspace) Called() {
	if t := d.current.Load(); t != nil {
		t.clock.call()
	}
	if conn := d.conn.Load(); conn != nil {
		conn.Drain()
	}
}
