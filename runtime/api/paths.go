package api

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
)

// Paths are the folders that a repository's daemon uses.
type Paths struct {
	Repo  string // Repo is the top folder of the checkout.
	Home  string // Home holds all of muster's state.
	State string // State is this repository's folder in Home.
}

// StateHome returns the folder that holds all of muster's state.
func StateHome() (string, error) {
	if home := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(home) {
		return filepath.Join(home, "muster"), nil
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("finding a place for muster's state: %w", err)
	}
	return filepath.Join(user, ".local", "state", "muster"), nil
}

// Locate returns the paths for the checkout whose top folder is repo. It changes nothing.
func Locate(repo string) (Paths, error) {
	home, err := StateHome()
	if err != nil {
		return Paths{}, err
	}
	return Paths{Repo: repo, Home: home, State: findState(home, repo)}, nil
}

// Log returns the path of the daemon's log.
func (p Paths) Log() string { return filepath.Join(p.State, "daemon.log") }

const (
	socketName    = "daemon.sock"
	maxSocketPath = 100 // Every system allows a socket's path to have this many bytes.
)

// Listen creates the daemon's socket, and replaces any that a dead daemon left. The caller must hold the store's lock,
// which shows that no other daemon is alive.
func (p Paths) Listen() (l *net.UnixListener, err error) {
	err = p.withSocket(func(path string) error {
		_ = os.Remove(path) // If the old socket stays, ListenUnix reports that.
		l, err = net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
		if err != nil {
			return err
		}
		// The path may be a temporary one from withSocket, which could name another file when the listener closes.
		l.SetUnlinkOnClose(false)
		return os.Chmod(path, 0o600)
	})
	return l, err
}

// Dial connects to the daemon's socket. It fails if no daemon is running.
func (p Paths) Dial(ctx context.Context) (conn net.Conn, err error) {
	err = p.withSocket(func(path string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
		return err
	})
	return conn, err
}

// withSocket calls use with a path to the socket that is short enough to bind or dial.
func (p Paths) withSocket(use func(path string) error) error {
	if path := filepath.Join(p.State, socketName); len(path) <= maxSocketPath {
		return use(path)
	}
	// Linux has a short path to any open folder. It is better than the symbolic link below, which a sandboxed caller may
	// be unable to make.
	if runtime.GOOS == "linux" {
		state, err := os.Open(p.State)
		if err != nil {
			return err
		}
		defer state.Close()
		return use(fmt.Sprintf("/proc/self/fd/%d/%s", state.Fd(), socketName))
	}
	tempDir, err := os.MkdirTemp("/tmp", "muster")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tempDir)
	link := filepath.Join(tempDir, "s")
	if err := os.Symlink(p.State, link); err != nil {
		return err
	}
	return use(filepath.Join(link, socketName))
}
