package supervisor

import "golang.org/x/sys/unix"

const adoptsOrphans = true

// keptCapabilities are what a confined root still has: enough to install
// packages, run a server as another user and start a sandbox of its own, but
// not to mount, trace, or open a file by handle.
const keptCapabilities = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
	1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_SETFCAP |
	1<<unix.CAP_NET_BIND_SERVICE | 1<<unix.CAP_NET_RAW | 1<<unix.CAP_SYS_CHROOT | 1<<unix.CAP_AUDIT_WRITE

// prepare does what applies to the whole supervisor.
func prepare(o Order) Report {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return outcome("adopt orphans", err)
	}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return outcome("forbid tracing", err)
	}
	if err := o.Mark.Apply(); err != nil {
		return outcome("mark the process", err)
	}
	return mount(o.Mounts)
}

// mount copies every tree before it attaches any, so that a writable path
// beneath a protected one keeps the flags that it had.
func mount(mounts []Mount) Report {
	copies := make([]int, len(mounts))
	for i, m := range mounts {
		fd, err := unix.OpenTree(
			unix.AT_FDCWD,
			m.Path,
			unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_SYMLINK_NOFOLLOW,
		)
		if err == nil && m.ReadOnly {
			err = unix.MountSetattr(
				fd,
				"",
				unix.AT_EMPTY_PATH|unix.AT_RECURSIVE,
				&unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY},
			)
		}
		if err != nil {
			return outcome("bind "+m.Path, err)
		}
		copies[i] = fd
	}
	for i, m := range mounts {
		if err := unix.MoveMount(copies[i], "", unix.AT_FDCWD, m.Path, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
			return outcome("mount "+m.Path, err)
		}
		unix.Close(copies[i])
	}
	return Report{}
}

// restrictThread confines the calling thread and whatever it starts.
func restrictThread(o Order) Report {
	if !o.Confined {
		return Report{}
	}
	// Without this, root would get every capability back at its next exec.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return outcome("forbid new privileges", err)
	}
	if o.Landlock {
		if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, rulesetFD, 0, 0); errno != 0 {
			return outcome("enter Landlock", errno)
		}
		unix.Close(rulesetFD)
	}
	return outcome("drop capabilities", dropCapabilities())
}

func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	kept := sets[0].Permitted & keptCapabilities
	sets = [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	return unix.Capset(&header, &sets[0])
}
