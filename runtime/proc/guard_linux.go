package proc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/runtime/proc/internal/supervisor"
	"github.com/muster/muster/runtime/proc/internal/tree"
)

// A callHandler answers the intercepted system calls of one child. It enforces the child's mounts and its [Guard].
type callHandler struct {
	*Confinement
	// marks are those of the processes that the child may signal.
	marks []tree.Mark
	// resolvedMounts returns the mounts, with the symbolic links in their sources followed.
	resolvedMounts func() []Mount
}

// startGuard starts to answer a child's intercepted calls. It returns the socket on which the supervisor must send
// its seccomp listener.
func startGuard(c *Confinement, mark tree.Mark) (*os.File, error) {
	// Yama's stricter settings keep this process from reading a child's memory.
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	if bytes.ContainsAny(scope, "23") {
		return nil, errors.New("kernel.yama.ptrace_scope is above 1")
	}
	ours, theirs, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, err
	}
	handler := callHandler{Confinement: c, marks: []tree.Mark{mark}}
	handler.resolvedMounts = sync.OnceValue(func() []Mount { return withResolvedSources(c.Mounts) })
	if c.Sibling != nil {
		handler.marks = append(handler.marks, c.Sibling.supervisor.mark)
	}
	go answerCalls(ours, handler.answer)
	return theirs, nil
}

func withResolvedSources(mounts []Mount) []Mount {
	resolved := slices.Clone(mounts)
	cache := linkCache{}
	for i, m := range mounts {
		resolved[i].Source, _ = cache.follow(m.source())
	}
	return resolved
}

// answer decides on a call. It returns nil if it has made the call for the child, errContinue if the kernel may make
// it, and otherwise the error that the child gets.
func (h callHandler) answer(call interceptedCall) error {
	arguments, changesFile := supervisor.FileChanges[uint32(call.number)]
	if changesFile {
		return h.answerFileChange(call, arguments)
	}
	switch call.number {
	case unix.SYS_LISTEN:
		h.recordServer(call)
		return errContinue
	case unix.SYS_CONNECT:
		pointer, size := call.args[1], call.args[2]
		return h.withAddress(call, pointer, size, func(address []byte) error { return connect(call, address) })
	case unix.SYS_SENDTO:
		pointer, size := call.args[4], call.args[5]
		return h.answerSend(call, pointer, size)
	case unix.SYS_SENDMSG:
		return h.answerMessages(call, 1)
	case unix.SYS_SENDMMSG:
		const maxMessages = 1024 // The kernel ignores any further ones.
		count := min(uint32(call.args[2]), maxMessages)
		return h.answerMessages(call, count)
	default: // The only other calls that the filter intercepts are those that send a signal.
		target := int32(call.args[0])
		return h.answerSignal(int(target))
	}
}

// recordServer records the socket of a call of listen as one of the workspace's own servers.
func (h callHandler) recordServer(call interceptedCall) {
	fd := int32(call.args[0])
	link, _ := os.Readlink(call.procFile(fmt.Sprint("fd/", fd)))
	inode, isSocket := strings.CutPrefix(link, "socket:") // A socket's link has the form "socket:[INODE]".
	if isSocket {
		h.Guard.Servers.add(strings.Trim(inode, "[]"))
	}
}

// answerSignal decides on a signal. The target is a process, a thread, or a group by its negated id.
func (h callHandler) answerSignal(target int) error {
	const ownGroup, everyProcess = 0, -1
	targets := []int{target}
	switch {
	case target == ownGroup:
		return errContinue
	case target == everyProcess:
		return unix.EPERM
	case target < 0:
		targets = tree.Group(-target) // A group can outlive its leader.
	}
	if slices.ContainsFunc(targets, h.isForeign) {
		return unix.EPERM
	}
	return errContinue
}

// isForeign reports whether a process exists that the child must not signal.
func (h callHandler) isForeign(pid int) bool {
	if slices.ContainsFunc(h.marks, func(m tree.Mark) bool { return m.IsOn(pid) }) {
		return false
	}
	_, exists := tree.Find(pid)
	return exists
}

// answerFileChange refuses to change the mode, owner or size of a file that the child may not write.
func (h callHandler) answerFileChange(call interceptedCall, arguments supervisor.FileArguments) error {
	fd, err := call.openFile(arguments)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	path, err := os.Readlink(descriptorPath(fd))
	if err != nil {
		return err
	}
	isInMemory := !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "/memfd:") || Contains("/dev/shm", path)
	if isInMemory || Contains("/dev/pts", path) || h.accessTo(path) == Writable {
		return errContinue
	}
	return unix.EPERM
}

// descriptorPath returns the path under /proc of one of this process's descriptors.
func descriptorPath(fd int) string { return fmt.Sprint("/proc/self/fd/", fd) }

