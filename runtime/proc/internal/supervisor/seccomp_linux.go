package supervisor

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These are offsets in the kernel's struct seccomp_data. Those of the arguments are for their lower halves.
const (
	numberOffset, architectureOffset = 0, 4
	firstArgument, secondArgument    = 16, 24
)

// firstX32Call is where the numbers of the x32 interface start on amd64. They name the same calls again.
const firstX32Call = 0x40000000

var auditArchitectures = map[string]uint32{
	"amd64":   unix.AUDIT_ARCH_X86_64,
	"arm64":   unix.AUDIT_ARCH_AARCH64,
	"riscv64": unix.AUDIT_ARCH_RISCV64,
}

// A seccompFilter is a BPF program that decides on each system call.
type seccompFilter []unix.SockFilter

// filterSystemCalls forbids the calling thread what neither mounts nor Landlock cover: the kernel's key store,
// typing into a terminal, and sockets to the host of a virtual machine.
func filterSystemCalls(noSockets bool) error {
	architecture, known := auditArchitectures[runtime.GOARCH]
	if !known {
		return unix.ENOSYS
	}
	f := seccompFilter{
		load(architectureOffset), jump(unix.BPF_JEQ, architecture, 1, 0), fail(unix.ENOSYS),
		load(numberOffset), jump(unix.BPF_JGE, firstX32Call, 0, 1), fail(unix.ENOSYS),
	}
	f.deny(unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY)
	f.deny(unix.SYS_IO_URING_SETUP) // A ring can open sockets without a system call.
	if noSockets {
		f.deny(unix.SYS_SOCKET)
	}
	f.denyIf(unix.SYS_SOCKET, firstArgument, unix.AF_VSOCK)
	f.denyIf(unix.SYS_IOCTL, secondArgument, unix.TIOCSTI)
	f.denyIf(unix.SYS_IOCTL, secondArgument, unix.TIOCLINUX)
	f = append(f, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})

	program := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	}
	return nil
}

// deny makes system calls fail.
func (f *seccompFilter) deny(calls ...uint32) {
	for _, call := range calls {
		*f = append(*f, load(numberOffset), jump(unix.BPF_JEQ, call, 0, 1), fail(unix.EPERM))
	}
}

// denyIf makes a system call fail when one of its arguments has a value.
func (f *seccompFilter) denyIf(call, argument, value uint32) {
	*f = append(*f,
		load(numberOffset), jump(unix.BPF_JEQ, call, 0, 3),
		load(argument), jump(unix.BPF_JEQ, value, 0, 1), fail(unix.EPERM),
	)
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

// jump compares what was loaded with a value, and skips a number of instructions that depends on the result.
func jump(comparison uint16, value uint32, skipIfTrue, skipIfFalse uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | comparison | unix.BPF_K, K: value, Jt: skipIfTrue, Jf: skipIfFalse}
}

func fail(errno unix.Errno) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}
}
