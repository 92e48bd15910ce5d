package supervisor

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These are offsets in the kernel's struct seccomp_data.
const numberOffset, architectureOffset = 0, 4

// argumentOffset returns the offset of the lower half of a call's argument. The first argument has the index 0.
func argumentOffset(index uint32) uint32 { return 16 + 8*index }

// These are the indexes of the arguments that the filter looks at. Each name starts with that of the system call.
const (
	socketFamily      = 0
	socketProtocol    = 2
	ioctlRequest      = 1
	tgkillSignal      = 2
	sendtoAddressSize = 5
	prctlOption       = 0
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

// filterSystemCalls forbids the calling thread the things that neither mounts nor Landlock cover: the kernel's key
// store, typing into a terminal, and sockets to the host of a virtual machine. It also intercepts the calls on which
// the daemon decides.
func filterSystemCalls(r Request) error {
	architecture, known := auditArchitectures[runtime.GOARCH]
	if !known {
		return unix.ENOSYS
	}
	// Calls through another architecture's interface fail, because the numbers below would not match them.
	f := seccompFilter{
		load(architectureOffset), jump(unix.BPF_JEQ, architecture, 1, 0), failWith(unix.ENOSYS),
		load(numberOffset), jump(unix.BPF_JGE, firstX32Call, 0, 1), failWith(unix.ENOSYS),
	}
	f.on(deny, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY)
	f.on(deny, unix.SYS_IO_URING_SETUP) // With io_uring, a process can open sockets without a system call.
	if r.NoSockets {
		f.on(deny, unix.SYS_SOCKET)
	}
	f.onArgument(deny, unix.SYS_SOCKET, socketFamily, unix.AF_VSOCK)
	f.onArgument(deny, unix.SYS_IOCTL, ioctlRequest, unix.TIOCSTI)
	f.onArgument(deny, unix.SYS_IOCTL, ioctlRequest, unix.TIOCLINUX)
	if r.InterceptSignals {
		// A program that finds pidfd_send_signal missing uses kill instead.
		f.on(failWith(unix.ENOSYS), unix.SYS_PIDFD_SEND_SIGNAL)
		// The Go runtime sends the harmless SIGURG to its own threads all the time.
		f.onArgument(allow, unix.SYS_TGKILL, tgkillSignal, uint32(unix.SIGURG))
		f.on(intercept, unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL)
		f.on(intercept, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO)
	}
	if !r.Guarded {
		_, err := append(f, allow).install(0)
		return err
	}
	// An SCTP socket can connect through setsockopt, which is not intercepted.
	f.onArgument(failWith(unix.EPROTONOSUPPORT), unix.SYS_SOCKET, socketProtocol, unix.IPPROTO_SCTP)
	// A sendto without an address needs no decision.
	f.onArgument(allow, unix.SYS_SENDTO, sendtoAddressSize, 0)
	// The daemon could not read the memory of a process that forbids tracing.
	f.onArgument(fakeSuccess, unix.SYS_PRCTL, prctlOption, unix.PR_SET_DUMPABLE)
	for call := range FileChanges {
		f.on(intercept, call)
	}
	f.on(intercept, unix.SYS_CONNECT, unix.SYS_LISTEN, unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SENDMMSG)
	listener, err := append(f, allow).install(
		unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
	)
	if err != nil {
		return err
	}
	return sendToDaemon(listener)
}

// install filters the calling thread. It returns the listener, if the flags ask for one.
func (f seccompFilter) install(flags uintptr) (int, error) {
	program := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return -1, errno
	}
	return int(fd), nil
}

// sendToDaemon hands a listener over. Another thread sends it, because the filter would intercept this thread's
// sendmsg.
func sendToDaemon(listener int) error {
	defer unix.Close(listener)
	defer unix.Close(guardFD)
	sent := make(chan error)
	go func() { sent <- unix.Sendmsg(guardFD, []byte{0}, unix.UnixRights(listener), nil, 0) }()
	return <-sent
}

// These instructions end a filter with its verdict. A call that is intercepted waits for the daemon's answer.
var (
	allow       = unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
	intercept   = unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF}
	deny        = failWith(unix.EPERM)
	fakeSuccess = failWith(0) // The call succeeds, and does nothing.
)

// on gives a verdict on system calls.
func (f *seccompFilter) on(verdict unix.SockFilter, calls ...uint32) {
	for _, call := range calls {
		*f = append(*f, load(numberOffset), jump(unix.BPF_JEQ, call, 0, 1), verdict)
	}
}

// onArgument gives a verdict on a system call if the lower half of its argument at index equals value.
func (f *seccompFilter) onArgument(verdict unix.SockFilter, call, index, value uint32) {
	*f = append(*f,
		load(numberOffset), jump(unix.BPF_JEQ, call, 0, 3),
		load(argumentOffset(index)), jump(unix.BPF_JEQ, value, 0, 1), verdict,
	)
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

// jump compares what was loaded with a value, and skips a number of instructions that depends on the result.
func jump(comparison uint16, value uint32, skipIfTrue, skipIfFalse uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | comparison | unix.BPF_K, K: value, Jt: skipIfTrue, Jf: skipIfFalse}
}

func failWith(errno unix.Errno) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}
}
