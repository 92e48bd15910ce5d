package proc

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// unattended keeps a command that sees a terminal from waiting for a person.
var unattended = []string{
	"PAGER=cat", "GIT_PAGER=cat", "GH_PAGER=cat", "MANPAGER=cat", "SYSTEMD_PAGER=cat", "PSQL_PAGER=cat", "AWS_PAGER=",
	"GIT_TERMINAL_PROMPT=0",
}

// Getenv returns the last value of name in env, or "".
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value
		}
	}
	return ""
}

// LookPath finds a program on env's PATH, or checks it if name holds a slash.
// Relative folders on the PATH are passed over, lest a repository supply the
// program. Every error is exec.ErrNotFound.
func LookPath(name string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		if _, err := exec.LookPath(name); err != nil {
			return "", notFoundError(fmt.Sprintf("%s is missing or not executable: check the path and its permissions", name))
		}
		return name, nil
	}
	for _, dir := range filepath.SplitList(Getenv(env, "PATH")) {
		if filepath.IsAbs(dir) {
			if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
				return path, nil
			}
		}
	}
	return "", notFoundError(fmt.Sprintf("%q was not found on the PATH: install it, or give its full path", name))
}

type notFoundError string

func (e notFoundError) Error() string { return string(e) }

func (notFoundError) Unwrap() error { return exec.ErrNotFound }

// environment gives each name once, since programs differ on which of two wins.
func environment(spec Spec, dir string) []string {
	env := slices.Concat(spec.Env, []string{"PWD=" + dir})
	if !spec.Agent {
		env = append(env, unattended...)
	}
	return (&exec.Cmd{Env: env}).Environ()
}
