package proc

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// unattendedEnv holds the variables that keep a command from waiting for a person when it sees a terminal.
var unattendedEnv = []string{
	"PAGER=cat", "GIT_PAGER=cat", "GH_PAGER=cat", "MANPAGER=cat", "SYSTEMD_PAGER=cat", "PSQL_PAGER=cat", "AWS_PAGER=",
	"GIT_TERMINAL_PROMPT=0",
}

// Getenv returns the last value of name in env, or "".
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		key, value, _ := strings.Cut(entry, "=")
		if key == name {
			return value
		}
	}
	return ""
}

// LookPath finds a program on env's PATH, or checks it if name holds a slash. Every error is exec.ErrNotFound.
func LookPath(name string, env []string) (string, error) {
	for _, path := range programPaths(name, env) {
		_, err := exec.LookPath(path)
		if err == nil {
			return path, nil
		}
	}
	return "", missingProgram(name)
}

// programPaths lists where a program may be. It skips relative folders on the PATH,
// so that a repository cannot supply the program.
func programPaths(name string, env []string) (paths []string) {
	if strings.Contains(name, "/") {
		return []string{name}
	}
	for _, dir := range filepath.SplitList(Getenv(env, "PATH")) {
		if filepath.IsAbs(dir) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

func missingProgram(name string) error {
	if strings.Contains(name, "/") {
		return notFoundError(fmt.Sprintf("%s is missing or not executable: check the path and its permissions", name))
	}
	return notFoundError(fmt.Sprintf("%q was not found on the PATH: install it, or give its full path", name))
}

type notFoundError string

func (e notFoundError) Error() string { return string(e) }

func (notFoundError) Unwrap() error { return exec.ErrNotFound }

// environment returns the child's environment. It holds each name once, because programs differ on which of two
// values they take.
func environment(spec Spec, dir string) []string {
	env := slices.Concat(spec.Env, []string{"PWD=" + dir})
	if !spec.Agent && !spec.Interactive {
		env = append(env, unattendedEnv...)
	}
	return (&exec.Cmd{Env: env}).Environ()
}
