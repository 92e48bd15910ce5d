package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/muster/muster/runtime/proc/internal/supervisor"
)

// The mechanisms of confinement, best first.
const (
	Namespace  = "namespace" // a user and mount namespace; needs Linux 5.12
	Landlock   = "landlock"  // needs Linux 5.19, and 6.2 to prevent truncation
	Unconfined = "none"
)

// mechanismVariable, in this process's environment, forces a mechanism.
const mechanismVariable = "MUSTER_CONFINEMENT"

// A Confinement says what a child cannot write. All else stays writable, and
// everything readable. Paths are absolute, and the deepest one that covers a
// file decides; at a tie, Protected does. A symbolic link on the way to a
// protected path cannot be replaced, nor a folder on the way renamed. A
// confined child gains no privileges, by sudo for example, and cannot look
// into a process outside its own tree through /proc.
//
// Landlock also forbids making or removing an entry directly in any folder
// above a protected path, so one that is absent stays absent. It does not
// prevent changing a file's mode or times.
//
// A namespace can guard only what exists when the child starts. An absent
// folder is therefore made, empty, if its path ends in a slash. An absent file
// can be created, and one that is replaced from outside loses its protection.
type Confinement struct {
	Protected []string
	Writable  []string // exceptions beneath protected paths

	// Folders, and Files with their content, are created first under Landlock
	// if absent, since the child may be unable to.
	Folders []string
	Files   map[string]string

	// OwnSandbox leaves the child unconfined under Landlock, inside which a
	// sandbox of its own could not start.
	OwnSandbox bool
}

// A sandbox is a confinement made ready for one supervisor.
type sandbox struct {
	confined bool
	attr     syscall.SysProcAttr
	mounts   []supervisor.Mount
	ruleset  *os.File
}

func (s sandbox) close() { closeAll(s.ruleset) }

var probes = map[string]func() error{
	Namespace:  sync.OnceValue(func() error { return probe(namespaceSandbox) }),
	Landlock:   sync.OnceValue(func() error { return probe(landlockSandbox) }),
	Unconfined: func() error { return nil },
}

// Mechanism names the confinement in force: the best that works here, or the
// one that MUSTER_CONFINEMENT names. If that one is unknown or does not work,
// the error says so, and Start refuses to start a child that is to be confined.
func Mechanism() (string, error) {
	forced := strings.ToLower(strings.TrimSpace(os.Getenv(mechanismVariable)))
	if forced == "" {
		for _, name := range []string{Namespace, Landlock} {
			if probes[name]() == nil {
				return name, nil
			}
		}
		return Unconfined, nil
	}
	try, known := probes[forced]
	if !known {
		return Unconfined, fmt.Errorf(
			"%s is %q: unset it, or use %s, %s or %s",
			mechanismVariable,
			forced,
			Namespace,
			Landlock,
			Unconfined,
		)
	}
	if err := try(); err != nil {
		return Unconfined, fmt.Errorf("%s is %s, which does not work here (%w): unset it", mechanismVariable, forced, err)
	}
	return forced, nil
}

// probe has a supervisor go through every step of a confinement. Asking is not
// enough: some systems grant a namespace and then forbid mounting in it.
func probe(build func(layout) (sandbox, error)) error {
	box, err := build(newLayout([]string{os.DevNull}, nil))
	if err != nil {
		return err
	}
	defer box.close()
	term, tty, err := openTerminal(nil)
	if err != nil {
		return err
	}
	defer term.close()
	defer tty.Close()
	l, _, err := startSupervisor(supervisor.Order{}, box, tty, tty, tty)
	if err == nil {
		l.close()
	}
	return err
}

func (c *Confinement) sandbox() (sandbox, error) {
	if c == nil {
		return sandbox{}, nil
	}
	for _, paths := range [][]string{c.Protected, c.Writable} {
		for _, path := range paths {
			if !filepath.IsAbs(path) {
				return sandbox{}, fmt.Errorf("confine it: the path %q is not absolute", path)
			}
		}
	}
	switch mechanism, err := Mechanism(); {
	case mechanism == Namespace:
		c.createProtectedFolders()
		return namespaceSandbox(newLayout(c.Protected, c.Writable))
	case mechanism == Landlock && !c.OwnSandbox:
		c.createNeeded()
		return landlockSandbox(newLayout(c.Protected, c.Writable))
	default:
		return sandbox{}, err
	}
}

// These two ignore failure: what the daemon cannot create, in a read-only home
// for one, the child could not have created either.

func (c *Confinement) createProtectedFolders() {
	for _, path := range c.Protected {
		if strings.HasSuffix(path, "/") {
			_ = os.MkdirAll(path, 0o700)
		}
	}
}

func (c *Confinement) createNeeded() {
	for _, path := range c.Folders {
		_ = os.MkdirAll(path, 0o700)
	}
	for path, content := range c.Files {
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		if f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			_, _ = f.WriteString(content)
			f.Close()
		}
	}
}
