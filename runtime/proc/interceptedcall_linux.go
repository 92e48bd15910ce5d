package proc

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/runtime/proc/internal/supervisor"
)

// A notification is the kernel's struct seccomp_notif.
type notification struct {
	id     uint64
	thread uint32
	_      uint32 // These are the flags.
	number int32
	_      uint32 // This is the architecture.
	_      uint64 // This is the instruction pointer.
	args   [6]uint64
}

// A response is the kernel's struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64 // This is the return value.
	errno int32
	flags uint32
}

// An interceptedCall is a system call of a child that waits for this process's answer.
type interceptedCall struct {
	notification
	listener *os.File
}

// errContinue is the answer that has the kernel carry out an intercepted call.
var errContinue = errors.New("the call goes on")

// answerCalls receives a seccomp listener from a supervisor, and answers the calls that arrive on it until the
// last process under its filter has ended. An answer is nil for success, an errno, or errContinue.
func answerCalls(fromSupervisor *os.File, answer func(interceptedCall) error) {
	listener, err := receiveFile(fromSupervisor)
	fromSupervisor.Close()
	if err != nil {
		return // The child was not started, and its supervisor reports why.
	}
	defer listener.Close()
	_ = whenReadable(listener, func(fd int) (done bool) {
		for {
			state := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
			_, err := unix.Poll(state, 0)
			if err != nil || state[0].Revents&unix.POLLERR != 0 { // Both mean that a signal came in between.
				continue
			}
			if state[0].Revents&unix.POLLIN == 0 {
				// A hang-up means that the last process has ended. Without any event, there is no call to answer yet.
				return state[0].Revents != 0
			}
			call := interceptedCall{listener: listener}
			err = call.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call.notification))
			if err == nil {
				go func() { call.respond(answer(call)) }()
			}
		}
	})
}

// receiveFile waits for the descriptor of a seccomp listener to arrive on a socket.
func receiveFile(socket *os.File) (*os.File, error) {
	var fds []int
	err := whenReadable(socket, func(fd int) (done bool) {
		rights := make([]byte, unix.CmsgSpace(descriptorSize))
		_, size, _, _, err := unix.Recvmsg(fd, make([]byte, 1), rights, unix.MSG_CMSG_CLOEXEC)
		fds = supervisor.Descriptors(rights[:size])
		return !errors.Is(err, unix.EAGAIN)
	})
	if len(fds) != 1 {
		return nil, errors.Join(err, unix.EBADF)
	}
	return polledFile(fds[0], "seccomp listener")
}

// whenReadable calls read at once, and again whenever the file has become readable, until read is done.
func whenReadable(f *os.File, read func(fd int) (done bool)) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Read(func(fd uintptr) bool { return read(int(fd)) })
}

// ioctl makes a request of the listener, and repeats it if a signal interrupts it.
func (c interceptedCall) ioctl(request uintptr, argument unsafe.Pointer) error {
	raw, err := c.listener.SyscallConn()
	if err != nil {
		return err
	}
	errno := unix.EINTR
	err = raw.Control(func(fd uintptr) {
		for errno == unix.EINTR {
			_, _, errno = unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(argument))
		}
	})
	if errno != 0 {
		return errno
	}
	return err
}

// respond lets the caller go on, with an answer as [answerCalls] describes. An error that is no errno becomes EPERM.
func (c interceptedCall) respond(answer error) {
	r := response{id: c.id}
	switch {
	case errors.Is(answer, errContinue):
		r.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case answer != nil:
		errno := unix.EPERM
		errors.As(answer, &errno)
		r.errno = -int32(errno)
	}
	_ = c.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)) // It fails if the caller was killed meanwhile.
}

// procFile returns the path of a file in the caller's folder under /proc.
func (c interceptedCall) procFile(name string) string {
	return fmt.Sprintf("/proc/%d/%s", c.thread, name)
}

// read copies bytes from the caller's memory. If it fails, it returns those that it could read.
func (c interceptedCall) read(address, size uint64) ([]byte, error) {
	memory, err := os.Open(c.procFile("mem"))
	if err != nil {
		return nil, err
	}
	defer memory.Close()
	data := make([]byte, size)
	count, err := memory.ReadAt(data, int64(address))
	return data[:count], err
}

// readString copies a string that ends with a zero byte from the caller's memory.
func (c interceptedCall) readString(address uint64) (string, error) {
	data, err := c.read(address, unix.PathMax) // The string may end just before the readable memory does.
	text, _, isWhole := bytes.Cut(data, []byte{0})
	if !isWhole {
		return "", cmp.Or[error](err, unix.ENAMETOOLONG)
	}
	return string(text), nil
}

// pathFrom returns a path that leads this process to the file that the caller means by a descriptor and a path.
func (c interceptedCall) pathFrom(descriptor int32, path string) string {
	inOwnFolder, isOwn := strings.CutPrefix(path, "/proc/self/")
	switch {
	case isOwn:
		return c.procFile(inOwnFolder)
	case strings.HasPrefix(path, "/"):
		return c.procFile("root" + path)
	case descriptor == unix.AT_FDCWD:
		return c.procFile("cwd/" + path)
	case path == "":
		return c.procFile(fmt.Sprint("fd/", descriptor))
	default:
		return c.procFile(fmt.Sprint("fd/", descriptor, "/", path))
	}
}

// openFile returns an O_PATH descriptor for the file that the call names.
func (c interceptedCall) openFile(arguments supervisor.FileArguments) (fd int, err error) {
	descriptor := int32(unix.AT_FDCWD)
	var path string
	rest := c.args[:]
	if arguments.HasDescriptor {
		descriptor = int32(rest[0])
		rest = rest[1:]
	}
	if arguments.HasPath {
		path, err = c.readString(rest[0])
		if err != nil {
			return -1, err
		}
	}
	flags := unix.O_PATH | unix.O_CLOEXEC
	hasNoFollowFlag := arguments.FlagsIndex != 0 && c.args[arguments.FlagsIndex]&unix.AT_SYMLINK_NOFOLLOW != 0
	if path != "" && (arguments.NoFollow || hasNoFollowFlag) {
		flags |= unix.O_NOFOLLOW
	}
	return unix.Open(c.pathFrom(descriptor, path), flags, 0)
}

// copySocket returns a descriptor of this process for the socket that is the call's first argument.
func (c interceptedCall) copySocket() (int, error) {
	status, err := os.ReadFile(c.procFile("status"))
	if err != nil {
		return -1, err
	}
	// The notification names a thread. The status file has the id of that thread's process under the label Tgid.
	_, rest, _ := bytes.Cut(status, []byte("\nTgid:\t"))
	number, _, _ := bytes.Cut(rest, []byte("\n"))
	pid, _ := strconv.Atoi(string(number)) // If this fails, so does the next step.
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(process)
	// While the call is still waiting, no other process can have taken the caller's pid.
	if err := c.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id)); err != nil {
		return -1, err
	}
	return unix.PidfdGetfd(process, int(int32(c.args[0])), 0)
}
