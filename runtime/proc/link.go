package proc

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/muster/muster/runtime/proc/internal/supervisor"
	"github.com/muster/muster/runtime/proc/internal/tree"
)

// stopLimit is how long a supervisor has for a stop before the daemon takes over.
const stopLimit = supervisor.StopGrace + 2*time.Second

// supervisors holds the pid of every supervisor not yet reaped, as a key.
var supervisors sync.Map

// A link is the daemon's end of one supervisor. It waits on a socket and not
// on the process, which would take a thread.
type link struct {
	process *os.Process
	control *os.File
	reports *bufio.Reader
	mark    tree.Mark
}

// startSupervisor returns once the child runs, with its pid.
func startSupervisor(order supervisor.Order, box sandbox, stdin, stdout, tty *os.File) (*link, int, error) {
	path, err := ownBinary()
	if err != nil {
		return nil, 0, fmt.Errorf("find muster's own binary: %w", err)
	}
	ours, theirs, err := controlSocket()
	if err != nil {
		return nil, 0, err
	}
	attr := box.attr
	attr.Setsid, attr.Setctty, attr.Ctty = true, true, 2
	process, err := os.StartProcess(path, []string{supervisor.Name}, &os.ProcAttr{
		Dir:   "/",
		Env:   []string{"GOMAXPROCS=1"},
		Files: []*os.File{stdin, stdout, tty, theirs, box.ruleset},
		Sys:   &attr,
	})
	theirs.Close()
	if err != nil {
		ours.Close()
		return nil, 0, fmt.Errorf("start a supervisor: %w", err)
	}
	supervisors.Store(process.Pid, nil)
	l := &link{process: process, control: ours, reports: bufio.NewReaderSize(ours, 64), mark: tree.NewMark(rand.Uint64())}
	order.Mark, order.Confined, order.Mounts, order.Landlock = l.mark, box.confined, box.mounts, box.ruleset != nil
	pid, err := l.send(order)
	if err != nil {
		l.close()
		return nil, 0, err
	}
	return l, pid, nil
}

func controlSocket() (ours, theirs *os.File, err error) {
	fds, err := privatePair(func() ([2]int, error) { return syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0) })
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs = os.NewFile(uintptr(fds[1]), "control")
	ours, err = polledFile(fds[0], "control")
	if err != nil {
		theirs.Close()
	}
	return ours, theirs, err
}

// polledFile takes over fd as a file on which waiting costs no thread.
func polledFile(fd int, name string) (*os.File, error) {
	if err := syscall.SetNonblock(fd, true); err != nil {
		syscall.Close(fd)
		return nil, os.NewSyscallError("fcntl", err)
	}
	return os.NewFile(uintptr(fd), name), nil
}

func (l *link) send(order supervisor.Order) (pid int, err error) {
	var report supervisor.Report
	_, err = l.control.Write(order.Encode())
	if err == nil {
		// The child runs before the report is written, and may stop its parent.
		nudge := time.AfterFunc(time.Second, l.wake)
		report, err = supervisor.ReadReport(l.reports)
		nudge.Stop()
	}
	errno := syscall.Errno(report.Value)
	switch {
	case err != nil:
		return 0, fmt.Errorf("its supervisor ended early: %w", err)
	case report.Step == "":
		return report.Value, nil
	case report.Step != supervisor.StepExec:
		return 0, fmt.Errorf("%s: %w", report.Step, errno)
	case errors.Is(errno, syscall.ENOENT), errors.Is(errno, syscall.ENOEXEC):
		return 0, notFoundError(
			fmt.Sprintf(
				"%v: check that %s is built for this system, or that its #! line names an installed program",
				errno,
				order.Path,
			),
		)
	default:
		return 0, errno
	}
}

// awaitExit returns the child's status, or false if the supervisor died first.
func (l *link) awaitExit() (syscall.WaitStatus, bool) {
	report, err := supervisor.ReadReport(l.reports)
	return syscall.WaitStatus(report.Value), err == nil
}

// These three fail only if the supervisor has gone, which close deals with.

func (l *link) wake() { _ = l.process.Signal(syscall.SIGCONT) }

func (l *link) kill() { _ = l.process.Kill() }

func (l *link) askToStop() {
	_, _ = l.control.Write([]byte{0})
	l.wake()
}

// close waits for the supervisor to end. If it did not see its work through,
// the daemon ends the tree in its place.
func (l *link) close() {
	if _, err := supervisor.ReadReport(l.reports); err != nil {
		orphans := tree.New(l.process.Pid, l.mark)
		orphans.End(supervisor.LeftoverGrace, orphans.Empty)
	}
	_, _ = io.Copy(io.Discard, l.reports)
	supervisors.Delete(l.process.Pid)
	_, _ = l.process.Wait() // its own status says nothing that the reports did not
	l.control.Close()
}