// answerMessages decides on sendmsg or sendmmsg, whose second argument points to the headers of the messages.
func (h callHandler) answerMessages(call interceptedCall, count uint32) error {
	// A struct mmsghdr has 64 bytes. It starts with an 8-byte pointer to the address, and the address's 4-byte size.
	const headerSize, addressAndSize = 64, 12
	for i := range uint64(count) {
		header, err := call.read(call.args[1]+i*headerSize, addressAndSize)
		if err != nil {
			return err
		}
		pointer := binary.NativeEndian.Uint64(header)
		size := binary.NativeEndian.Uint32(header[8:])
		err = h.answerSend(call, pointer, uint64(size))
		if !errors.Is(err, errContinue) {
			return err
		}
	}
	return errContinue
}

// answerSend decides on one message. pointer and size locate its destination's address in the caller's memory.
func (h callHandler) answerSend(call interceptedCall, pointer, size uint64) error {
	if pointer == 0 || uint32(size) == 0 { // The message names no destination, so there is no address to check.
		return errContinue
	}
	return h.withAddress(call, pointer, size, func(address []byte) error {
		if binary.NativeEndian.Uint16(address) == unix.AF_UNSPEC { // UDP would take this for an IPv4 address.
			return unix.EAFNOSUPPORT
		}
		return errContinue
	})
}

// withAddress reads a struct sockaddr from the caller's memory, and calls use if the child may reach that address.
func (h callHandler) withAddress(call interceptedCall, pointer, size uint64, use func(address []byte) error) error {
	const familySize, maxSize = 2, 128
	size = uint64(uint32(size)) // The kernel reads only the lower 32 bits of this argument.
	if size <= familySize || size > maxSize {
		return unix.EINVAL
	}
	address, err := call.read(pointer, size)
	if err != nil {
		return err
	}
	family, rest := binary.NativeEndian.Uint16(address), address[familySize:]
	// A unix socket's name starts with a zero byte if it is abstract, and is otherwise a path. In an internet address the
	// port follows the family. The IP address comes next, for IPv6 after 4 bytes of flow information.
	var ip []byte
	switch {
	case family == unix.AF_UNSPEC, family == unix.AF_NETLINK:
		return use(address)
	case family == unix.AF_UNIX && rest[0] != 0:
		return h.withSocketFile(call, unix.ByteSliceToString(rest), use)
	case family == unix.AF_UNIX && h.ownsAbstractName(string(rest)):
		return use(address)
	case family == unix.AF_INET && len(address) >= 8:
		ip = address[4:8]
	case family == unix.AF_INET6 && len(address) >= 24:
		ip = address[8:24]
	default:
		return unix.ECONNREFUSED
	}
	host, _ := netip.AddrFromSlice(ip)
	port := binary.BigEndian.Uint16(rest)
	if !h.Guard.Allows(netip.AddrPortFrom(host, port)) {
		return unix.ECONNREFUSED
	}
	return use(address)
}

// withSocketFile calls use if a unix socket lies in the child's mounts. The address that use gets names the opened
// file, so the child cannot exchange that file after the check.
func (h callHandler) withSocketFile(call interceptedCall, path string, use func(address []byte) error) error {
	fd, err := unix.Open(call.pathFrom(unix.AT_FDCWD, path), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	resolved, err := os.Readlink(descriptorPath(fd))
	if err != nil || h.accessTo(resolved) == Hidden {
		return unix.EACCES
	}
	address := binary.NativeEndian.AppendUint16(nil, unix.AF_UNIX)
	address = append(address, descriptorPath(fd)...)
	return use(address)
}

// accessTo returns the access that the child's mounts give to a path. The path holds no symbolic link.
func (h callHandler) accessTo(path string) Access {
	deepest := Mount{Access: Hidden}
	for _, m := range h.resolvedMounts() {
		if Contains(m.Source, path) && len(m.Source) >= len(deepest.Source) {
			deepest = m
		}
	}
	return deepest.Access
}

// ownsAbstractName reports whether an abstract socket name, which is one without a file, is in use by the workspace's
// own servers and by no others.
func (h callHandler) ownsAbstractName(name string) (owned bool) {
	const state, inode = 5, 6 // These are the table's columns.
	const connected = "03"    // This is the state SS_CONNECTED.
	table, _ := os.ReadFile("/proc/self/net/unix")
	lineEnd := " " + strings.ReplaceAll(name, "\x00", "@") + "\n"
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		if !strings.HasSuffix(line, lineEnd) || len(fields) <= inode || fields[state] == connected {
			continue
		}
		if !h.Guard.Servers.has(fields[inode]) {
			return false
		}
		owned = true
	}
	return owned
}

// connect connects the caller's socket on its behalf. If the kernel carried out the original call, it would read the
// address again, and another thread could have changed it by then. That risk is accepted only on systems where this
// process cannot copy the caller's socket.
func connect(call interceptedCall, address []byte) error {
	if !canCopySockets() {
		return errContinue
	}
	socket, err := call.copySocket()
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	_, _, errno := unix.Syscall(
		unix.SYS_CONNECT, uintptr(socket), uintptr(unsafe.Pointer(&address[0])), uintptr(len(address)),
	)
	if errno != 0 {
		return errno
	}
	return nil
}

// canCopySockets is false in most containers, whose seccomp profile forbids pidfd_getfd.
var canCopySockets = sync.OnceValue(func() bool {
	_, err := unix.PidfdGetfd(-1, 0, 0)
	return errors.Is(err, unix.EBADF)
})
