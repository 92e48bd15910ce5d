package supervisor

import "golang.org/x/sys/unix"

// adoptsOrphans says that the supervisor becomes the parent of any descendant whose own parent exits.
const adoptsOrphans = true

// keptCapabilities are those that root still has inside the sandbox. They let it own files and run a server as
// another user. They do not let it mount, trace, or open a file by its handle.
const keptCapabilities = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
	1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_SETFCAP |
	1<<unix.CAP_NET_BIND_SERVICE | 1<<unix.CAP_SYS_CHROOT | 1<<unix.CAP_AUDIT_WRITE

// prepare sets up the supervisor's own process before it starts the child. The child inherits the mark and the root
// file system.
func prepare(r Request) Report {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return reportIfFailed("adopt orphans", err)
	}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return reportIfFailed("forbid tracing", err)
	}
	if err := r.Mark.Apply(); err != nil {
		return reportIfFailed("mark the process", err)
	}
	if len(r.Mounts) == 0 {
		return Report{}
	}
	return replaceRoot(r.Mounts)
}

// restrictThread confines the calling thread and whatever it starts.
func restrictThread(r Request) Report {
	if !r.Confined {
		return Report{}
	}
	// Without this, root would get every capability back at its next exec.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return reportIfFailed("forbid new privileges", err)
	}
	if r.Landlock {
		_, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, rulesetFD, 0, 0)
		if errno != 0 {
			return reportIfFailed("enter Landlock", errno)
		}
		unix.Close(rulesetFD)
	}
	if err := filterSystemCalls(r); err != nil {
		return reportIfFailed("filter system calls", err)
	}
	return reportIfFailed("drop capabilities", dropCapabilities())
}

func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData // The first element has the capabilities 0 to 31, which include all that are kept.
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	var kept uint32
	if unix.Geteuid() == 0 {
		kept = sets[0].Permitted & keptCapabilities
	}
	sets = [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	return unix.Capset(&header, &sets[0])
}
