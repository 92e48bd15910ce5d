package daemon

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/runtime/api"
)

// Detach makes this process drop the open descriptors, the temporary folder and the git identity that it inherited.
// They belong to the client that happened to start the daemon, and the daemon serves other clients too. Call Detach
// before [Serve].
func Detach(paths api.Paths) error {
	closeInheritedDescriptors()
	var err error
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if setsGitIdentity(name) {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	return errors.Join(err, os.Setenv("TMPDIR", tempDir(paths)))
}

func setsGitIdentity(variable string) bool {
	return strings.HasPrefix(variable, "GIT_AUTHOR_") || strings.HasPrefix(variable, "GIT_COMMITTER_") ||
		variable == "EMAIL"
}

func tempDir(paths api.Paths) string { return filepath.Join(paths.State, "tmp") }

// resetTempDir removes the temporary files that an earlier daemon left.
func resetTempDir(paths api.Paths) error {
	_ = os.RemoveAll(tempDir(paths)) // A file that cannot be removed only wastes space.
	return os.MkdirAll(tempDir(paths), 0o700)
}

// closeInheritedDescriptors closes each descriptor above standard error that is not marked close-on-exec. Go marks all
// that it opens, so the others are inherited. An inherited one may hold a lock, or be a pipe whose reader waits
// for it to be closed.
func closeInheritedDescriptors() {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		fd, err := strconv.Atoi(entry.Name())
		if err != nil || fd <= unix.Stderr {
			continue
		}
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		if err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
}
