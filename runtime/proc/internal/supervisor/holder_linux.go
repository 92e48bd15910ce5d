package supervisor

import (
	"bufio"
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// holdNamespaces is the main function of a holder, which is the process that keeps one workspace's user, network, IPC
// and mount namespaces alive. A Go program has several threads, and so cannot join a user namespace. The daemon
// therefore asks the holder for everything that must be done inside. The holder ends when the daemon closes the control
// socket.
func holdNamespaces() {
	syscall.CloseOnExec(controlFD)
	ready := reportIfFailed("forbid tracing", unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
	if !ready.Failed() {
		ready = reportIfFailed("bring up the loopback", enableLoopback())
	}
	reply(ready, nil)
	EnlargeChildTables()
	// Only OpSpawn comes with descriptors. They are those of a new supervisor, and none is numbered above rulesetFD.
	const descriptorSize, maxDescriptors = 4, rulesetFD + 1
	const maxMessageSize = 64 << 10
	message := make([]byte, maxMessageSize)
	control := make([]byte, unix.CmsgSpace(descriptorSize*maxDescriptors))
	for {
		n, controlSize, _, _, err := unix.Recvmsg(controlFD, message, control, unix.MSG_CMSG_CLOEXEC)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil || n == 0 {
			return
		}
		words, err := readList(bufio.NewReader(bytes.NewReader(message[:n])))
		if err != nil {
			return
		}
		received := Descriptors(control[:controlSize])
		report, opened := perform(words[0], words[1:], received)
		reply(report, opened)
		for _, fd := range append(received, opened...) {
			unix.Close(fd)
		}
	}
}

func reply(r Report, fds []int) {
	var control []byte
	if len(fds) > 0 {
		control = unix.UnixRights(fds...)
	}
	_ = unix.Sendmsg(controlFD, r.encode(), control, nil, 0) // If the daemon has gone, the next read says so.
}

// perform carries out one operation. received are the descriptors that came with it, and opened are those to send back.
func perform(op string, args []string, received []int) (report Report, opened []int) {
	number := func(i int) int {
		n, _ := strconv.Atoi(args[i])
		return n
	}
	switch op {
	case OpSpawn:
		besidePID := number(0)
		return onOwnThread(func() Report { return spawnSupervisor(besidePID, received) }), nil
	case OpSocket:
		family, kind, protocol := number(0), number(1), number(2)
		fd, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, protocol)
		if err != nil {
			return reportIfFailed("open a socket", err), nil
		}
		return Report{}, []int{fd}
	case OpOverlay:
		return reportIfFailed("mount an overlay", mountOverlay(args)), nil
	default: // This is OpRefresh.
		// A remount that changes nothing still empties the kernel's cache of names.
		return reportIfFailed("refresh an overlay", unix.Mount("", args[0], "", unix.MS_REMOUNT, "")), nil
	}
}

func enableLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// spawnSupervisor starts a supervisor as a child of the daemon, which can then wait for it as for any other.
// The supervisor joins the PID namespace of the process besidePID. If besidePID is zero or that fails, it gets a new
// one. Joining changes the calling thread's namespaces.
func spawnSupervisor(besidePID int, files []int) Report {
	flags := uintptr(unix.CLONE_PARENT | unix.CLONE_NEWNS)
	joined := false
	if besidePID != 0 {
		joined = joinPIDNamespace(besidePID) == nil
	}
	if !joined {
		flags |= unix.CLONE_NEWPID
	}
	attr := &syscall.ProcAttr{
		Dir: "/",
		Env: os.Environ(),
		Sys: &syscall.SysProcAttr{Cloneflags: flags, Setsid: true, Setctty: true, Ctty: TerminalFD},
	}
	for _, fd := range files {
		attr.Files = append(attr.Files, uintptr(fd))
	}
	pid, err := syscall.ForkExec("/proc/self/exe", []string{Name}, attr)
	if err != nil {
		return reportIfFailed("start a supervisor", err)
	}
	return Report{Value: pid}
}

func joinPIDNamespace(pid int) error {
	fd, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/ns/pid", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Setns(fd, unix.CLONE_NEWPID)
}

// mountOverlay takes the work folder, the upper folder and then the lower folders. It mounts the overlay on the work
// folder. It names each folder by a descriptor, because a comma or a colon in a path would end a mount option.
func mountOverlay(folders []string) error {
	var names []string
	for _, folder := range folders {
		fd, err := unix.Open(folder, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		names = append(names, "/proc/self/fd/"+strconv.Itoa(fd))
	}
	work, upper, lower := names[0], names[1], names[2:]
	// Without "volatile", unmounting would wait until the whole disk is synced.
	options := "userxattr,volatile,workdir=" + work + ",upperdir=" + upper + ",lowerdir=" + strings.Join(lower, ":")
	return unix.Mount("overlay", folders[0], "overlay", 0, options)
}
