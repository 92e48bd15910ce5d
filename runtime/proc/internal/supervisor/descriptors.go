package supervisor

import "golang.org/x/sys/unix"

// highDescriptor is above the number of files that a supervisor has open while it mounts a sandbox's folders.
const highDescriptor = 255

// EnlargeChildTables gives the programs that this process starts from now on a large table of file descriptors.
//
// Linux starts a process with room for 64. To enlarge the table of a process that has several threads, it waits for an
// RCU grace period, which takes 5 to 20 ms. A child's table is made large enough for its parent's highest descriptor,
// and keeps that size when exec closes the descriptor. So this function keeps a high descriptor open.
// It only saves time, so it ignores errors.
func EnlargeChildTables() {
	null, err := unix.Open("/dev/null", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(null)
	_, _ = unix.FcntlInt(uintptr(null), unix.F_DUPFD_CLOEXEC, highDescriptor)
}
