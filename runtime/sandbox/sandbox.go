package sandbox

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/proc"
)

// Support says which parts of the boundary hold on this machine.
type Support struct {
	Mechanism string
	Files     bool // the user's files can be neither read nor written
	Network   bool // a workspace has a loopback of its own, and reaches only what the policy lists
	Processes bool // the user's processes and sockets are out of reach
	Overlay   bool // a workspace can have [Installed.Layers]
}

// Full reports whether the whole boundary holds.
func (s Support) Full() bool { return s.Files && s.Network && s.Processes }

// Probe finds out what holds on this machine, or with the sandbox off. Only the first call takes time.
func Probe(off bool) (Support, error) {
	if off {
		return Support{Mechanism: proc.Unconfined}, nil
	}
	mechanism, err := proc.Mechanism()
	return Support{Mechanism: mechanism}, err
}

// A Sandbox is what the processes of one workspace share: a loopback, /tmp, a private home and the caches.
// It is safe for concurrent use.
type Sandbox struct{ workspace Workspace }

// New returns the sandbox of a workspace. It takes no resources until a process starts.
func New(w Workspace) *Sandbox { return &Sandbox{workspace: w} }

// SetInstalled says what later processes start from. No process may be running if the value changes.
func (s *Sandbox) SetInstalled(Installed) {}

// Refresh lets running processes see what was changed in the workspace from outside the sandbox.
func (s *Sandbox) Refresh() {}

// Release frees the sandbox's namespaces as soon as no process runs in it. A later process gets new ones.
func (s *Sandbox) Release() {}

// Reset forgets what earlier processes wrote to the private home. It keeps the caches. No process may be running.
func (s *Sandbox) Reset() error { return nil }

// A Policy is everything that one process may read, write and reach.
type Policy struct {
	Support Support
	// Dir and Tmp are the workspace and its temporary folder, as the process sees them.
	Dir, Tmp string
	// Env is the process's environment.
	Env []string

	confinement *proc.Confinement
}

// Policy builds the policy for one process.
func (s *Sandbox) Policy(r Request) (*Policy, error) {
	support, err := Probe(r.Off)
	w := s.workspace
	p := &Policy{Support: support, Dir: w.Dir, Tmp: w.Tmp, Env: r.Env}
	if r.Off {
		return p, err
	}
	p.confinement = proc.Standard(r.Env)
	p.confinement.Protected = append(p.confinement.Protected, w.Private...)
	if w.Checkout != "" {
		p.confinement.Protected = append(p.confinement.Protected, w.Checkout)
	}
	p.confinement.Writable = []string{w.Dir, w.Tmp}
	for _, m := range r.Provider.Mounts {
		if m.Writable && m.Source == "" {
			p.confinement.Writable = append(p.confinement.Writable, m.Path)
		}
	}
	return p, err
}

// Inside translates a real path into the path at which the process finds it.
func (p *Policy) Inside(path string) string { return path }

// Outside translates a path that the process uses into the real path.
func (p *Policy) Outside(path string) string { return path }

// A Process is a process in a sandbox.
type Process struct{ *proc.Process }

// Start starts a process under the policy. spec.Env is added to the policy's environment as it is.
// spec.Dir is relative to the workspace.
func (p *Policy) Start(spec proc.Spec) (*Process, error) {
	spec.Dir = filepath.Join(p.Dir, strings.TrimPrefix(spec.Dir, p.Dir))
	spec.Env, spec.Confinement = slices.Concat(p.Env, spec.Env), p.confinement
	process, err := proc.Start(spec)
	if err != nil {
		return nil, err
	}
	return &Process{Process: process}, nil
}
