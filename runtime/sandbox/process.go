package sandbox

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/runtime/proc"
)

// A Process is a process in a sandbox.
type Process struct {
	*proc.Process
	policy         *Policy
	keepsLeftovers bool              // The processes that it leaves running live until Stop. Setup needs that.
	shared         *sharedNamespaces // It is nil where there are no namespaces.
	guard          *proc.Guard       // It checks the system calls that Landlock misses. Other mechanisms have none.
	stopNetwork    context.CancelFunc
	finished       chan struct{} // It is closed when the process has gone and its connections are closed.

	mu           sync.Mutex
	refusalLog   *proc.RefusalLog // It is nil for an agent, and where there are no namespaces.
	refusedHosts []string         // These are the hosts that the proxy refused.
	refusedPorts []int            // These are the ports of the loopback to which the process could not connect.
}

// Start starts a process under the policy. spec.Env is added to the policy's environment as it is.
// spec.Dir is either relative to the workspace, or an absolute path below p.Dir.
func (p *Policy) Start(spec proc.Spec) (*Process, error) {
	s := p.sandbox
	spec.Dir = filepath.Join(p.Dir, strings.TrimPrefix(spec.Dir, p.Dir))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.released = false
	process, err := p.start(spec)
	if errors.Is(err, proc.ErrNamespacesLost) {
		s.closeShared() // The second try opens new namespaces.
		process, err = p.start(spec)
	}
	if err != nil {
		return nil, err
	}
	s.running[process] = true
	go func() {
		<-process.AllExited()
		s.mu.Lock()
		defer s.mu.Unlock()
		process.disconnect()
		delete(s.running, process)
		s.closeIfIdle()
		close(process.finished)
	}()
	return process, nil
}

// start makes one try at starting a process. It is called with the sandbox's lock held.
func (p *Policy) start(spec proc.Spec) (_ *Process, err error) {
	process := &Process{policy: p, keepsLeftovers: spec.KeepLeftovers, finished: make(chan struct{})}
	if p.Support.hasMounts() {
		process.shared, err = p.sandbox.openShared()
		if err != nil {
			return nil, err
		}
	}
	if p.Support.Files {
		spec.Confinement, err = p.confinement(process.shared)
		if err != nil {
			return nil, err
		}
	}
	proxyEnv, err := process.connect()
	if err != nil {
		process.disconnect()
		return nil, err
	}
	if process.guard != nil {
		spec.Confinement.Guard = process.guard
	}
	spec.Env = slices.Concat(p.Env, spec.Env, proxyEnv)
	process.Process, err = proc.Start(spec)
	if err != nil {
		process.disconnect()
		return nil, err
	}
	return process, nil
}

// confinement returns what package proc must enforce. It is called with the sandbox's lock held.
// shared is nil where there are no namespaces.
func (p *Policy) confinement(shared *sharedNamespaces) (*proc.Confinement, error) {
	mounts, err := p.mounts(shared)
	if err != nil {
		return nil, err
	}
	c := &proc.Confinement{Mechanism: p.Support.Mechanism, Mounts: mounts, Offline: p.request.Isolated}
	if shared != nil {
		c.Namespaces = shared.Namespaces
	}
	// Teardown must be able to stop, by its pid, what setup left running.
	setup := p.sandbox.findRunning(func(other *Process) bool { return other.keepsLeftovers })
	if p.request.Kind == Teardown && setup != nil {
		c.Sibling = setup.Process
	}
	return c, nil
}

func (p *Process) hasEnded() bool {
	select {
	case <-p.AllExited():
		return true
	default:
		return false
	}
}

// Stop ends the process and all that it started, and closes their connections.
func (p *Process) Stop() {
	p.Process.Stop()
	<-p.finished
}
