package proc

import "golang.org/x/sys/unix"

// TotalMemory returns the bytes of memory that the system has, or zero if that is unknown.
func TotalMemory() uint64 {
	total, _ := unix.SysctlUint64("hw.memsize")
	return total
}
