package proc

import (
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/muster/muster/runtime/proc/internal/tree"
)

// PeerPID returns the process and the user that opened conn.
func PeerPID(conn *net.UnixConn) (pid, uid int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, 0, fmt.Errorf("identify the socket's peer: %w", err)
	}
	controlErr := raw.Control(func(fd uintptr) { pid, uid, err = peerCredentials(int(fd)) })
	if err := errors.Join(err, controlErr); err != nil {
		return 0, 0, fmt.Errorf("identify the socket's peer: %w", err)
	}
	return pid, uid, nil
}

// IsSupervised reports whether a process descends from a child that Start started. The daemon refuses connections from
// such a process.
//
// The result is also true for a process that has exited, because nothing can be known about it. Call IsSupervised as
// soon as a connection is accepted.
//
// On Linux, it recognises a descendant that has detached itself in any way, or has killed its supervisor. It also
// recognises the children of another muster daemon. On macOS, it misses a process that has both left its session and
// lost its parent.
func IsSupervised(pid int) bool {
	p, ok := tree.Find(pid)
	if pid <= 0 || !ok || p.Zombie || tree.Marked(pid) {
		return true
	}
	// This loop walks up through the process's ancestors.
	for ok && p.PID > 1 && p.PID != os.Getpid() {
		// A supervisor leads its session, so the session's id is the supervisor's pid.
		if _, supervised := supervisors.Load(p.Session); supervised {
			return true
		}
		p, ok = tree.Find(p.Parent)
	}
	return false
}
