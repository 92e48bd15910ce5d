package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// The mechanisms that can confine a child.
const (
	// Namespace uses user, mount, PID and network namespaces. It needs Linux 5.12.
	Namespace = "namespace"
	// Landlock uses Landlock for files, and a [Guard] for the rest. It needs Linux 5.19, and 6.2 to prevent truncation.
	Landlock = "landlock"
	// LandlockFiles is Landlock without a guard, for systems on which a child's system calls cannot be intercepted.
	LandlockFiles = "landlock-files"
	// Seatbelt is the sandbox of macOS.
	Seatbelt = "seatbelt"
	// Unconfined confines nothing.
	Unconfined = "none"
)

// Access is what a child may do with a path.
type Access string

// The kinds of access.
const (
	ReadOnly Access = "read-only"
	Writable Access = "writable"
	// Hidden hides a path that lies inside a visible folder.
	Hidden Access = "hidden"
)

// A Mount gives a child access to a file or a folder, with all that is in it. If several mounts cover a path, the
// deepest one decides. If two mounts have the same path, the later one decides.
//
// Only namespaces can show a source at another path. Landlock and Seatbelt give access to the source where it is.
// Landlock cannot make a path read-only inside a writable folder, and it forbids new entries in the folders that
// lead to a hidden path.
type Mount struct {
	Path   string
	Source string // It is empty if the source is Path itself.
	Access Access
	// Required keeps the child from starting if the mount fails. Hiding a path is always required.
	Required bool
	// OmitHostLinks keeps the symbolic links that the host has below Path from being copied into Source.
	OmitHostLinks bool
}

func (m Mount) source() string {
	if m.Source == "" {
		return m.Path
	}
	return m.Source
}

// A Confinement is all that a child can reach. A path that no mount covers can be neither read nor written, apart
// from /proc and the usual devices. A confined child cannot gain privileges, for example with sudo.
type Confinement struct {
	Mechanism string // It is required, and is one of Namespace, Landlock, LandlockFiles and Seatbelt.
	Mounts    []Mount

	// Namespaces are those of the child's workspace. The mechanism Namespace needs them.
	Namespaces *Namespaces
	// Guard is needed by the mechanism Landlock.
	Guard *Guard
	// Sibling is another child of the workspace, whose processes this child may signal.
	Sibling *Process
	// Offline keeps the child off the network. The mechanism Namespace ignores this field, because the namespaces have
	// no network but their own loopback.
	Offline bool
}

// interceptsSignals reports whether the guard decides on the signals that the child sends. That is left to Landlock
// where possible, because a signal that arrives while a system call waits for the guard can make that call fail with
// EINTR. It is not possible for a child with a Sibling, because Landlock would forbid the signals to that too.
func (c *Confinement) interceptsSignals() bool {
	return c.Mechanism == Landlock && (c.Sibling != nil || !landlockScopesSignals())
}

func (c *Confinement) validate() error {
	for _, m := range c.Mounts {
		isAbsolute := filepath.IsAbs(m.Path) && filepath.IsAbs(m.source())
		if !isAbsolute || strings.Contains(m.Path+m.Source, "\x00") {
			return fmt.Errorf("cannot mount %q at %q: both must be absolute paths", m.source(), m.Path)
		}
	}
	return nil
}

// Contains reports whether path equals folder or lies below it. Both must be clean.
func Contains(folder, path string) bool {
	rest, found := strings.CutPrefix(path, strings.TrimSuffix(folder, "/"))
	return found && folder != "" && (rest == "" || rest[0] == '/')
}

// A symlink is a symbolic link. None of the folders in its path is a link. text is where the link points.
type symlink struct{ path, text string }

// maxLinks is how many symbolic links Linux follows in one path.
const maxLinks = 40

// ResolveSymlinks follows the symbolic links in an absolute path. The last parts of the path need not exist.
func ResolveSymlinks(path string) string {
	target, _ := linkCache{}.follow(path)
	return target
}

// A linkCache holds the text of the symbolic link at each path that was looked at. The text is empty if the path is
// no link. It saves system calls, because the paths of one child's mounts share most of their folders.
type linkCache map[string]string

// follow returns where a path leads, and the links that it passes.
func (c linkCache) follow(path string) (target string, passed []symlink) {
	target = "/"
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(target, rest[0])
		rest = rest[1:]
		text, known := c[next]
		if !known {
			text, _ = os.Readlink(next)
			c[next] = text
		}
		if text == "" || len(passed) == maxLinks {
			target = next
			continue
		}
		passed = append(passed, symlink{path: next, text: text})
		rest = append(strings.Split(text, "/"), rest...)
		if filepath.IsAbs(text) {
			target = "/"
		}
	}
	return target, passed
}
