package api

import (
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
)

// Paths are where a repository's daemon keeps its things.
type Paths struct {
	Repo  string // the top of the checkout
	Home  string // all of muster's state
	State string // this repository's part of it
}

// Locate gives the paths for the checkout whose top folder is repo.
func Locate(repo string) (Paths, error) {
	home := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(home) {
		user, err := os.UserHomeDir()
		if err != nil {
			return Paths{}, fmt.Errorf("finding a place for muster's state: %w", err)
		}
		home = filepath.Join(user, ".local", "state")
	}
	home = filepath.Join(home, "muster")
	// Workspaces lie below this name, and many build scripts choke on odd characters in their path.
	name := regexp.MustCompile(`[^\w.-]`).ReplaceAllString(filepath.Base(repo), "_")
	return Paths{repo, home, filepath.Join(home, fmt.Sprintf("%.32s-%.6x", name, sha256.Sum256([]byte(repo))))}, nil
}

// Log is the file that takes what the daemon prints.
func (p Paths) Log() string { return filepath.Join(p.State, "daemon.log") }

const (
	socketName = "daemon.sock"
	maxSocket  = 100 // bytes in a socket's path, on every system
)

// Listen makes the daemon's socket, in place of any that a dead daemon left.
// The caller holds the store's lock, so no live daemon has one.
func (p Paths) Listen() (l *net.UnixListener, err error) {
	err = p.withSocket(func(path string) error {
		_ = os.Remove(path) // Listen says so if it is still there
		l, err = net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
		if err != nil {
			return err
		}
		l.SetUnlinkOnClose(false)
		return os.Chmod(path, 0o600)
	})
	return l, err
}

// withSocket calls use with a path to the socket that is short enough to bind or dial.
func (p Paths) withSocket(use func(path string) error) error {
	if path := filepath.Join(p.State, socketName); len(path) <= maxSocket {
		return use(path)
	}
	if runtime.GOOS == "linux" { // where a confined caller may be unable to make a link
		state, err := os.Open(p.State)
		if err != nil {
			return err
		}
		defer state.Close()
		return use(fmt.Sprintf("/proc/self/fd/%d/%s", state.Fd(), socketName))
	}
	short, err := os.MkdirTemp("/tmp", "muster")
	if err != nil {
		return err
	}
	defer os.RemoveAll(short)
	if err := os.Symlink(p.State, filepath.Join(short, "s")); err != nil {
		return err
	}
	return use(filepath.Join(short, "s", socketName))
}
