// Package demo sets the stage for `muster demo`: a sample repository, scripted
// agents and a configuration, in a temporary folder that nothing of the user's
// reaches into.
package demo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// A Stage is the folder of one demo. Each process that uses it holds a shared lock on it.
type Stage struct {
	dir  string
	lock *os.File
}

// Only a watched demo is ever taken up again, so the two kinds have different names.
const (
	watchedPrefix   = "muster-demo-"
	unwatchedPrefix = "muster-sample-"
)

// New makes a stage, and moves this process's environment onto it. agent is the
// command that acts out the script whose path is added to it. Agents that are
// watched take their time.
func New(watched bool, agent ...string) (*Stage, error) {
	prefix := unwatchedPrefix
	if watched {
		prefix = watchedPrefix
	}
	dir, err := os.MkdirTemp("", prefix)
	if err != nil {
		return nil, fmt.Errorf("making a folder for the demo: %w", err)
	}
	s, err := enter(dir)
	if err == nil {
		err = s.furnish(watched, agent)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("setting the demo up: %w", err), os.RemoveAll(dir))
	}
	return s, nil
}

// Rejoin is New for the stage of a watched demo that is still there. It returns nil if there is none.
func Rejoin() (*Stage, error) {
	entries, _ := os.ReadDir(os.TempDir()) // New reports a folder that is unusable
	for _, entry := range entries {
		dir := filepath.Join(os.TempDir(), entry.Name())
		if strings.HasPrefix(entry.Name(), watchedPrefix) && private(dir) && furnished(dir) {
			return enter(dir)
		}
	}
	return nil, nil
}

// private reports whether a folder is this user's alone. Anyone can put one in
// the temporary folder, and a stage's configuration is trusted.
func private(dir string) bool {
	info, err := os.Lstat(dir)
	if err != nil {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && info.IsDir() && info.Mode().Perm() == 0o700 && int(stat.Uid) == os.Getuid()
}

func enter(dir string) (*Stage, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	s := &Stage{dir, lock}
	return s, errors.Join(syscall.Flock(int(lock.Fd()), syscall.LOCK_SH), s.isolate())
}

// isolate puts the user's own settings, for muster and for git, out of reach of
// this process, its daemon and its agents.
func (s *Stage) isolate() (err error) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(
			variable,
			"=",
		); (strings.HasPrefix(name, "GIT_") && name != "GIT_EXEC_PATH") ||
			strings.HasPrefix(name, "XDG_") {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	return errors.Join(err, os.Setenv("HOME", s.home()), os.Setenv("GIT_CONFIG_NOSYSTEM", "1"))
}

func (s *Stage) home() string { return filepath.Join(s.dir, "home") }

// Repo is the sample repository.
func (s *Stage) Repo() string { return filepath.Join(s.dir, "till") }

// Config is the configuration file.
func (s *Stage) Config() string { return filepath.Join(s.dir, configName) }

// Strike calls stop and removes the stage, unless another terminal still shows it.
func (s *Stage) Strike(stop func() error) error {
	defer s.lock.Close()
	if errors.Is(syscall.Flock(int(s.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		return nil
	}
	if err := stop(); err != nil {
		return err
	}
	return os.RemoveAll(s.dir)
}
