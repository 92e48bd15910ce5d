package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/muster/muster/runtime/proc"
)

// These are the folders in [Workspace.State], where a sandbox keeps its own files.
const (
	homeFolder       = "home"       // It is the private home.
	privateFolder    = "private"    // It replaces folders outside the home, such as XDG_RUNTIME_DIR.
	toolchainsFolder = "toolchains" // It holds the changes to each toolchain.
	cachesFolder     = "caches"     // It holds the changes to each cache.
	buildFolder      = "build"      // It holds build output, derived virtual environments and links for the PATH.
	settingsFolder   = "settings"   // It holds the edited copies of the user's settings, for each [Kind].
	overlaysFolder   = "overlays"   // It holds the work folders of the overlays.
	trashFolder      = "trash"      // It holds what is being removed in the background.
)

// A Sandbox is what the processes of one workspace share: a loopback, /tmp, a private home and the caches.
// It is safe for concurrent use.
type Sandbox struct {
	workspace Workspace
	trash     trash
	// servers records the sockets on which the workspace's processes listen. It is used only where the workspace has no
	// loopback of its own.
	servers proc.Servers

	mu        sync.Mutex // mu guards the fields below.
	installed Installed
	shared    *sharedNamespaces // It is nil until a process needs it.
	// openedAhead waits for the namespaces that OpenAhead has started to open, and returns them. It is nil once they
	// have been taken by a process or closed.
	openedAhead func() (*proc.Namespaces, error)
	running     map[*Process]bool
	released    bool // The namespaces are to be closed as soon as no process runs.
}

// New returns the sandbox of a workspace. It takes no resources until it is used.
func New(w Workspace) *Sandbox {
	w.Dir, w.Tmp = filepath.Clean(w.Dir), filepath.Clean(w.Tmp)
	var private []string
	for _, folder := range w.Private {
		if filepath.IsAbs(folder) && filepath.Clean(folder) != "/" {
			private = append(private, proc.ResolveSymlinks(folder))
		}
	}
	w.Private = private
	return &Sandbox{workspace: w, trash: trash{dir: filepath.Join(w.State, trashFolder)}, running: map[*Process]bool{}}
}

// statePath returns a path in the sandbox's state folder.
func (s *Sandbox) statePath(names ...string) string {
	return filepath.Join(append([]string{s.workspace.State}, names...)...)
}

// fileNameFor returns a short file name that stands for a path: its last element, and a hash of the whole path.
func fileNameFor(path string) string {
	return fmt.Sprintf("%s-%.4x", filepath.Base(path), sha256.Sum256([]byte(path)))
}

// changesFolder returns the folder that takes the changes to a toolchain or a cache.
func (s *Sandbox) changesFolder(rule Rule) string {
	if rule.Access == Cache {
		return s.statePath(cachesFolder, fileNameFor(rule.Path))
	}
	return s.statePath(toolchainsFolder, fileNameFor(rule.Path))
}

func (s *Sandbox) currentInstall() Installed {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.installed
}

// SetInstalled sets the installed files that later processes see. No process may be running if the value changes.
func (s *Sandbox) SetInstalled(installed Installed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if installed.State != s.installed.State || !slices.Equal(installed.Layers, s.installed.Layers) {
		s.closeShared()
	}
	s.installed = installed
}

// Refresh lets running processes see what was changed in the workspace from outside the sandbox.
func (s *Sandbox) Refresh() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shared != nil {
		_ = s.shared.refresh(s.workspace.Dir) // The next process to start reports a failure.
	}
}

// Release frees the sandbox's namespaces as soon as no process runs in it. If another process starts before then, they
// stay open. One that starts afterwards gets new ones.
func (s *Sandbox) Release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.released = true
	s.closeOpenedAhead()
	s.closeIfIdle()
}

// Close is like Release, and also waits for the files that are being removed in the background. If no process is
// running, the sandbox's state can then be moved or deleted.
func (s *Sandbox) Close() {
	s.Release()
	s.trash.empty()
}

// Reset forgets what earlier processes wrote to the private home, the toolchains and the other folders in
// [Workspace.State]. It keeps the caches. No process may be running.
func (s *Sandbox) Reset() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closeShared()
	for _, name := range []string{homeFolder, privateFolder, toolchainsFolder, buildFolder, settingsFolder} {
		err = errors.Join(err, s.trash.add(s.statePath(name)))
	}
	return err
}

// closeIfIdle closes the namespaces if the sandbox is released and no process runs. It is called with s.mu held.
func (s *Sandbox) closeIfIdle() {
	anyProcess := func(*Process) bool { return true }
	if s.released && s.findRunning(anyProcess) == nil {
		s.closeShared()
	}
}

// findRunning returns a process that is still running and matches, or nil. It is called with s.mu held.
func (s *Sandbox) findRunning(matches func(*Process) bool) *Process {
	for p := range s.running {
		if !p.hasEnded() && matches(p) {
			return p
		}
	}
	return nil
}

// closeShared closes the workspace's namespaces, if they are open. It is called with s.mu held.
func (s *Sandbox) closeShared() {
	if s.shared != nil {
		s.shared.close()
		s.shared = nil
		_ = s.trash.add(s.statePath(overlaysFolder)) // If this fails, the next close tries again.
	}
}

// hasIsolatedProcess reports whether a process with [Request.Isolated] is running. While it runs, hosts and services
// are closed to the workspace's other processes too, because it shares their loopback and could use their proxies.
func (s *Sandbox) hasIsolatedProcess() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.findRunning(func(p *Process) bool { return p.policy.request.Isolated }) != nil
}
