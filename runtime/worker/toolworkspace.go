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
	conn atomic.Pointer[acp.Conn] // conn is nil until muster has connected to the agent.
}

// Open opens a file of the workspace. It refuses a file outside the workspace, and one whose reading could block.
func (tw *toolWorkspace) Open(_ context.Context, path string) (io.ReadCloser, error) {
	slot := tw.workspace.slot
	// An absolute path is as the agent sees it in its sandbox. It is turned into one that is relative to the workspace.
	if filepath.IsAbs(path) {
		path = tw.policy.Load().Outside(path)
	}
	relative, err := filepath.Rel(resolveLinks(slot.Dir), resolveLinks(path))
	if err == nil && filepath.IsAbs(path) {
		path = relative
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

// Changes lists how the files differ from the commit that the workspace's HEAD should point at.
func (tw *toolWorkspace) Changes(ctx context.Context) ([]core.Change, error) {
	t := tw.currentTurn.Load()
	if t == nil {
		return nil, errors.New("no turn is in progress")
	}
	base := t.workspace.Head
	changes, err := tw.workspace.slot.Changes(ctx, base)
	if err != nil {
		return nil, err
	}
	// The changed files are in no commit yet, so only the base's manifests can be read.
	return tw.w.withManifests(ctx, base, base, changes)
}

// FlushOutput stores what the agent said before a tool call, because the turn usually ends right after that call. It
// also notes the call, so that the agent does not count as silent.
func (tw *toolWorkspace) FlushOutput() {
	if t := tw.currentTurn.Load(); t != nil {
		t.clock.noteCall()
	}
	if conn := tw.conn.Load(); conn != nil {
		conn.Drain()
	}
}
