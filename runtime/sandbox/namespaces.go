package sandbox

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/muster/muster/runtime/proc"
)

// sharedNamespaces are a workspace's namespaces, with the overlays and forwarded ports in them. They belong to the
// workspace and not to a process, so that a check reaches the database that setup left running.
// The sandbox's lock guards them.
type sharedNamespaces struct {
	*proc.Namespaces
	dir      string              // It holds the overlays' mount points and work folders.
	overlays map[string]string   // overlays maps an upper folder to its mount point.
	forwards map[string]*forward // The key is the service's address.
}

// OpenAhead starts to open the workspace's namespaces in the background, so that they are ready for its next process.
// The caller must call [Sandbox.Release] later, even if no process starts.
func (s *Sandbox) OpenAhead() {
	const sandboxOff = false
	support, err := Probe(sandboxOff)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil || !support.hasMounts() || s.shared != nil || s.openedAhead != nil {
		return
	}
	open := sync.OnceValues(proc.OpenNamespaces)
	s.openedAhead = open
	go func() { _, _ = open() }() // The process that needs the namespaces gets the error.
}

// closeOpenedAhead closes the namespaces that OpenAhead opened, unless a process has taken them.
// It is called with s.mu held.
func (s *Sandbox) closeOpenedAhead() {
	if s.openedAhead == nil {
		return
	}
	if namespaces, err := s.openedAhead(); err == nil {
		namespaces.Close()
	}
	s.openedAhead = nil
}

// openShared returns the workspace's namespaces, and opens them if need be. It is called with s.mu held.
func (s *Sandbox) openShared() (*sharedNamespaces, error) {
	if s.shared != nil {
		return s.shared, s.shared.refresh(s.workspace.Dir)
	}
	open := proc.OpenNamespaces
	if s.openedAhead != nil {
		open = s.openedAhead
		s.openedAhead = nil
	}
	namespaces, err := open()
	if err != nil {
		return nil, err
	}
	// The folder gets a new name, because the kernel refuses a work folder that a crash has left.
	s.shared = &sharedNamespaces{
		Namespaces: namespaces,
		dir:        s.statePath(overlaysFolder, rand.Text()[:8]),
		overlays:   map[string]string{},
		forwards:   map[string]*forward{},
	}
	return s.shared, nil
}

func (n *sharedNamespaces) close() {
	for _, f := range n.forwards {
		f.stop()
	}
	n.Close()
}

// overlay returns the mount point of an overlay file system, which shows the files of upper on top of those of the
// lower folders. Writes go to upper. With no lower folders nothing is mounted, and the result is upper itself.
// Each upper folder is mounted only once, because the kernel does not keep two overlays of it consistent.
func (n *sharedNamespaces) overlay(upper string, lower []string) (string, error) {
	if n.overlays[upper] != "" {
		return n.overlays[upper], nil
	}
	if len(lower) == 0 {
		return upper, nil
	}
	overlay := proc.Overlay{Target: filepath.Join(n.dir, fileNameFor(upper)), Upper: upper, Lower: lower}
	if err := makeFolders(overlay.Target); err != nil {
		return "", err
	}
	if err := n.MountOverlay(overlay); err != nil {
		return "", fmt.Errorf("%s: %w", upper, err)
	}
	n.overlays[upper] = overlay.Target
	return overlay.Target, nil
}

// refresh makes the overlay of an upper folder show the changes that were made directly in that folder.
// It does nothing if the folder has no overlay.
func (n *sharedNamespaces) refresh(upper string) error {
	if n.overlays[upper] == "" {
		return nil
	}
	return n.RefreshOverlay(n.overlays[upper])
}
