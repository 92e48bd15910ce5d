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
	dir      string              // It holds the overlays' work folders.
	overlays map[string]string   // overlays maps an upper folder to its mount point.
	forwards map[string]*forward // The key is the service's address.
}

// OpenAhead starts to open the workspace's namespaces in the background, so that they are ready for its next process.
// The caller must call [Sandbox.Release] later, even if no process starts.
func (s *Sandbox) OpenAhead() {
	support, err := Probe(false)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil || !support.hasMounts() || s.shared != nil || s.opening != nil {
		return
	}
	open := sync.OnceValues(proc.OpenNamespaces)
	s.opening = open
	go func() { _, _ = open() }() // The process that needs the namespaces gets the error.
}

// closeUnused closes the namespaces that were opened ahead, if no process has used them. It is called with s.mu held.
func (s *Sandbox) closeUnused() {
	if s.opening == nil {
		return
	}
	if namespaces, err := s.opening(); err == nil {
		namespaces.Close()
	}
	s.opening = nil
}

// openShared returns the workspace's namespaces, and opens them if need be. It is called with s.mu held.
func (s *Sandbox) openShared() (*sharedNamespaces, error) {
	if s.shared != nil {
		return s.shared, s.shared.refresh(s.workspace.Dir)
	}
	open := proc.OpenNamespaces
	if s.opening != nil {
		open, s.opening = s.opening, nil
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

// overlay returns a folder that shows the lower folders beneath upper. Each upper folder is mounted only once,
// because the kernel does not keep two overlays of it in step.
func (n *sharedNamespaces) overlay(upper string, lower []string) (string, error) {
	if n.overlays[upper] != "" {
		return n.overlays[upper], nil
	}
	if len(lower) == 0 {
		return upper, nil
	}
	overlay := proc.Overlay{Target: filepath.Join(n.dir, folderName(upper)), Upper: upper, Lower: lower}
	if err := makeFolders(overlay.Target); err != nil {
		return "", err
	}
	if err := n.MountOverlay(overlay); err != nil {
		return "", fmt.Errorf("%s: %w", upper, err)
	}
	n.overlays[upper] = overlay.Target
	return overlay.Target, nil
}

// refresh makes the overlay of an upper folder show what was changed in that folder directly. There may be no overlay.
func (n *sharedNamespaces) refresh(upper string) error {
	if n.overlays[upper] == "" {
		return nil
	}
	return n.RefreshOverlay(n.overlays[upper])
}
