// Package demo prepares what `muster demo` runs on: a sample repository, scripted agents and a configuration. They are
// in a temporary folder, and none of the user's own settings apply to them.
package demo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Folder is the temporary folder of one demo. Each process that uses it holds a shared lock on it.
type Folder struct {
	dir  string
	lock *os.File
}

// Only an interactive demo can be reopened, so its folder has a different name.
const (
	interactivePrefix = "muster-demo-"
	batchPrefix       = "muster-sample-"
)

// New creates a demo's folder, and points this process's environment at it. agent is the command that runs the
// scripted agent; the script's path is appended to it. In an interactive demo the agents are slowed down, so that a
// person can follow them.
func New(interactive bool, agent ...string) (*Folder, error) {
	prefix := batchPrefix
	if interactive {
		prefix = interactivePrefix
	}
	dir, err := os.MkdirTemp("", prefix)
	if err != nil {
		return nil, fmt.Errorf("making a folder for the demo: %w", err)
	}
	f, err := openFolder(dir)
	if err == nil {
		err = f.populate(interactive, agent)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("setting the demo up: %w", err), os.RemoveAll(dir))
	}
	return f, nil
}

// Reopen opens the folder of an interactive demo that has not been closed, such as one whose terminal hung up. It
// returns nil if there is none.
func Reopen() (*Folder, error) {
	entries, _ := os.ReadDir(os.TempDir()) // If it cannot be read, New reports that.
	for _, entry := range entries {
		dir := filepath.Join(os.TempDir(), entry.Name())
		if strings.HasPrefix(entry.Name(), interactivePrefix) && isPrivate(dir) && isComplete(dir) {
			return openFolder(dir)
		}
	}
	return nil, nil
}

// isPrivate reports whether only this user can use a folder. That matters because anyone can create one in the
// temporary folder, and a demo's configuration is trusted.
func isPrivate(dir string) bool {
	info, err := os.Lstat(dir)
	if err != nil {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	ownedByUser := ok && int(stat.Uid) == os.Getuid()
	return ownedByUser && info.IsDir() && info.Mode().Perm() == 0o700
}

// openFolder locks a demo's folder, and points this process's environment at it.
func openFolder(dir string) (*Folder, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	f := &Folder{dir: dir, lock: lock}
	lockErr := syscall.Flock(int(lock.Fd()), syscall.LOCK_SH)
	isolateErr := f.isolate()
	return f, errors.Join(lockErr, isolateErr)
}

// isolate changes the environment so that this process, its daemon and its agents do not read the user's own settings
// for muster and for git.
func (f *Folder) isolate() (err error) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		isGitSetting := strings.HasPrefix(name, "GIT_") && name != "GIT_EXEC_PATH" // That one finds git's own programs.
		if isGitSetting || strings.HasPrefix(name, "XDG_") {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	return errors.Join(err, os.Setenv("HOME", f.home()), os.Setenv("GIT_CONFIG_NOSYSTEM", "1"))
}

func (f *Folder) home() string { return filepath.Join(f.dir, "home") }

// Repo returns the path of the sample repository, which holds a program for a shop's till.
func (f *Folder) Repo() string { return filepath.Join(f.dir, "till") }

// Config returns the path of the configuration file.
func (f *Folder) Config() string { return filepath.Join(f.dir, configName) }

// Close calls stop and removes the folder. It does neither if another process still uses the folder.
func (f *Folder) Close(stop func() error) error {
	defer f.lock.Close()
	err := syscall.Flock(int(f.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) { // Another process holds its shared lock.
		return nil
	}
	if err := stop(); err != nil {
		return err
	}
	return os.RemoveAll(f.dir)
}
